"""A scheduler extender on loopback, whose decisions are Python functions."""

import contextlib
import dataclasses
import http.server
import json
import ssl
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence

from ..kube import KubeError, Object
from .world import World

Filter = Callable[[Object, Sequence[Object]], Mapping[str, str]]
TIMEOUT = "60s"
"""How long a scheduler waits for a stand-in, which a busy machine can stall for seconds."""


class ExtenderError(Exception):
    """Fails one attempt to schedule a pod. The scheduler shows the message on the pod."""


@dataclasses.dataclass(frozen=True)
class Extender:
    """What listens beside kube-scheduler in its pod. Its functions may raise `ExtenderError`."""

    port: int
    """Where the real program would listen. A configuration that looks elsewhere is refused."""
    filter_path: str
    """Such as `/scheduler/predicates`."""
    filter: Filter
    """Given a pod and nodes, says why not, by the name of each node that it rules out."""
    bind_path: str | None = None
    bind: Callable[[Object, str], None] | None = None
    """Given a pod and a node's name, binds it."""
    tls: bool = False
    whole_nodes: bool = False
    """Whether it is lost when the scheduler sends only the names of nodes."""


@contextlib.contextmanager
def served(world: World, extender: Extender) -> Iterator[int]:
    """Gives the port on which the extender answers."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            verb = {extender.filter_path: _filter, extender.bind_path: _bind}.get(self.path)
            if verb is None:
                self.send_error(http.HTTPStatus.NOT_FOUND)
                return
            try:
                answer = verb(world, extender, request)
            except ExtenderError as error:
                answer = {"Error": str(error)}
            except KubeError as error:
                answer = {"Error": error.reason}
            except Exception as error:
                answer = {"Error": f"the sandbox's extender failed: {error!r}"}
            body = json.dumps(answer).encode()
            with contextlib.suppress(OSError):
                self.send_response(http.HTTPStatus.OK)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if extender.tls:
            files = world.authority.issue("extender")
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(files.certificate, files.key)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


def extend_default_scheduler(world: World, filter: Filter, resources: Sequence[str]) -> None:
    """Start the default scheduler anew, to ask `filter` about pods that want those resources."""
    port = world.cleanup.enter_context(served(world, Extender(0, "/filter", filter)))
    entry = {
        "urlPrefix": f"http://127.0.0.1:{port}",
        "filterVerb": "filter",
        "httpTimeout": TIMEOUT,
        "managedResources": [{"name": name} for name in resources],
    }
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": "kubeconfig", "qps": 500, "burst": 1000},
        "leaderElection": {"leaderElect": False},
        "extenders": [entry],
    }
    folder = world.folder / "extended-scheduler"
    folder.mkdir(mode=0o700)
    (folder / "kubeconfig").write_text(world.api.kubeconfig())
    (folder / "config.json").write_text(json.dumps(config))
    world.processes.stop("kube-scheduler")
    world.processes.start(
        "kube-scheduler",
        [world.programs / "kube-scheduler", "--config=config.json", "--secure-port=0"],
        cwd=folder,
        environment={"HOME": str(folder), **world.processes.offline},
    )


def _filter(world: World, extender: Extender, request: Object) -> Object:
    if request.get("Nodes"):
        nodes = request["Nodes"]["items"] or []
    elif extender.whole_nodes:
        raise ExtenderError("the extender needs whole nodes: set nodeCacheCapable to false")
    else:
        names = request.get("NodeNames") or []
        nodes = [n for n in world.kube.items("/api/v1/nodes") if n["metadata"]["name"] in names]
    refused = dict(extender.filter(request["Pod"], nodes))
    left = [node for node in nodes if node["metadata"]["name"] not in refused]
    if request.get("Nodes"):
        return {"Nodes": {"items": left}, "FailedNodes": refused}
    return {"NodeNames": [node["metadata"]["name"] for node in left], "FailedNodes": refused}


def _bind(world: World, extender: Extender, request: Object) -> Object:
    if extender.bind is None:
        raise ExtenderError("the extender does not bind")
    pod = world.kube.get(f"/api/v1/namespaces/{request['PodNamespace']}/pods/{request['PodName']}")
    extender.bind(pod, request["Node"])
    return {}
