"""Workloads that run on the pools: a smoke test and a notebook."""
