"""With `-p tests.forking.plugin`, rehearsals fork their Python processes from running servers.

Each `pulumi` command starts about five, and imports are most of their work.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from gpustack.sandbox import environment
from gpustack.sandbox.processes import python_environment

HERE = Path(__file__).parent


def _server(address):
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        return subprocess.Popen(
            [sys.executable, "-P", "-u", HERE / "server.py", str(listener.fileno())],
            env=python_environment(),
            stdin=subprocess.PIPE,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )


@contextlib.contextmanager
def serving():
    """Yields the variables under which a Python hands its work to a server."""
    with tempfile.TemporaryDirectory() as folder, _server(f"{folder}/0"), _server(f"{folder}/1"):
        shutil.copy(HERE / "sitecustomize.py", folder)
        path = os.pathsep.join(filter(None, (folder, python_environment().get("PYTHONPATH"))))
        yield {"PYTHONPATH": path, "FORKS_OF": f"{sys.executable} {path}"}


@pytest.fixture(scope="session", autouse=True)
def _forking():
    sealed = environment.sealed
    with serving() as ours, pytest.MonkeyPatch.context() as patch:
        # The engine and its providers live for seconds, and need not collect so often.
        ours["GOGC"] = "400"
        patch.setattr(environment, "sealed", lambda *arguments: sealed(*arguments) | ours)
        yield
