apiVersion: v2
name: hami
description: The sandbox's stand-in for HAMi's chart.
version: 2.10.0
