"""Takes a node out of service, and puts it back."""

import tenacity

from .client import Kube, KubeError, Object
from .nodes import NODES

# Written in the same request as the cordon, so that no crash can lose the way back.
_CORDONED_BY = "gpustack/cordoned-by"
_MIRROR = "kubernetes.io/config.mirror"

STOPPING = "it is still stopping"

_again_on_conflict = tenacity.retry(
    retry=tenacity.retry_if_exception(lambda e: isinstance(e, KubeError) and e.status == 409),
    stop=tenacity.stop_after_attempt(10),
    wait=tenacity.wait_random(0, 0.2),
    reraise=True,
)


def cordoned_by(node: Object) -> str | None:
    """The owner that was passed to `cordon`. None for anybody else's cordon."""
    owner: str | None = node["metadata"].get("annotations", {}).get(_CORDONED_BY)
    return owner


@_again_on_conflict
def cordon(kube: Kube, name: str, owner: str) -> None:
    """A node that is cordoned already stays with whoever did that."""
    node = kube.find(f"{NODES}/{name}")
    if node and not node["spec"].get("unschedulable"):
        _set(kube, node, owner)


@_again_on_conflict
def uncordon(kube: Kube, name: str, owner: str) -> None:
    """Lifts only this owner's cordon."""
    node = kube.find(f"{NODES}/{name}")
    if node and cordoned_by(node) == owner:
        _set(kube, node, None)


def pods_to_evict(kube: Kube, node: str) -> list[Object]:
    """Not those that belong to the node, which would come straight back, or have ended."""
    return [
        pod
        for pod in kube.items("/api/v1/pods", fieldSelector=f"spec.nodeName={node}")
        if pod.get("status", {}).get("phase") not in ("Succeeded", "Failed")
        and _MIRROR not in pod["metadata"].get("annotations", {})
        and controller_kind(pod) != "DaemonSet"
    ]


def controller_kind(pod: Object) -> str | None:
    """None for a pod that nothing would make again."""
    owners = pod["metadata"].get("ownerReferences", ())
    return next((owner["kind"] for owner in owners if owner.get("controller")), None)


def pod_name(pod: Object) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def evict(kube: Kube, node: str) -> dict[str, str]:
    """Asks each pod to go, and returns why each is still there. Call it until none is."""
    return {pod_name(pod): _evict(kube, pod) for pod in pods_to_evict(kube, node)}


def _evict(kube: Kube, pod: Object) -> str:
    metadata = pod["metadata"]
    if "deletionTimestamp" not in metadata:
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {key: metadata[key] for key in ("namespace", "name")},
            # A StatefulSet's next pod has the same name, and may be on another node.
            "deleteOptions": {"preconditions": {"uid": metadata["uid"]}},
        }
        path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}/eviction"
        try:
            kube.create(path, eviction)
        except KubeError as error:
            # A disruption budget answers 429.
            if error.transient:
                return str(error).partition(f"{path}: ")[2] or str(error)
            if error.status not in (404, 409):
                raise
    return STOPPING


def _set(kube: Kube, node: Object, owner: str | None) -> None:
    metadata = {
        "resourceVersion": node["metadata"]["resourceVersion"],
        "annotations": {_CORDONED_BY: owner},
    }
    spec = {"unschedulable": True if owner else None}
    kube.patch(f"{NODES}/{node['metadata']['name']}", {"metadata": metadata, "spec": spec})
