"""What a user writes for GPU VMs on vSphere."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeAlias

from pydantic import BeforeValidator, Field

from ...core import codes
from ...core.cluster import ClusterSpec
from ...core.fields import Count, Memory, Positive, Text, matching
from ...core.model import Model, refuse
from ..vcenter.spec import PassthroughPool, VcenterSpec

_Line: TypeAlias = Annotated[
    Text, matching(r"[^\x00-\x1f\x7f]{1,1024}", "name", "a name or a path, on one line")
]
_ConfigKey: TypeAlias = Annotated[
    Text, matching(r"[-\w.]+:[-\w.]+", "config key", "NAMESPACE:KEY, such as cloud-init:a100")
]


class CloudInit(Model):
    """Where a clone's cloud-init user data is. It is stored as a secret either way."""

    file: _Line | None = None
    """A file's path, from the project's folder."""
    config_key: _ConfigKey | None = None
    """Or a key of the stack's config, set with `pulumi config set --secret`."""


def _refuse_content(value: object) -> object:
    # Nothing of the value is quoted, since it may hold a secret.
    if not isinstance(value, Mapping | CloudInit):
        message = "cloud-init data can hold secrets, so the spec only says where it is"
        fix = "write {file: PATH} or {configKey: NAMESPACE:KEY}"
        raise refuse(message, fix, codes.SECRET_IN_SPEC)
    return value


class VsphereClusterSpec(ClusterSpec):
    """GPU VMs on one vCenter."""

    platform: Literal["vsphere"] = "vsphere"
    """Where the GPUs are."""
    protect: bool = True
    """The default for the pools: refuse to delete or replace a clone."""
    vcenter: VcenterSpec
    """The vCenter, and what gpustack may do there."""


class VspherePoolSpec(PassthroughPool):
    """VMs with whole cards: clones of an `image`, or the `nodeNames` that exist."""

    image: _Line | None = None
    """The template to clone, by inventory path or name. A change replaces the clones."""
    nodes: Annotated[Count, Field(le=1000)] = 1
    """How many clones there are. They are named CLUSTER-POOL-1 and so on."""
    cpu: Annotated[Positive, Field(le=960)] | None = None
    """A clone's virtual CPUs; by default, the template's. A change restarts the clones."""
    memory: Memory | None = None
    """A clone's memory, all reserved; by default, the template's. A change restarts the clones."""
    cloud_init: Annotated[CloudInit, BeforeValidator(_refuse_content)] | None = None
    """User data for a clone's first boot. A change reaches only later clones."""
    protect: bool | None = None
    """Refuse to delete or replace the clones. By default, as the cluster says."""
    node_names: Annotated[list[_Line], Field(min_length=1)] | None = None
    """Or VMs that exist, by name or inventory path. They get cards, and are never deleted."""

    def vm_names(self, prefix: str) -> list[str]:
        """`prefix` is CLUSTER-POOL."""
        return self.node_names or [f"{prefix}-{number + 1}" for number in range(self.nodes)]
