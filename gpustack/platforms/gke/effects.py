"""What each change to a spec does on this platform."""

from collections.abc import Mapping

from ...core.impacts import (
    NEW_CLUSTER,
    NEW_NODES,
    Effect,
    Impact,
    OwnedPoolEffects,
    PoolEffects,
)
from .spec import GkeClusterSpec, GkePoolSpec

_UPGRADE = Effect(Impact.RESTARTS, "GKE upgrades the control plane, and later the nodes")
_PROVIDERS = Effect(Impact.IN_PLACE, "`pulumi preview` shows whether Google's provider replaces it")


def of_cluster(cluster: GkeClusterSpec) -> Mapping[str, Effect]:
    effects = {
        **NEW_CLUSTER.of("name project location"),
        **NEW_NODES.of("serviceAccount systemPool.machineType systemPool.disk"),
        **NEW_NODES.of("systemPool.overrides.nodeConfig"),
        **Effect(Impact.RESTARTS, "nodes in a zone that is left are deleted").of("zones"),
    }
    if cluster.create:
        effects |= NEW_CLUSTER.of("network subnets podRange serviceRange")
        effects |= _UPGRADE.of("kubernetesVersion") | _PROVIDERS.of("overrides")
    return effects


def of_pool(pool: GkePoolSpec) -> PoolEffects:
    if not pool.create:
        return PoolEffects()
    keys = {
        **NEW_NODES.of("machineType gpu disk image driver spot reservation flexStart"),
        **NEW_NODES.of("queuedProvisioning overrides.nodeConfig overrides.maxPodsPerNode"),
        **_PROVIDERS.of("overrides"),
        **Effect(Impact.RESTARTS, "nodes in a zone that is left are deleted").of("zones"),
        **OwnedPoolEffects.removed.of("create"),
    }
    return OwnedPoolEffects(keys=keys)
