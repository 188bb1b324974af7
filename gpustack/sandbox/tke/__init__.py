"""Tencent's TKE on loopback: both versions of its API, native nodes and qGPU."""

from .stand_in import Tke

__all__ = ["Tke"]
