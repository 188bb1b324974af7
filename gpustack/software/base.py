"""What the planner asks of a piece of software. Nothing here imports Pulumi."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

from ..core.findings import Finding
from ..core.nodes import NodeNeeds, Pool
from ..core.offers import Offer
from ..core.sharing import Mode
from .spec import SoftwareSpec

if TYPE_CHECKING:
    import pulumi


@dataclass(frozen=True)
class Artifact:
    """An image or a chart that the software pulls."""

    source: str
    """Where its maker publishes it."""
    used: str
    """Where this stack takes it from."""


@dataclass(frozen=True, kw_only=True)
class Installation:
    """What a piece of software makes of its pools."""

    findings: Sequence[Finding] = ()
    """With paths from the top of the spec."""
    offers: Mapping[str, Offer] = field(default_factory=dict)
    """For each pool whose cards it shares, unless the pool has an error."""
    needs: Mapping[str, NodeNeeds] = field(default_factory=dict)
    artifacts: Sequence[Artifact] = ()


class Software(ABC):
    key: ClassVar[str]
    """Its key under `software`."""
    modes: ClassVar[frozenset[Mode]]
    """The modes that it carries out."""
    prepares: ClassVar[frozenset[Mode]] = frozenset()
    """Modes of other software, whose nodes it gives a driver."""
    keep_off: ClassVar[NodeNeeds] = NodeNeeds()
    """What keeps it off the GPU nodes of every other pool."""

    def served(self, pools: Iterable[Pool]) -> list[Pool]:
        """Those that it shares or prepares."""
        return [pool for pool in pools if pool.sharing.mode in self.modes | self.prepares]

    @abstractmethod
    def namespace(self, settings: SoftwareSpec) -> str:
        """Where its pods run."""

    @abstractmethod
    def plan(self, pools: Sequence[Pool], settings: SoftwareSpec) -> Installation:
        """`pools` are those in `modes` and `prepares`, at least one."""

    @abstractmethod
    def deploy(
        self,
        name: str,
        pools: Sequence[Pool],
        settings: SoftwareSpec,
        opts: "pulumi.ResourceOptions",
    ) -> "pulumi.Resource":
        """Registers its component, which is not ready before the pools offer their GPUs."""
