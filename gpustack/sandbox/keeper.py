"""Runs one command and ends all that it started. Arguments: LIFELINE GRACE COMMAND...

The end comes when the command exits, on SIGTERM, or when the pipe LIFELINE closes, which the system
does for a parent that was killed. A script of its own, because it has to outlive that parent.
"""

import contextlib
import ctypes
import os
import select
import signal
import subprocess
import sys
from typing import TYPE_CHECKING

# Every command has a keeper, and most leave nothing behind to import it for.
if TYPE_CHECKING:
    import psutil

_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_RUN = 127


def _adopt_orphans() -> bool:
    """Become the parent of descendants that lose theirs, where the system allows it."""
    if sys.platform != "linux":
        return False
    return not ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


def _descendants() -> "set[psutil.Process]":
    import psutil

    return set(psutil.Process().children(recursive=True))


def _end(seen: "set[psutil.Process]") -> None:
    import psutil

    # Again and again, since a process can fork just before it is killed.
    while left := seen | _descendants():
        killed = []
        for process in left:
            with contextlib.suppress(psutil.Error):
                process.kill()
                killed.append(process)
        if not killed:
            return
        psutil.wait_procs(killed, timeout=1)
        seen = set()


def main(lifeline: int, grace: float, command: list[str]) -> int:
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake)
    # Handlers rather than SIG_IGN, which the command would inherit. Ctrl-C is the command's affair.
    for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    adopts = _adopt_orphans()
    try:
        child = subprocess.Popen(command)
    except OSError as error:
        print(f"cannot run {command[0]}: {error.strerror}", file=sys.stderr)
        return _CANNOT_RUN

    seen: set[psutil.Process] = set()
    while child.poll() is None:
        ready, _, _ = select.select([lifeline, signals], [], [], None if adopts else 0.2)
        if not adopts:
            seen |= _descendants()
        if lifeline in ready or (signals in ready and signal.SIGTERM in os.read(signals, 256)):
            if grace:
                child.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    child.wait(grace)
            child.kill()
            child.wait()
    if seen or _has_children():
        _end(seen)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]))
