"""What every gpustack component shares."""

from collections.abc import Iterable
from typing import Any

import pulumi
from pulumi.runtime import config

from .core.errors import SpecError
from .core.findings import Finding, has_errors


class RefusedSpecError(SpecError, pulumi.RunError):
    """A SpecError that Pulumi prints as one message, without a traceback."""


def refuse_errors(findings: Iterable[Finding]) -> None:
    """Call before registering anything, so that a bad spec changes nothing."""
    findings = list(findings)
    if has_errors(findings):
        raise RefusedSpecError(findings)


class Component(pulumi.ComponentResource):
    """A component whose type is `gpustack:index:<kind>`."""

    def __init__(self, kind: str, name: str, opts: pulumi.ResourceOptions | None) -> None:
        super().__init__(f"gpustack:index:{kind}", name, None, opts)
        self._depends_on = opts.depends_on if opts else None

    def child(self, *, protect: bool = False, **options: Any) -> pulumi.ResourceOptions:
        """Options for a child. Unless it is protected itself, it inherits the caller's choice."""
        own = pulumi.ResourceOptions(parent=self, protect=protect or None, **options)
        # Without this, the engine does not know to delete the child before what it depends on.
        return pulumi.ResourceOptions(depends_on=self._depends_on).merge(own)


def stack_config() -> dict[str, str]:
    """Every key of the stack's config, with secrets decrypted."""
    return {**config.get_config_env(), **config.CONFIG.get()}
