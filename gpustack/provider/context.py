"""What one call from the engine knows and may do, and how it waits."""

import copy
import dataclasses
import threading
import time
from collections.abc import Callable
from typing import Literal, TypeVar

from .errors import CancelledError, DeadlineError
from .values import Properties

DEFAULT_TIMEOUT = 20 * 60.0

Level = Literal["progress", "info", "warning"]
_T = TypeVar("_T")


@dataclasses.dataclass
class Context:
    """The surroundings of one call. Every field has a default, so a test can make its own."""

    urn: str = ""
    config: Properties = dataclasses.field(default_factory=dict, repr=False)
    """The inputs of the provider instance that this resource belongs to."""
    timeout: float = DEFAULT_TIMEOUT
    cancelled: threading.Event = dataclasses.field(default_factory=threading.Event)
    log: Callable[[Level, str], None] = lambda level, message: None
    recorded: tuple[str, Properties] | None = dataclasses.field(default=None, repr=False)
    adopted: str | None = None
    _started: float = dataclasses.field(default_factory=time.monotonic, init=False)

    @property
    def name(self) -> str:
        """The resource's name in the program."""
        return self.urn.split("::", 3)[-1]

    @property
    def remaining(self) -> float:
        """Seconds until the deadline, which `custom_timeouts` sets."""
        return max(0.0, self._started + self.timeout - time.monotonic())

    def progress(self, message: str) -> None:
        """Shows a passing status beside the resource."""
        self.log("progress", message)

    def info(self, message: str) -> None:
        """Adds a note to the diagnostics. From `check` and `diff`, it shows in a preview."""
        self.log("info", message)

    def warn(self, message: str) -> None:
        """Like `info`, as a warning."""
        self.log("warning", message)

    def record(self, id: str, state: Properties) -> None:
        """Notes that the resource exists, so that Pulumi keeps it even if this call then fails.

        The next deployment calls `update` to finish the work, also with unchanged inputs.
        """
        self.recorded = (id, copy.deepcopy(state))

    def adopt(self, id: str, state: Properties) -> None:
        """Like `record`, for a resource that `create` found with its own mark on it."""
        self.record(id, state)
        self.adopted = id
        self.info(f"adopted {id}, which an earlier deployment made")


def wait_until(
    context: Context,
    probe: Callable[[], _T | None],
    what: str,
    *,
    interval: float = 5.0,
    timeout: float | None = None,
) -> _T:
    """Calls `probe` until it returns something true, and returns that.

    `what` completes "waiting for ...". Pauses start short and grow to `interval`. `timeout` can
    only shorten the call's own deadline.
    """
    limit = context.remaining if timeout is None else min(timeout, context.remaining)
    deadline = time.monotonic() + limit
    pause = min(0.05, interval)
    announced = False
    while not (result := probe()):
        left = deadline - time.monotonic()
        if left <= 0:
            if limit == timeout:
                raise DeadlineError(f"timed out after {timeout:g} s waiting for {what}")
            raise DeadlineError(
                f"timed out after {context.timeout:g} s waiting for {what}; "
                "run the command again, or raise the resource's custom_timeouts"
            )
        if not announced:
            context.progress(f"waiting for {what}")
            announced = True
        if context.cancelled.wait(min(pause, left)):
            raise CancelledError(f"cancelled while waiting for {what}")
        pause = min(pause * 2, interval)
    return result
