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
_VARIABLES = pytest.StashKey()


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
        entries = (python_environment().get("PYTHONPATH"), os.path.realpath(folder))
        path = os.pathsep.join(filter(None, entries))
        Path(folder, "serves").write_bytes(os.fsencode(f"{sys.executable} {path}"))
        yield {"PYTHONPATH": path}


def pytest_configure(config):
    """The workers share the servers of the process that starts them."""
    if hasattr(config, "workerinput"):
        config.stash[_VARIABLES] = config.workerinput["forking"]
    else:
        servers = contextlib.ExitStack()
        config.add_cleanup(servers.close)
        config.stash[_VARIABLES] = servers.enter_context(serving())


def pytest_configure_node(node):
    node.workerinput["forking"] = node.config.stash[_VARIABLES]


@pytest.fixture(scope="session", autouse=True)
def _forking(pytestconfig):
    # The engine and its providers live for seconds, and need not collect their garbage.
    variables = pytestconfig.stash[_VARIABLES] | {"GOGC": "off", "GOMEMLIMIT": "1GiB"}
    sealed = environment.sealed
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(environment, "sealed", lambda *arguments: sealed(*arguments) | variables)
        yield


@pytest.fixture(autouse=True)
def _forking_where_marked(request, pytestconfig):
    if request.node.get_closest_marker("forks"):
        patch = request.getfixturevalue("monkeypatch")
        # A rehearsal under the command line passes this one variable on.
        patch.setenv("PYTHONPATH", pytestconfig.stash[_VARIABLES]["PYTHONPATH"])
