"""The GKE On-Prem API (v1), as far as node pools go."""

import hashlib
import re
import secrets
import uuid
from collections.abc import Mapping
from typing import Any

from ..machines import Taint
from ..server import Refusal, Reply, Request
from .cluster import UserCluster
from .pools import Json, NodePool, conform, pruned

_POOLS = re.compile(
    r"/v1/(?P<cluster>(?P<location>projects/[^/]+/locations/[^/]+)/vmwareClusters/[^/]+)"
    r"/vmwareNodePools(?:/(?P<name>[^/]+))?"
)
_EFFECTS: Mapping[str, Any] = {
    "NO_SCHEDULE": "NoSchedule",
    "PREFER_NO_SCHEDULE": "PreferNoSchedule",
    "NO_EXECUTE": "NoExecute",
}
_NUMBERS = ("cpus", "memoryMb", "replicas", "bootDiskSizeGb")
_SHAPE = {
    "displayName": str,
    "annotations": {str: str},
    "onPremVersion": str,
    "nodePoolAutoscaling": {"minReplicas": int, "maxReplicas": int},
    "config": {
        **dict.fromkeys(_NUMBERS, int),
        "imageType": str,
        "image": str,
        "enableLoadBalancer": bool,
        "labels": {str: str},
        "taints": [{"key": str, "value": str, "effect": str}],
        "vsphereConfig": {
            "datastore": str,
            "hostGroups": [str],
            "tags": [{"category": str, "tag": str}],
        },
    },
}


class OnPremApi:
    """`enrolled` is the cluster's path in the API, or None if the API does not know it."""

    def __init__(self, cluster: UserCluster, enrolled: str | None) -> None:
        self.token = secrets.token_urlsafe(24)
        self.enrolled = enrolled
        self._cluster = cluster
        self._bodies: dict[str, Json] = {}
        self._operations: dict[str, Json] = {}

    def provider_config(self, url: str) -> dict[str, str]:
        """The settings that lead Google's provider to this API, served at `url`."""
        return {"accessToken": self.token, "gkeonpremCustomEndpoint": f"{url}/v1/"}

    def handle(self, request: Request) -> Reply:
        if request.headers.get("authorization") != f"Bearer {self.token}":
            raise Refusal(401, "Request had invalid authentication credentials.")
        if operation := self._operations.get(request.path.removeprefix("/v1/")):
            return Reply(operation | {"done": True})
        where = _POOLS.fullmatch(request.path)
        if not where or where["cluster"] != self.enrolled:
            raise Refusal(404, f"Resource '{request.path}' was not found: no such enrolled cluster")
        name = where["name"]
        if name and name not in self._cluster.pools:
            raise Refusal(404, f"Resource '{request.path}' was not found")
        match request.method, bool(name):
            case "GET", True:
                return Reply(self._view(name))
            case "POST", False:
                name = request.query.get("vmware_node_pool_id", "")
                if name in self._cluster.pools:
                    raise Refusal(409, f"Resource '{request.path}/{name}' already exists")
                self._put(name, request.json())
            case "PATCH", True:
                mask = request.query.get("updateMask", "").split(",")
                self._put(name, self._body(name) | {key: request.json().get(key) for key in mask})
            case "DELETE", True:
                self._cluster.remove(name)
                self._bodies.pop(name, None)
            case _:
                raise Refusal(501, f"The sandbox's Anthos has no {request.method} {request.path}.")
        id = f"{where['location']}/operations/operation-{len(self._operations) + 1}"
        self._operations[id] = {"name": id}
        return Reply(self._operations[id])

    def _put(self, name: str, body: Json) -> None:
        conform(body, _SHAPE, "vmwareNodePool")
        body = pruned(body)
        self._cluster.put(_pool(name, body))
        self._bodies[name] = body

    def _body(self, name: str) -> Json:
        """What was sent, unless the pool has since been written another way."""
        pool, sent = self._cluster.pools[name], self._bodies.get(name)
        return sent if sent and _pool(name, sent) == pool else _described(pool)

    def _view(self, name: str) -> Json:
        body, path = self._body(name), f"{self.enrolled}/vmwareNodePools/{name}"
        # JSON carries 64-bit numbers as strings.
        config = {k: str(v) if k in _NUMBERS else v for k, v in body["config"].items()}
        return body | {
            "name": path,
            "config": config,
            "uid": str(uuid.uuid5(uuid.NAMESPACE_URL, path)),
            "etag": hashlib.sha256(repr(body).encode()).hexdigest()[:16],
            "state": "RUNNING",
        }


def _pool(name: str, body: Json) -> NodePool:
    config, scaling = body.get("config", {}), body.get("nodePoolAutoscaling")
    vsphere = dict(config.get("vsphereConfig", {}))
    groups = tuple(vsphere.pop("hostGroups", ()))
    other = {"version": body.get("onPremVersion"), "balanced": config.get("enableLoadBalancer")}
    return NodePool(
        name,
        cpus=config.get("cpus") or 4,
        memory_mb=config.get("memoryMb") or 8192,
        replicas=config.get("replicas", 0),
        image=config.get("imageType", ""),
        disk_gb=config.get("bootDiskSizeGb") or 40,
        labels=config.get("labels", {}),
        taints=tuple(map(_taint, config.get("taints", ()))),
        autoscaling=scaling and (scaling.get("minReplicas", 0), scaling.get("maxReplicas", 0)),
        host_groups=groups,
        other=pruned(other | vsphere),
    )


def _taint(taint: Json) -> Taint:
    effect = taint.get("effect", "EFFECT_UNSPECIFIED")
    if effect not in _EFFECTS:
        raise Refusal(400, f"a taint's effect must be one of {', '.join(_EFFECTS)}, not {effect}")
    return Taint(taint.get("key", ""), taint.get("value", ""), _EFFECTS[effect])


def _described(pool: NodePool) -> Json:
    effects = {value: key for key, value in _EFFECTS.items()}
    sizes = (pool.cpus, pool.memory_mb, pool.replicas, pool.disk_gb)
    config: Json = dict(zip(_NUMBERS, sizes, strict=True)) | {
        "imageType": pool.image,
        "labels": dict(pool.labels),
        "taints": [
            {"key": t.key, "value": t.value, "effect": effects[t.effect]} for t in pool.taints
        ],
        "vsphereConfig": {"hostGroups": list(pool.host_groups)},
    }
    scaling = dict(zip(("minReplicas", "maxReplicas"), pool.autoscaling or (), strict=False))
    return dict(pruned({"config": config, "nodePoolAutoscaling": scaling}))
