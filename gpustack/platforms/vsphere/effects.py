"""What each change to a spec does on this platform."""

from collections.abc import Mapping

from ...core.impacts import (
    Effect,
    Impact,
    PoolEffects,
)
from ..vcenter.effects import ATTACH
from .spec import VsphereClusterSpec, VspherePoolSpec

_WIPED = Effect(
    Impact.DELETES_DATA, "clones are deleted, with their disks, unless they are protected"
)


def of_cluster(cluster: VsphereClusterSpec) -> Mapping[str, Effect]:
    return _WIPED.of("name")


def of_pool(pool: VspherePoolSpec) -> PoolEffects:
    cards = ATTACH.of("gpu hosts directPath pciId")
    if pool.node_names:
        detach = Effect(Impact.RESTARTS, "each VM is stopped once to give up its cards, and stays")
        return PoolEffects(keys=cards, grown=ATTACH, removed=detach)
    resized = Effect(Impact.RESTARTS, "each clone is stopped once").of("cpu memory")
    keys = cards | resized | _WIPED.of("image")
    return PoolEffects(keys=keys, grown=ATTACH, shrunk=_WIPED, removed=_WIPED)
