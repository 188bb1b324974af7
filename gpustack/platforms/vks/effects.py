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
from .spec import VksClusterSpec, VksPoolSpec

_GROUP = {
    **NEW_NODES.of("machineType zones disk image overrides"),
    **HARMLESS.of("overrides.upgradeConfig"),
}


def of_cluster(cluster: VksClusterSpec) -> Mapping[str, Effect]:
    effects = {
        **NEW_CLUSTER.of("name location"),
        **NEW_NODES.of("zones subnets sshKey disk privateNodes"),
        **under("systemPool", _GROUP),
        **OPTIONAL_SYSTEM_POOL,
    }
    if cluster.create:
        effects |= NEW_CLUSTER.of("network subnets networkType podRange endpoint releaseChannel")
        effects |= NEW_CLUSTER.of("overrides.enabledServiceEndpoint overrides.nodeNetmaskSize")
        effects |= Effect(Impact.RESTARTS, "VKS upgrades the cluster").of("kubernetesVersion")
    if cluster.routes_natively:
        effects |= NEW_NODES.of("podRange")
    return effects


def of_pool(pool: VksPoolSpec) -> PoolEffects:
    if not pool.create:
        return PoolEffects()
    keys = _GROUP | NEW_NODES.of("gpu")
    return OwnedPoolEffects(keys=keys | OwnedPoolEffects.removed.of("create"))
