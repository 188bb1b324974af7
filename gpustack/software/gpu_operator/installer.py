"""The DaemonSet that runs a platform's driver installer on a pool's nodes."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...core.nodes import DriverInstaller, Pool
from ..mirror import mirrored
from ..spec import SoftwareSpec

_PAUSE = "registry.k8s.io/pause:3.10"


def _is_pulled(container: Mapping[str, Any]) -> bool:
    """Some installers are part of the node's image."""
    return container.get("imagePullPolicy") != "Never"


def installer_images(installer: DriverInstaller) -> Iterator[str]:
    yield from (each["image"] for each in installer.init_containers if _is_pulled(each))
    yield _PAUSE


def installer_spec(pool: Pool, installer: DriverInstaller, settings: SoftwareSpec) -> Any:
    """A DaemonSet's spec, in Kubernetes' keys."""

    def from_mirror(container: Mapping[str, Any]) -> dict[str, Any]:
        registry = settings.registry if _is_pulled(container) else None
        return {**container, "image": mirrored(container["image"], registry)}

    labels = {"app.kubernetes.io/name": "nvidia-driver-installer", **pool.selector}
    pod = {
        "nodeSelector": pool.selector,
        "tolerations": [{"operator": "Exists"}],
        "priorityClassName": "system-node-critical",
        "automountServiceAccountToken": False,
        "hostNetwork": True,
        "hostPID": True,
        "initContainers": [from_mirror(each) for each in installer.init_containers],
        "containers": [from_mirror({"name": "pause", "image": _PAUSE})],
        "volumes": [dict(volume) for volume in installer.volumes],
    }
    if settings.pull_secret:
        pod["imagePullSecrets"] = [{"name": settings.pull_secret}]
    return {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
