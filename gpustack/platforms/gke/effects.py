"""What each change to a spec does on this platform."""

from collections.abc import Mapping

from ...core.impacts import (
    HARMLESS,
    NEW_CLUSTER,
    NEW_NODES,
    OPTIONAL_SYSTEM_POOL,
    Effect,
    Impact,
    OwnedPoolEffects,
    PoolEffects,
    under,
)
from .spec import GkeClusterSpec, GkePoolSpec

_UPGRADE = Effect(Impact.RESTARTS, "GKE upgrades the control plane, and later the nodes")
_PROVIDERS = Effect(Impact.IN_PLACE, "`pulumi preview` shows whether Google's provider replaces it")
_NODE_POOL = {
    **NEW_NODES.of("machineType disk overrides.nodeConfig overrides.maxPodsPerNode"),
    **HARMLESS.of("overrides.nodeConfig.tags overrides.nodeConfig.resourceLabels"),
    **_PROVIDERS.of("overrides"),
}


def of_cluster(cluster: GkeClusterSpec) -> Mapping[str, Effect]:
    effects = {
        **NEW_CLUSTER.of("name project location"),
        **NEW_NODES.of("serviceAccount"),
        **under("systemPool", _NODE_POOL),
        **Effect(Impact.RESTARTS, "nodes in a zone that is left are deleted").of("zones"),
    }
    if cluster.create:
        effects |= NEW_CLUSTER.of("network subnets podRange serviceRange")
        effects |= _UPGRADE.of("kubernetesVersion") | _PROVIDERS.of("overrides")
    else:
        effects |= OPTIONAL_SYSTEM_POOL
    return effects


def of_pool(pool: GkePoolSpec) -> PoolEffects:
    if not pool.create:
        return PoolEffects()
    keys = {
        **_NODE_POOL,
        **NEW_NODES.of("gpu image driver spot reservation flexStart queuedProvisioning"),
        **Effect(Impact.RESTARTS, "nodes in a zone that is left are deleted").of("zones"),
        **OwnedPoolEffects.removed.of("create"),
    }
    return OwnedPoolEffects(keys=keys)
