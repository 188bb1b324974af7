"""GitHub Actions, whose runner takes commands from whatever a step prints."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from ..core.findings import Finding
from ..core.text import printable

# The runner skips white space before `::`, and finds the older `##[` anywhere in a line.
_COMMAND = re.compile(r"^\s*:(?=:)|##(?=\[)")


def in_actions() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


def defused(line: str) -> str:
    """In Actions, with a backslash in whatever would start a command."""
    return _COMMAND.sub(r"\g<0>\\", printable(line)) if in_actions() else line


def annotate(findings: Iterable[Finding]) -> None:
    """On standard error, so that standard output stays one document."""
    if in_actions():
        # Stacks that share a tenant file share its findings.
        for line in dict.fromkeys(map(_annotation, findings)):
            print(line, file=sys.stderr)


def _annotation(finding: Finding) -> str:
    file = _in_repository(finding.file) if finding.file else None
    properties = {"file": file, "line": file and finding.line, "title": f"gpustack {finding.code}"}
    written = ",".join(
        f"{key}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
        if value
    )
    what = ": ".join(filter(None, (finding.path, finding.message)))
    return f"::{finding.level} {written}::{_escaped(what)}%0AFix: {_escaped(finding.fix)}"


def _escaped(text: str) -> str:
    text = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")
    return defused(text)


def _in_repository(file: str) -> str:
    path = Path(file).resolve()
    top = next((folder for folder in path.parents if (folder / ".git").exists()), None)
    top = top or Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    return path.relative_to(top).as_posix() if path.is_relative_to(top) else file
