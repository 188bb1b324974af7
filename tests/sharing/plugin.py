"""With `-p tests.sharing.plugin`, the `rehearse` fixtures use API servers again.

Each rehearsal still has a scheduler and controllers of its own, which start in a moment.
"""

import contextlib
import functools

import pytest

from gpustack.sandbox import control_loop
from gpustack.sandbox.certificates import Authority
from gpustack.sandbox.control_plane import ControlPlane
from gpustack.sandbox.rehearsal import Rehearsal
from gpustack.testing import fixtures
from tests.sharing.api_servers import SharedServers


class _OnSharedServer(ControlPlane):
    def __init__(self, server, programs, processes, authority):
        super().__init__(programs, processes.folder / "kubernetes", processes, authority)
        self._server = server
        self._signing = server.plane._signing

    def start_alone(self, admission):
        return self._server.api


class SharingRehearsal(Rehearsal):
    def __init__(self, servers, spec, **options):
        super().__init__(spec, **options)
        self._servers = servers
        self._server = None

    def _start(self, cleanup):
        # Unwound last, when all that writes to the server has ended.
        self._borrowed = cleanup.enter_context(contextlib.ExitStack())
        super()._start(cleanup)

    def _authority(self, folder):
        return self._servers.authority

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
    with contextlib.closing(SharedServers(Authority(folder))) as servers:
        yield functools.partial(SharingRehearsal, servers)


@pytest.fixture(scope="session", autouse=True)
def _sharing(tmp_path_factory):
    with sharing(tmp_path_factory.mktemp("ca")) as shared, pytest.MonkeyPatch.context() as patch:

        def rehearsal(spec, **options):
            # Those with checkpoints kill the engine, or search all logs for secrets.
            return (Rehearsal if options.get("checkpoints") else shared)(spec, **options)

        patch.setattr(fixtures, "Rehearsal", rehearsal)
        # The workers share the cores too, and the stand-ins' polls take a tenth of one in each.
        patch.setattr(control_loop, "_INTERVAL", 0.5)
        yield
