"""What Google's provider was making. Its ids follow from its inputs."""

from typing import Any

from .state import Resource, revealed

_PLACE = "projects/{project}/locations/{location}"
_CLUSTER = "gcp:container/cluster:Cluster"
_IDS = {
    _CLUSTER: f"{_PLACE}/clusters/{{name}}",
    "gcp:container/nodePool:NodePool": f"{_PLACE}/clusters/{{cluster}}/nodePools/{{name}}",
    "gcp:gkeonprem/vMwareNodePool:VMwareNodePool": (
        f"{_PLACE}/vmwareClusters/{{vmwareCluster}}/vmwareNodePools/{{name}}"
    ),
}
_REMOVES_POOL = "removeDefaultNodePool"


def as_made(resource: Resource, settings: dict[str, Any]) -> Resource | None:
    """Its entry for the state, which a refresh fills in or drops. None where the id is unknown."""
    given = settings | revealed(resource["inputs"])
    given["cluster"] = str(given.get("cluster")).rpartition("/")[2]
    try:
        id = _IDS[resource["type"]].format_map(given)
    except KeyError:
        return None
    # A cluster's first pool is removed last. Left out here, that is a change for the next run.
    inputs = {key: value for key, value in resource["inputs"].items() if key != _REMOVES_POOL}
    outputs = {key: value for key, value in inputs.items() if key != "__defaults"}
    return {**resource, "id": id, "inputs": inputs, "outputs": {**outputs, "id": id}}
