"""vcuda: gpu-manager on the nodes, and a real second scheduler with gpu-admission beside it."""

from .stand_in import Vcuda

__all__ = ["Vcuda"]
