"""The cluster keys that mean the same on every platform."""

from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field, model_serializer

from .fields import Enforcement, Minor, Name, Word
from .model import Model, spelled

_Endpoint: TypeAlias = Literal["public", "private"]
Endpoint: TypeAlias = Annotated[_Endpoint, spelled(_Endpoint)]


class ClusterSpec(Model):
    """What every platform's cluster has."""

    platform: str
    """Where the GPUs are."""
    name: Name
    """The cluster's name."""
    protect: bool = True
    """Refuse to delete or replace what holds data. Also the default for tenants."""
    accept: list[Word] = Field(default_factory=list)
    """Warning codes to silence for the cluster."""

    @model_serializer(mode="wrap")
    def _keep_platform(self, serialize: Any) -> Any:
        return {"platform": self.platform, **serialize(self)}


class KubernetesClusterSpec(ClusterSpec):
    """A cluster that runs Kubernetes, and so can have tenants."""

    kubernetes_version: Minor | None = None
    """A quoted minor version, such as "1.33"."""
    enforcement: Enforcement | None = None
    """Whether admission guards refuse a pod (`deny`) or only say that they would (`warn`)."""
    exempt_namespaces: list[Name] = Field(default_factory=list)
    """Namespaces of no tenant that may still use GPUs, without a quota."""

    @property
    def is_created(self) -> bool:
        """Whether gpustack makes the cluster, so that nothing else runs in it yet."""
        return False
