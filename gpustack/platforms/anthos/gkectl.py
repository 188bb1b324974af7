"""Runs gkectl, one run at a time."""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ...provider import Context, ProviderError, wait_until

_HELP_TIMEOUT = 30
_SHOWN = 1500


class Gkectl:
    """For a provider whose inputs are `clusterFile` and `adminKubeconfig`."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.file = Path(context.config["clusterFile"]).expanduser().resolve()
        self._admin = Path(context.config["adminKubeconfig"]).expanduser().resolve()
        self._held: tuple[int, ...] = ()

    def check(self) -> None:
        if not shutil.which("gkectl"):
            raise ProviderError("gkectl is not on PATH; run Pulumi on the admin workstation")
        for key, path in (("config", self.file), ("adminKubeconfig", self._admin)):
            if not path.is_file():
                raise ProviderError(f"gkectl.{key}: there is no file {path}; correct the path")

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Keeps other pools and stacks away from the file, and from gkectl."""
        self.check()
        # The folder, because each edit replaces the file.
        folder = os.open(self.file.parent, os.O_RDONLY)
        try:
            wait_until(self._context, lambda: _lock(folder), "another run of gkectl to end")
            self._held = (folder,)
            yield
        finally:
            self._held = ()
            os.close(folder)

    def update_cluster(self) -> None:
        command = ["gkectl", "update", "cluster"]
        files = ["--kubeconfig", str(self._admin), "--config", str(self.file)]
        # Without the flag, it takes the answer from its input.
        usage = self._run([*command, "--help"], _HELP_TIMEOUT)[1]
        status, output = self._run([*command, *files, *(["--yes"] if "--yes" in usage else [])])
        if status:
            raise ProviderError(
                f"gkectl update cluster failed with status {status}:\n{output[-_SHOWN:].strip()}\n"
                f"{self.file} holds the change; remove the cause and run the command again"
            )

    def _run(self, command: list[str], timeout: float | None = None) -> tuple[int, str]:
        with tempfile.TemporaryFile() as answer, tempfile.TemporaryFile() as output:
            answer.write(b"Y\n")
            answer.seek(0)
            # It inherits the lock, so one that outlives this process still keeps others out.
            process = subprocess.Popen(
                command,
                cwd=self.file.parent,
                stdin=answer,
                stdout=output,
                stderr=subprocess.STDOUT,
                pass_fds=self._held,
                start_new_session=True,
            )
            try:
                wait_until(
                    self._context,
                    lambda: process.poll() is not None,
                    "gkectl to update the cluster",
                    interval=1,
                    timeout=timeout,
                )
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            output.seek(0)
            return process.returncode, output.read().decode(errors="replace")


def _lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
