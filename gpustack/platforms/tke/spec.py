"""What a user writes for TKE."""

import ipaddress
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator, Field

from ...core.cluster import Endpoint, KubernetesClusterSpec
from ...core.fields import Name, Text, Word, matching
from ...core.model import Model, refuse
from ...core.pools import Disk, NodePoolSpec, Nodes, Replace
from ...core.text import shown

_PRIVATE = tuple(map(ipaddress.IPv4Network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")))


def _id(prefix: str, what: str) -> AfterValidator:
    allowed = f"the id that the console shows, which starts with {prefix}-"
    return matching(rf"{prefix}-[0-9a-z]+", f"{what} id", allowed)


def _private_cidr(text: str) -> str:
    fix = "write one such as 172.16.0.0/16, outside the VPC's"
    try:
        block = ipaddress.IPv4Network(text)
    except ValueError:
        raise refuse(f"{shown(text)} is not a CIDR block", fix) from None
    if not any(map(block.subnet_of, _PRIVATE)):
        raise refuse(f"{block} is not a block of private addresses", fix)
    return str(block)


_Region: TypeAlias = Annotated[
    str, matching(r"[a-z]{2}(-[a-z]+){1,3}", "region", "a region such as ap-singapore, not a zone")
]
_MachineType: TypeAlias = Annotated[
    str, matching(r"[A-Za-z0-9]+\.[A-Z0-9]+", "instance type", "a name such as GN7.2XLARGE32")
]
_Driver: TypeAlias = Annotated[
    Text, matching(r"[0-9]{3}(\.[0-9]{1,3}){0,2}", "driver", 'a quoted version such as "525.89.02"')
]
_Subnets: TypeAlias = Annotated[list[Annotated[str, _id("subnet", "subnet")]], Field(min_length=1)]
_SecurityGroups: TypeAlias = Annotated[
    list[Annotated[str, _id("sg", "security group")]], Field(min_length=1)
]


class TkeClusterOverrides(Model):
    """The fields of TKE's cluster that gpustack does not derive."""

    cluster_level: Annotated[str, matching(r"L[0-9]+", "level", "one such as L20")] | None = None
    """The control plane's size, named for the nodes that it can manage. Left out, TKE chooses."""


class TkeGroupOverrides(Model):
    """The fields of TKE's native node pool that gpustack does not derive."""

    kubelet_args: list[Word] | None = None
    """The kubelet's further arguments on new nodes, each as `name=value`."""


class TkeGroup(Model):
    """What GPU pools and the system pool share."""

    machine_type: _MachineType
    """The instance type, such as GN7.2XLARGE32."""
    nodes: Nodes = 1
    """A count, or `{min, max}` to autoscale."""
    subnets: _Subnets | None = None
    """The ids of subnets in zones that sell the instance type; by default, the cluster's."""
    disk: Disk = Field(default_factory=Disk)
    """The boot disk; by default, 100Gi of CLOUD_PREMIUM."""
    replace: Replace = "create-first"
    """Whether a replacement is made before the old nodes go, which needs quota for both."""
    overrides: TkeGroupOverrides = Field(default_factory=TkeGroupOverrides)
    """Further fields of TKE's node pool."""


class TkeSystemPool(TkeGroup):
    """Nodes without GPUs, for Kubernetes' own pods and qGPU's scheduler."""

    machine_type: _MachineType = "S5.LARGE8"
    """An instance type without GPUs."""


class TkePoolSpec(TkeGroup, NodePoolSpec):
    """A pool of TKE's native nodes with GPUs."""

    driver: _Driver | None = None
    """NVIDIA's driver, which TKE installs. Left out, TKE chooses. A change replaces the nodes."""


class TkeClusterSpec(KubernetesClusterSpec):
    """A managed cluster on Tencent Cloud's TKE."""

    platform: Literal["tke"] = "tke"
    """Where the GPUs are."""
    name: Name
    """The cluster's name."""
    location: _Region
    """The region."""
    network: Annotated[str, _id("vpc", "VPC")] | None = None
    """The id of an existing VPC."""
    subnets: _Subnets | None = None
    """The ids of the nodes' subnets. The first also holds a private endpoint."""
    security_groups: _SecurityGroups | None = None
    """The ids of the nodes' security groups. The first also guards a public endpoint."""
    pod_range: Annotated[str, AfterValidator(_private_cidr)] | None = None
    """The addresses of pods and services. They must not overlap the VPC or its other clusters."""
    endpoint: Endpoint = "public"
    """Whether the API server has a public address, or is reached only from the VPC."""
    ssh_key: Annotated[str, _id("skey", "SSH key")] | None = None
    """The id of the nodes' SSH key."""
    system_pool: TkeSystemPool | None = None
    """Nodes without GPUs. Without them, the cluster's own pods run on the GPU nodes."""
    tags: dict[Word, Text] = Field(default_factory=dict)
    """Tags on the pools' machines."""
    create: bool = True
    """With false, the cluster and its endpoint exist already, and are never changed or deleted."""
    overrides: TkeClusterOverrides = Field(default_factory=TkeClusterOverrides)
    """Further fields of TKE's cluster."""

    @property
    def is_created(self) -> bool:
        return self.create
