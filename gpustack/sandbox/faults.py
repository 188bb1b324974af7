"""Failures that a stand-in can be told to have."""

import dataclasses
import enum
import re
import threading
from collections.abc import Callable


class Fault(enum.Enum):
    """A way for one call to go wrong. Only `LOST_REPLY` lets the call take effect."""

    THROTTLE = enum.auto()
    SERVER_ERROR = enum.auto()
    UNAVAILABLE = enum.auto()
    EXPIRED_TOKEN = enum.auto()
    FORBIDDEN = enum.auto()
    LOST_REQUEST = enum.auto()
    LOST_REPLY = enum.auto()


@dataclasses.dataclass
class Injection:
    """A fault waiting for its call. `fired` says how often it has struck."""

    fault: Fault | Callable[[], None]
    match: re.Pattern[str]
    nth: int
    times: int | None
    seen: int = 0
    fired: int = 0


class Faults:
    """The faults of one stand-in. Safe to use from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._injections: list[Injection] = []

    def inject(
        self,
        fault: Fault | Callable[[], None],
        match: str = "",
        *,
        nth: int = 1,
        times: int | None = 1,
    ) -> Injection:
        """Fail `times` matching calls (None: all), starting with the `nth` from now.

        `match` is a regular expression, searched for in the call's name: for HTTP, `METHOD /path`.
        A function in place of a fault runs before the call is served, to stall it or to kill
        the caller there.
        """
        injection = Injection(fault, re.compile(match), nth, times)
        with self._lock:
            self._injections.append(injection)
        return injection

    def clear(self) -> None:
        """Behave again."""
        with self._lock:
            self._injections.clear()

    def draw(self, call: str) -> Fault | None:
        """Count a call, and say how it must fail."""
        due = None
        with self._lock:
            for injection in self._injections:
                if not injection.match.search(call):
                    continue
                injection.seen += 1
                spent = injection.fired == injection.times
                if due is None and injection.seen >= injection.nth and not spent:
                    injection.fired += 1
                    due = injection.fault
        if due is None or isinstance(due, Fault):
            return due
        due()
        return None
