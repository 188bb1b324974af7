"""The failures that a resource type reports on purpose."""

from collections.abc import Mapping


class ProviderError(Exception):
    """An expected failure. The user sees its message and no traceback."""


class InputError(ProviderError):
    """Inputs that cannot work, as a reason for each property's path."""

    def __init__(self, reasons: Mapping[str, str]) -> None:
        super().__init__("; ".join(f"{path}: {reason}" for path, reason in reasons.items()))
        self.reasons = dict(reasons)


class DeadlineError(ProviderError):
    """The operation ran out of time."""


class CancelledError(ProviderError):
    """The user interrupted the deployment."""
