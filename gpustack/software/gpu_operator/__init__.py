"""NVIDIA's GPU Operator: driver, toolkit, device plugin, MIG and metrics."""
