"""The folder of programs that every checkout and virtual environment of a user shares."""

import contextlib
import fcntl
import hashlib
import os
import platform
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

Report = Callable[[str], None]
"""Receives lines of progress."""

# Longer than the deadlines of whatever may hold a lock.
_LOCK_TIMEOUT = 2 * 60 * 60


class ProgramError(Exception):
    """A program cannot be had. The message says what to do."""


def to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def root() -> Path:
    if chosen := os.environ.get("GPUSTACK_CACHE"):
        base = Path(chosen).expanduser().absolute()
    else:
        base = Path(os.environ.get("XDG_CACHE_HOME", ""))
        base = (base if base.is_absolute() else Path.home() / ".cache") / "gpustack"
    # Machines of different kinds may share a home folder.
    return base / f"{sys.platform}-{platform.machine()}"


def fingerprint(*parts: object) -> str:
    """A short name for everything that decides an entry's content."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]


def cached(name: str, fill: Callable[[Path], None], report: Report) -> Path:
    """Returns an entry's folder, first letting `fill` make it under another name if need be."""
    entry = root() / name
    staging = root() / f".{name}.partial"
    try:
        if entry.is_dir():
            return entry
        root().mkdir(parents=True, exist_ok=True)
        with _locked(name, report):
            if not entry.is_dir():
                shutil.rmtree(staging, ignore_errors=True)
                staging.mkdir()
                try:
                    fill(staging)
                    staging.rename(entry)
                finally:
                    shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise ProgramError(
            f"cannot put {name} in {root()}: {error}. "
            "Set GPUSTACK_CACHE to a writable folder with a few gigabytes free."
        ) from error
    return entry


@contextlib.contextmanager
def _locked(name: str, report: Report) -> Iterator[None]:
    deadline = time.monotonic() + _LOCK_TIMEOUT
    announced = False
    with (root() / f".{name}.lock").open("w") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise ProgramError(
                        f"cannot get {name}: another process still holds {file.name}. "
                        "End it and try again."
                    ) from None
            if not announced:
                report(f"Waiting for another process, which is fetching {name}")
                announced = True
            time.sleep(0.2)
        yield
