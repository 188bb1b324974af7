"""API servers that serve one rehearsal after another, and are emptied in between."""

import base64
import contextlib
from unittest import mock

import httpx
import psutil

from gpustack.kube.kinds import KINDS
from gpustack.sandbox import environment
from gpustack.sandbox.control_plane import ControlPlane
from gpustack.sandbox.policy_watch import wait_until_compiled
from gpustack.sandbox.processes import Processes
from gpustack.sandbox.waiting import wait_for

# Each holds some hundred megabytes.
_KEPT = 4
# Outside these keys is the compactor's record, without which an API server panics.
_OBJECTS = {
    "key": base64.b64encode(b"/registry/").decode(),
    "range_end": base64.b64encode(b"/registry0").decode(),
}
_EMPTY = (
    "/api/v1/nodes",
    "/api/v1/serviceaccounts",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
)
# A new API server makes these last, some after it is ready.
_MADE_AT_START = (
    "default/services/kubernetes",
    "kube-node-lease",
    "kube-public",
    "kube-system/configmaps/extension-apiserver-authentication",
)


def _has_caught_up(kube):
    """Whether its caches, which version 0 asks for, have seen the objects go."""
    return kube.is_ready() and not any(kube.items(path, resourceVersion="0") for path in _EMPTY)


class _WithGateway(ControlPlane):
    def _start_etcd(self):
        # etcd calls nothing but its own socket, which its JSON gateway would seek behind the proxy.
        with mock.patch.dict(self._processes.offline, clear=True):
            super()._start_etcd()


class SharedServer:
    """etcd and an API server, with no controller."""

    def __init__(self, programs, admission, authority):
        self.kind = (programs, admission)
        with contextlib.ExitStack() as cleanup:
            self.proxy = cleanup.enter_context(environment.dead_end())
            self.processes = cleanup.enter_context(Processes(environment.offline(self.proxy.url)))
            folder = self.processes.folder
            self.plane = _WithGateway(programs, folder, self.processes, authority)
            self.api = self.plane.start_alone(admission)
            paths = [f"/api/v1/namespaces/{path}" for path in _MADE_AT_START]
            with self.api.connect() as kube:
                wait_for(lambda: all(map(kube.find, paths)), "the system's own objects")
            socket = httpx.HTTPTransport(uds=str(folder / "etcd:0"))
            self._etcd = cleanup.enter_context(
                httpx.Client(transport=socket, base_url="http://localhost/v3/kv", timeout=60)
            )
            self._at_start = self._stored(keys_only=False)
            self._programs = [
                program
                for keeper in self.processes._running
                for program in psutil.Process(keeper.pid).children()
            ]
            self.close = cleanup.pop_all().close

    def pause(self):
        """Or waiting for the next rehearsal would cost as much as a new start."""
        for program in self._programs:
            program.suspend()

    def resume_as_new(self):
        """Writes to etcd itself, where no finalizer, webhook or policy can object."""
        for program in self._programs:
            program.resume()
        self.proxy.tunnels.clear()
        # etcd's gateway refuses an answer above 4 MB, which a used server's values can be.
        stored = self._stored(keys_only=True)
        for key in stored.keys() - self._at_start:
            self._call("deleterange", {"key": key})
        for key, entry in self._at_start.items():
            if key not in stored or stored[key]["mod_revision"] != entry["mod_revision"]:
                answer = self._call("put", {"key": key, "value": entry["value"]})
                entry["mod_revision"] = answer["header"]["revision"]
        with self.api.connect() as kube:
            wait_for(lambda: _has_caught_up(kube), "the API server", check=self.processes.check)
            if kube.find(KINDS["ValidatingAdmissionPolicy"].collection()):
                wait_until_compiled(kube)

    def _stored(self, **options):
        return {each["key"]: each for each in self._call("range", _OBJECTS | options)["kvs"]}

    def _call(self, method, request):
        return self._etcd.post(method, json=request).raise_for_status().json()


class SharedServers:
    """Lends each server to one user at a time."""

    def __init__(self, authority):
        self.authority = authority
        self._idle = []

    def borrow(self, programs, admission):
        for server in self._idle:
            if server.kind == (programs, admission):
                self._idle.remove(server)
                server.resume_as_new()
                return server
        return SharedServer(programs, admission, self.authority)

    def give_back(self, server):
        """Nothing may write to it any more."""
        server.pause()
        self._idle.insert(0, server)
        if len(self._idle) > _KEPT:
            self._idle.pop().close()

    def close(self):
        while self._idle:
            self._idle.pop().close()
