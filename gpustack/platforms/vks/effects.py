"""What each change to a spec does on this platform."""

from collections.abc import Mapping

from ...core.impacts import (
    HARMLESS,
    NEW_CLUSTER,
    NEW_NODES,
    Effect,
    Impact,
    OwnedPoolEffects,
    PoolEffects,
)
from .spec import VksClusterSpec, VksPoolSpec


def of_cluster(cluster: VksClusterSpec) -> Mapping[str, Effect]:
    effects = {
        **NEW_CLUSTER.of("name location"),
        **NEW_NODES.of("zones subnets sshKey disk privateNodes systemPool"),
        **HARMLESS.of("systemPool.nodes"),
    }
    if cluster.create:
        effects |= NEW_CLUSTER.of("network subnets networkType podRange endpoint releaseChannel")
        effects |= Effect(Impact.RESTARTS, "VKS upgrades the cluster").of("kubernetesVersion")
    return effects


def of_pool(pool: VksPoolSpec) -> PoolEffects:
    if not pool.create:
        return PoolEffects()
    keys = NEW_NODES.of("machineType gpu zones disk image overrides")
    return OwnedPoolEffects(keys=keys | OwnedPoolEffects.removed.of("create"))
