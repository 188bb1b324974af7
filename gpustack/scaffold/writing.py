"""Writes a set of new files: all of them, or none."""

import contextlib
import os
from collections.abc import Callable, Mapping
from pathlib import Path

from ..core.errors import UsageError
from ..core.text import listed, printable


def write_new(folder: Path, files: Mapping[str, str]) -> None:
    # Pulumi reads either ending, so a new `.yaml` would hide a `.yml`.
    names = [*files, *(name[:-4] + "yml" for name in files if name.endswith(".yaml"))]
    if taken := [name for name in names if os.path.lexists(folder / name)]:
        raise UsageError(
            f"{printable(str(folder))} already has {listed(taken, 'and')}, and init never "
            "overwrites a file: give another folder, or move what is in the way"
        )
    try:
        with contextlib.ExitStack() as undo:
            for name, text in files.items():
                _create(folder / name, text, undo)
            undo.pop_all()
    except OSError as error:
        raise UsageError(
            f"cannot write {printable(str(error.filename or folder))}: "
            f"{str(error.strerror).lower()}. Give a folder that you can write to"
        ) from None


def _create(path: Path, text: str, undo: contextlib.ExitStack) -> None:
    for parent in reversed(path.parents):
        if not parent.exists():
            parent.mkdir()
            undo.callback(_quietly, parent.rmdir)
    with path.open("x", encoding="utf-8", newline="\n") as file:
        undo.callback(_quietly, path.unlink)
        file.write(text)


def _quietly(remove: Callable[[], None]) -> None:
    """The error worth reporting is the one that made the removal necessary."""
    with contextlib.suppress(OSError):
        remove()
