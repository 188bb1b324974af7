"""A user cluster: its node pools, and the machines that its controller keeps for them."""

import itertools
from collections.abc import Iterable
from typing import Protocol

from ..errors import SandboxError
from ..server import Refusal
from .pools import NodePool

_UNTAINTED = 3


class Infrastructure(Protocol):
    """Where machines come from."""

    def create(self, name: str, pool: NodePool, replaces: str | None) -> None: ...

    def delete(self, name: str) -> None: ...


class UserCluster:
    """`nodes` has the names of each pool's nodes, oldest first."""

    def __init__(self, name: str, version: str, infrastructure: Infrastructure) -> None:
        self.name = name
        self.version = version
        self.pools: dict[str, NodePool] = {}
        self.nodes: dict[str, list[str]] = {}
        self._infrastructure = infrastructure
        self._serial = itertools.count(1)

    def set_pools(self, pools: Iterable[NodePool]) -> None:
        """Make these the cluster's only pools. A refusal changes nothing."""
        wanted: dict[str, NodePool] = {}
        for pool in pools:
            pool.check(self.version)
            if wanted.setdefault(pool.name, pool) is not pool:
                raise Refusal(400, f"two node pools are named {pool.name!r}")
        if sum(pool.size for pool in wanted.values() if not pool.taints) < _UNTAINTED:
            raise Refusal(400, f"the cluster needs at least {_UNTAINTED} nodes without taints")
        for pool in wanted.values():
            self._settle(pool)
        for name in self.pools.keys() - wanted.keys():
            self._resize(name, 0)
            del self.pools[name], self.nodes[name]

    def put(self, pool: NodePool) -> None:
        """Add or edit one pool."""
        self.set_pools((self.pools | {pool.name: pool}).values())

    def remove(self, name: str) -> None:
        self.set_pools(pool for pool in self.pools.values() if pool.name != name)

    def recreate(self, node: str) -> str:
        """Replace a node, new before old. Returns the new one's name."""
        for pool, nodes in self.nodes.items():
            if node in nodes:
                self._add_node(pool, replaces=node)
                self._remove_node(pool, node)
                return nodes[-1]
        known = ", ".join(itertools.chain(*self.nodes.values()))
        raise SandboxError(f"there is no node {node!r}; the sandbox's Anthos has {known}")

    def _settle(self, pool: NodePool) -> None:
        before = self.pools.get(pool.name, pool)
        self.pools[pool.name] = pool
        nodes = self.nodes.setdefault(pool.name, [])
        outdated = nodes[: pool.size] if before.template != pool.template else []
        self._resize(pool.name, pool.size)
        for node in outdated:
            self.recreate(node)

    def _resize(self, pool: str, size: int) -> None:
        while len(self.nodes[pool]) < size:
            self._add_node(pool)
        for node in self.nodes[pool][size:]:
            self._remove_node(pool, node)

    def _add_node(self, pool: str, replaces: str | None = None) -> None:
        name = f"{pool}-{next(self._serial):05}"
        self._infrastructure.create(name, self.pools[pool], replaces)
        self.nodes[pool].append(name)

    def _remove_node(self, pool: str, node: str) -> None:
        self._infrastructure.delete(node)
        self.nodes[pool].remove(node)
