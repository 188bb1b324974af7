"""What each change to a spec does on this platform."""

from collections.abc import Mapping

from ...core.impacts import (
    NEW_CLUSTER,
    NEW_NODES,
    Effect,
    OwnedPoolEffects,
    PoolEffects,
)
from .spec import TkeClusterSpec, TkePoolSpec


def of_cluster(cluster: TkeClusterSpec) -> Mapping[str, Effect]:
    effects = NEW_CLUSTER.of("name location") | NEW_NODES.of(
        "systemPool.machineType systemPool.disk"
    )
    return effects | NEW_CLUSTER.of("network podRange") if cluster.create else effects


def of_pool(pool: TkePoolSpec) -> PoolEffects:
    return OwnedPoolEffects(keys=NEW_NODES.of("machineType gpu disk driver"))
