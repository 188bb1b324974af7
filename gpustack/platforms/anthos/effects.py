"""What each change to a spec does on this platform."""

from collections.abc import Mapping

from ...core.impacts import (
    NEW_CLUSTER,
    NEW_NODES,
    Effect,
    OwnedPoolEffects,
    PoolEffects,
)
from ..vcenter.effects import ATTACH
from .spec import AnthosClusterSpec, AnthosPoolSpec


def of_cluster(cluster: AnthosClusterSpec) -> Mapping[str, Effect]:
    return NEW_CLUSTER.of("name") | NEW_NODES.of("project location")


def of_pool(pool: AnthosPoolSpec) -> PoolEffects:
    cards = ATTACH.of("gpu hosts directPath pciId")
    if not pool.create:
        return PoolEffects(keys=cards, grown=ATTACH)
    template = NEW_NODES.of(
        "labels taints cpu memory disk image datastore hostGroup overrides.config"
    )
    keys = cards | template | OwnedPoolEffects.removed.of("create")
    return OwnedPoolEffects(keys=keys, grown=ATTACH)
