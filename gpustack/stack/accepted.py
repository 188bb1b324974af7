"""Silences the warnings that a spec lists under `accept`."""

from collections.abc import Iterable, Iterator

from ..core import codes
from ..core.findings import CODES, Finding, KeyPath
from ..core.text import fold, shown, suggest
from .draft import Draft


def without_accepted(findings: Iterable[Finding], draft: Draft) -> Iterator[Finding]:
    """Also reports each entry of `accept` that is no warning's code."""
    parts: dict[KeyPath, object] = {
        ("cluster",): draft.cluster.model,
        ("software",): draft.software.model,
        **{("pools", name): part.model for name, part in draft.pools.items()},
        **{("tenants", name): part.model for name, part in draft.tenants.items()},
    }
    warnings = {fold(name): name for name, code in CODES.items() if code.level == "warning"}
    accepted: set[tuple[KeyPath, str]] = set()
    for at, model in parts.items():
        for index, written in enumerate(getattr(model, "accept", ())):
            if code := warnings.get(fold(written)):
                accepted.add((at, code))
                continue
            kind = "an error, which cannot be accepted" if written in CODES else "no warning's code"
            fix = "remove it" if written in CODES else suggest(written, sorted(warnings.values()))
            yield codes.INVALID.at(
                *at, "accept", index, message=f"{shown(written)} is {kind}", fix=fix
            )
    for finding in findings:
        if not any((finding.at[:length], finding.code) in accepted for length in (1, 2)):
            yield finding
