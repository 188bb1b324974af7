"""What a user writes for a cluster that was made elsewhere."""

from typing import Annotated, Literal

from pydantic import Field

from ...core.cluster import ReachedClusterSpec
from ...core.fields import NodeName, Word
from ...core.pools import NodePoolSpec, Nodes


class ExistingClusterSpec(ReachedClusterSpec):
    """A cluster that gpustack neither creates nor deletes."""

    platform: Literal["existing"] = "existing"
    """Where the GPUs are."""


class ExistingPoolSpec(NodePoolSpec):
    """Nodes that have GPUs already."""

    node_names: Annotated[list[NodeName], Field(min_length=1)] | None = None
    """The nodes, which gpustack labels and taints."""
    nodes: Nodes | None = None
    """Or how many there are, or `{min, max}`. Their template must then set the labels."""
    image: Word | None = None
    """The nodes' operating system, such as `ubuntu`, for the plan to check the driver against."""
