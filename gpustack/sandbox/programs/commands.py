"""Runs a set-up command so that none of its processes outlives the call."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

_PROGRESS_INTERVAL = 20
_LINES_SHOWN = 15


class CommandError(Exception):
    """A command failed. The message ends with its last lines of output."""


def run(
    command: Sequence[str | Path],
    *,
    timeout: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    progress: Callable[[str], None] = lambda output: None,
) -> str:
    """Returns the command's output. Now and then, `progress` gets the output so far."""
    deadline = time.monotonic() + timeout
    with tempfile.TemporaryFile() as log, contextlib.ExitStack() as reaper, _group() as group:

        def output() -> str:
            return os.pread(log.fileno(), log.tell(), 0).decode(errors="replace")

        try:
            process = subprocess.Popen(
                command,
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=group,
            )
        except OSError as error:
            raise CommandError(str(error)) from error
        reaper.enter_context(process)
        while process.returncode is None:
            left = deadline - time.monotonic()
            if left <= 0:
                raise CommandError(f"no result after {timeout:g} s\n{_tail(output())}".strip())
            try:
                process.wait(min(left, _PROGRESS_INTERVAL))
            except subprocess.TimeoutExpired:
                progress(output())
        if process.returncode:
            raise CommandError(_tail(output()) or f"exit status {process.returncode}")
        return output()


@contextlib.contextmanager
def _group() -> Iterator[int]:
    """A process group that ends with the block, or with this process however that dies."""
    with subprocess.Popen(
        ["/bin/sh", "-c", "read -r _; kill -s KILL 0"], stdin=subprocess.PIPE, process_group=0
    ) as leader:
        try:
            yield leader.pid
        finally:
            os.killpg(leader.pid, signal.SIGKILL)


def _tail(output: str) -> str:
    return "\n".join(output.splitlines()[-_LINES_SHOWN:])
