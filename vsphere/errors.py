"""What the library raises. Every message is fit to show to a person."""

from collections.abc import Iterable


class VsphereError(Exception):
    """The base of all errors here."""


class UntrustedError(VsphereError):
    """The server's certificate failed its check. No password was sent."""


class NotFoundError(VsphereError):
    """Nothing has that name, path or UUID."""


class RefusedError(VsphereError):
    """A request cannot be met, and nothing was changed for it."""

    def __init__(self, reasons: Iterable[str]) -> None:
        self.reasons = tuple(dict.fromkeys(reasons))
        super().__init__("\n".join(self.reasons))


class FaultError(VsphereError):
    """vCenter answered with a fault, or did not answer."""

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient
        """Whether the same call may succeed later."""


class DeadlineError(VsphereError):
    """A wait ran out."""


class CancelledError(VsphereError):
    """The caller asked to stop."""


class StepError(VsphereError):
    """A step failed. The message names every host left in maintenance mode and VM left off."""
