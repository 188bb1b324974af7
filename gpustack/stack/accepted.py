"""Silences the warnings that a spec lists under `accept`."""

from collections.abc import Iterable, Iterator

from ..core import codes
from ..core.findings import CODES, Finding, KeyPath
from ..core.text import fold, shown, suggest
from ..platforms import PLATFORMS, platform_named
from ..software import all_software
from .draft import Draft


def without_accepted(findings: Iterable[Finding], draft: Draft) -> Iterator[Finding]:
    """Also reports each entry of `accept` that is no warning's code."""
    parts: dict[KeyPath, object] = {
        ("cluster",): draft.cluster.model,
        ("software",): draft.software.model,
        **{("pools", name): part.model for name, part in draft.pools.items()},
        **{("tenants", name): part.model for name, part in draft.tenants.items()},
    }
    warnings = _warnings()
    accepted: set[tuple[KeyPath, str]] = set()
    for at, model in parts.items():
        for index, written in enumerate(getattr(model, "accept", ())):
            if fold(written) not in warnings:
                load_every_code()
                warnings = _warnings()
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


def load_every_code() -> None:
    """A platform's or software's codes are defined when it is first used."""
    all_software()
    for name in PLATFORMS:
        platform_named(name)


def _warnings() -> dict[str, str]:
    return {fold(name): name for name, code in CODES.items() if code.level == "warning"}
