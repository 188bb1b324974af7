"""The exceptions that gpustack raises on purpose."""

from collections.abc import Iterable

from .findings import Finding


class GpustackError(Exception):
    """Base of every error whose message is meant for a person."""


class UsageError(GpustackError):
    """A command was called wrongly."""


class RequestError(GpustackError):
    """A pod with this request could never run. The message gives the nearest that could."""


class SpecError(GpustackError):
    """A spec cannot be deployed. `findings` holds every reason."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(finding for finding in findings if finding.is_error)
        heading = f"the spec has {len(self.findings)} error{'s' * (len(self.findings) != 1)}"
        super().__init__("\n\n".join([heading, *map(str, self.findings)]))
