"""With `-p tests.sharing.plugin`, the `rehearse` fixtures use API servers again.

Each rehearsal still has a scheduler and controllers of its own, which start in a moment, and a
stack of its own, whose key comes from one shared stand-in for Vault.
"""

import contextlib
import functools
from pathlib import Path

import pytest

from gpustack.sandbox.certificates import Authority
from gpustack.sandbox.control_plane import ControlPlane
from gpustack.sandbox.rehearsal import Rehearsal
from gpustack.sandbox.server import JsonServer, Reply
from gpustack.testing import fixtures
from tests.sharing.api_servers import SharedServers


class _OnSharedServer(ControlPlane):
    def __init__(self, server, programs, processes, authority):
        super().__init__(programs, processes.folder / "kubernetes", processes, authority)
        self._server = server
        self._signing = server.plane._signing

    def start_alone(self, admission):
        return self._server.api


def _transit(request):
    """Vault's API for wrapping a key, which here stays as it is. Pulumi encrypts with that key."""
    (key,) = request.json().values()
    return Reply({"data": {"plaintext": key, "ciphertext": key}})


class SharingRehearsal(Rehearsal):
    def __init__(self, servers, vault, spec, **options):
        super().__init__(spec, **options)
        self._servers = servers
        self._vault = vault
        self._server = None

    def _start(self, cleanup):
        # Unwound last, when all that writes to the server has ended.
        self._borrowed = cleanup.enter_context(contextlib.ExitStack())
        super()._start(cleanup)

    def _authority(self, folder):
        return self._servers.authority

    def _create_stack(self):
        # Pulumi writes a debug log of every command, unless it cannot make this folder.
        home = Path(self._pulumi.environment["PULUMI_HOME"])
        home.mkdir(exist_ok=True)
        (home / "logs").touch()
        # With a passphrase, each command would take a fifth of a second to derive the key.
        self._pulumi.environment["VAULT_ADDR"] = self._vault.url
        self._pulumi.run("stack", "init", "--secrets-provider=hashivault://key", self.project.stack)

    def _control_plane(self, kubernetes, processes, authority):
        self._server = self._servers.borrow(kubernetes, self._types[0].admission)
        self._borrowed.callback(self._servers.give_back, self._server)
        return _OnSharedServer(self._server, kubernetes, processes, authority)

    def _install(self, kubernetes, pulumi):
        super()._install(kubernetes, pulumi)
        self.world.tunnels = self._server.proxy.tunnels
        self.world.checks.append(self._server.processes.check)


@contextlib.contextmanager
def sharing(folder):
    """Yields what takes the place of `Rehearsal`."""
    servers = SharedServers(Authority(folder))
    with contextlib.closing(servers), JsonServer(_transit) as vault:
        yield functools.partial(SharingRehearsal, servers, vault)


@pytest.fixture(scope="session", autouse=True)
def _sharing(tmp_path_factory):
    with sharing(tmp_path_factory.mktemp("ca")) as shared, pytest.MonkeyPatch.context() as patch:
        patch.setattr(fixtures, "Rehearsal", shared)
        yield
