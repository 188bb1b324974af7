"""Waiting, always with a deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

from .errors import SandboxError

T = TypeVar("T")


def wait_for(
    condition: Callable[[], T | None],
    what: str,
    *,
    timeout: float = 60,
    check: Callable[[], None] = lambda: None,
) -> T:
    """Return the first true value of `condition`. `check` raises when waiting is pointless."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        check()
        if time.monotonic() > deadline:
            raise SandboxError(f"gave up after {timeout:g} s of waiting for {what}")
        time.sleep(0.1)
    return value
