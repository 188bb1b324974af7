"""What a platform and the GPU software tell each other about a pool's nodes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .gpus import Gpu
from .pools import POOL_LABEL, NodeRange, Taint
from .sharing import AnySharing, Exclusive, Mode


@dataclass(frozen=True, kw_only=True)
class NodeFacts:
    """From the platform to the software. None means that the platform cannot tell."""

    os: str | None = None
    """`cos`, `ubuntu`, and so on."""
    taints: tuple[Taint, ...] = ()
    """The pool's own, and those that the platform adds."""
    native_modes: frozenset[Mode] = frozenset()
    """The modes that the platform carries out with no further software."""


@dataclass(frozen=True, kw_only=True)
class NodeNeeds:
    """From the software to the platform."""

    labels: Mapping[str, str] = field(default_factory=dict)
    native_plugin: bool = True
    """Whether the platform's own device plugin may run. A node must have only one."""


@dataclass(frozen=True, kw_only=True)
class Pool:
    """A pool with its hardware resolved, whichever platform it is on."""

    name: str
    gpu: Gpu
    gpus_per_node: int
    nodes: NodeRange
    sharing: AnySharing = field(default_factory=Exclusive)
    facts: NodeFacts = field(default_factory=NodeFacts)

    @property
    def cards(self) -> int:
        """At the largest size."""
        return self.gpus_per_node * self.nodes.max

    @property
    def selector(self) -> dict[str, str]:
        return {POOL_LABEL: self.name}
