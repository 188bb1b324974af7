"""The software that shares cards where the platform does not."""

from functools import cache
from importlib import import_module

from .base import Software

_PACKAGES = ("gpu_operator", "vcuda", "hami")
"""In the order of installation. Each has a `software` module, which holds `SOFTWARE`."""


@cache
def all_software() -> tuple[Software, ...]:
    return tuple(import_module(f"{__name__}.{name}.software").SOFTWARE for name in _PACKAGES)
