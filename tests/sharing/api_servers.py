"""API servers that serve one rehearsal after another, and are emptied in between."""

import base64
import contextlib
import time
from unittest import mock

import httpx

from gpustack.sandbox import environment
from gpustack.sandbox.control_plane import ControlPlane
from gpustack.sandbox.processes import Processes
from gpustack.sandbox.waiting import wait_for

# An idle API server still takes some of a core.
_KEPT = 3
# An API server compiles its admission policies once a second, and forgets them no sooner.
_POLICY_DELAY = 1.2
_EVERY_KEY = dict.fromkeys(("key", "range_end"), base64.b64encode(b"\0").decode())
# A new API server makes these last, some after it is ready.
_MADE_AT_START = (
    "default/services/kubernetes",
    "kube-node-lease",
    "kube-public",
    "kube-system/configmaps/extension-apiserver-authentication",
)


class _WithGateway(ControlPlane):
    def _start_etcd(self):
        # etcd calls nothing but its own socket, which its JSON gateway would seek behind the proxy.
        with mock.patch.dict(self._processes.offline, clear=True):
            super()._start_etcd()


class SharedServer:
    """etcd and an API server, with no controller."""

    def __init__(self, programs, admission, authority):
        self.kind = (programs, admission)
        self.clean_from = 0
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
            self._at_start = self._stored()
            self.close = cleanup.pop_all().close

    def reset(self):
        """Writes to etcd itself, where no finalizer, webhook or policy can object."""
        self.proxy.tunnels.clear()
        stored = self._stored()
        for key in stored.keys() - self._at_start:
            self._call("deleterange", {"key": key})
        for key, value in self._at_start.items():
            if stored.get(key) != value:
                self._call("put", {"key": key, "value": value})
        self.clean_from = time.monotonic() + _POLICY_DELAY

    def _stored(self):
        return {each["key"]: each["value"] for each in self._call("range", _EVERY_KEY)["kvs"]}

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
                return server
        return SharedServer(programs, admission, self.authority)

    def give_back(self, server):
        """Nothing may write to it any more."""
        server.reset()
        self._idle.insert(0, server)
        if len(self._idle) > _KEPT:
            self._idle.pop().close()

    def close(self):
        while self._idle:
            self._idle.pop().close()
