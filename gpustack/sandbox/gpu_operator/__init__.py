"""NVIDIA's GPU Operator: a chart to install, and a controller that acts on what was installed."""

from .stand_in import GpuOperator

__all__ = ["GpuOperator"]
