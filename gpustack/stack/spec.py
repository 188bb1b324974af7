"""The whole description of a stack."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator

from ..core import codes
from ..core.cluster import ClusterSpec
from ..core.fields import Name
from ..core.model import Model, choose, refuse
from ..core.pools import PoolSpec
from ..core.tenants import TenantSpec
from ..core.text import fold, listed
from ..platforms import PLATFORMS, platform_named
from ..software.spec import SoftwareSpec


def with_platform(cluster: Mapping[str, Any]) -> dict[str, Any]:
    """A cluster's keys, with `platform` as it is documented. It decides what the rest mean."""
    rest = {key: value for key, value in cluster.items() if fold(str(key)) != "platform"}
    written = next((value for key, value in cluster.items() if key not in rest), None)
    if written is None:
        raise refuse("platform is required", f"add platform: {listed(PLATFORMS)}", codes.MISSING)
    return {"platform": choose(written, {name: name for name in PLATFORMS}), **rest}


class StackSpec(Model):
    """One cluster, its GPU pools and its tenants."""

    cluster: SerializeAsAny[ClusterSpec]
    """Where the GPUs are."""
    pools: Mapping[Name, SerializeAsAny[PoolSpec]] = Field(default_factory=dict)
    """The GPU pools, by name, in the model of the cluster's platform."""
    tenants: Mapping[Name, TenantSpec] = Field(default_factory=dict)
    """The tenants, by name."""
    software: SoftwareSpec = Field(default_factory=SoftwareSpec)
    """Tunes the software that the pools imply."""

    @field_validator("cluster", mode="before")
    @classmethod
    def _read_cluster(cls, cluster: object) -> object:
        if not isinstance(cluster, Mapping):
            return cluster
        keys = with_platform(cluster)
        return platform_named(keys["platform"]).cluster_model.model_validate(keys)

    @field_validator("pools", mode="before")
    @classmethod
    def _read_pools(cls, pools: object, info: ValidationInfo) -> object:
        if not isinstance(pools, Mapping):
            return pools
        if "cluster" not in info.data:
            return {}
        model = platform_named(info.data["cluster"].platform).pool_model
        return {name: model.model_validate(pool) for name, pool in pools.items()}
