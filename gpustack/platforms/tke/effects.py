"""What each change to a spec does on this platform."""

from collections.abc import Mapping

from ...core.impacts import (
    NEW_CLUSTER,
    NEW_NODES,
    OPTIONAL_SYSTEM_POOL,
    Effect,
    OwnedPoolEffects,
    PoolEffects,
    under,
)
from .spec import TkeClusterSpec, TkePoolSpec

_GROUP = NEW_NODES.of("machineType disk")


def of_cluster(cluster: TkeClusterSpec) -> Mapping[str, Effect]:
    effects = NEW_CLUSTER.of("name location") | under("systemPool", _GROUP) | OPTIONAL_SYSTEM_POOL
    return effects | NEW_CLUSTER.of("network podRange") if cluster.create else effects


def of_pool(pool: TkePoolSpec) -> PoolEffects:
    return OwnedPoolEffects(keys=_GROUP | NEW_NODES.of("gpu driver"))
