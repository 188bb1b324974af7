"""VNG Cloud's VKS on loopback: its API, with IAM's tokens and vServer's flavors, and its nodes."""

from .stand_in import Vks

__all__ = ["Vks"]
