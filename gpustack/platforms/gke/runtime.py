"""The container runtime and cgroup version that GKE gives a pool's nodes."""

from ...core.fields import minor_number
from .spec import GkeClusterSpec, GkePoolSpec

_CONTAINERD_2 = 33
_ONLY_CGROUP_V2 = 35


def containerd(cluster: GkeClusterSpec | None) -> int | None:
    """The version that the nodes settle on, since GKE upgrades them by itself."""
    if cluster is None:
        return None
    version = cluster.kubernetes_version
    if version is None:
        return 2 if cluster.create else None
    # Only the extended channel leaves a cluster on an old minor version.
    moves = cluster.create and cluster.release_channel != "extended"
    return 2 if moves or minor_number(version) >= _CONTAINERD_2 else 1


def cgroup(pool: GkePoolSpec, cluster: GkeClusterSpec | None) -> int | None:
    """The version where software asks for v1."""
    version = cluster.kubernetes_version if cluster else None
    if version and minor_number(version) >= _ONLY_CGROUP_V2:
        return 2
    return 1 if pool.create else None
