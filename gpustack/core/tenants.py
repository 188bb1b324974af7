"""A tenant, as the user describes it."""

from typing import Annotated, TypeAlias

from pydantic import Field

from .fields import (
    DNS_LABEL,
    DNS_NAME,
    Count,
    Cpu,
    Enforcement,
    Labels,
    Memory,
    Name,
    Quantity,
    Text,
    Word,
    matching,
)
from .model import Model
from .sharing import MigProfile

Subject: TypeAlias = Annotated[
    str,
    matching(
        rf"(?i:user|group):\S([^\x00-\x1f]*\S)?|(?i:service_?account):{DNS_LABEL}/{DNS_NAME}",
        "subject",
        "user:NAME, group:NAME or serviceAccount:NAMESPACE/NAME",
    ),
]


class Grant(Model):
    """The most that all of a tenant's pods together may take from one pool."""

    shares: Count | None = None
    """Cards, time slices, MPS clients or MIG instances: what a pod counts as one GPU."""
    mig: dict[MigProfile, Count] | None = None
    """For a pool with a MIG layout: shares of each profile."""
    gpu_percent: Count | None = None
    """For a fractional pool: compute, where 100 is one card."""
    gpu_memory: Memory | None = None
    """For a fractional pool: GPU memory. By default, `gpuPercent` of a card's usable memory."""


class Access(Model):
    """Who holds each of Kubernetes' standard roles in the namespace."""

    admin: list[Subject] = Field(default_factory=list)
    """May run workloads and grant roles, but not change the quota."""
    edit: list[Subject] = Field(default_factory=list)
    """May run workloads."""
    view: list[Subject] = Field(default_factory=list)
    """May look at everything but secrets."""


class ContainerLimits(Model):
    """The limits of a container that states none."""

    cpu: Cpu | None = None
    """Its CPU limit."""
    memory: Memory | None = None
    """Its memory limit."""


class ContainerDefaults(Model):
    """What a container gets when it states nothing."""

    cpu: Cpu | None = None
    """Its CPU request; 100m when the tenant's CPU is capped."""
    memory: Memory | None = None
    """Its memory request; 128Mi when the tenant's memory is capped."""
    limits: ContainerLimits = Field(default_factory=ContainerLimits)
    """Its limits, which a `limits.cpu` or `limits.memory` quota makes necessary."""


class TenantSpec(Model):
    """A team's namespace, and what it may use."""

    pools: dict[Name, Grant] = Field(default_factory=dict)
    """A grant for each pool. With none, the tenant can start no GPU pod."""
    default_pool: Name | None = None
    """Among several pools that offer one resource, the one that ordinary pods are counted in."""
    cpu: Cpu | None = None
    """A cap on the sum of CPU requests."""
    memory: Memory | None = None
    """A cap on the sum of memory requests."""
    defaults: ContainerDefaults | None = None
    """The requests and limits of a container that states none."""
    quota: dict[Text, Quantity] = Field(default_factory=dict)
    """Other ResourceQuota keys, such as `pods` or `requests.storage`."""
    access: Access | None = None
    """Who may use the namespace."""
    namespace: Name | None = None
    """The namespace; by default, the tenant's name."""
    labels: Labels = Field(default_factory=dict)
    """Labels on the namespace."""
    enforcement: Enforcement | None = None
    """Whether admission guards refuse its pods or only warn; by default, as the cluster."""
    create: bool = True
    """With false, the namespace exists already and is never deleted."""
    protect: bool | None = None
    """Refuse to delete the namespace and its quota; by default, as the cluster."""
    accept: list[Word] = Field(default_factory=list)
    """Warning codes to silence for this tenant."""
