"""What a user writes under `software.vcuda`."""

from typing import Annotated, TypeAlias

from pydantic import Field

from ...core.fields import Name, Positive, matching
from ...core.model import Model
from ..mirror import Image

_Socket: TypeAlias = Annotated[
    str,
    matching(
        r"(/[A-Za-z0-9_][-A-Za-z0-9_.]*){2,12}",
        "socket",
        "an absolute path such as /run/containerd/containerd.sock",
    ),
]


class VcudaImages(Model):
    """vcuda's images. Its makers publish no current ones."""

    manager: Image | None = None
    """Your build of tkestack/gpu-manager. Required."""
    admission: Image | None = None
    """Your build of tkestack/gpu-admission. Required."""
    scheduler: Image | None = None
    """kube-scheduler. By default, Kubernetes' own for the cluster's version."""


class VcudaSpec(Model):
    """gpu-manager and gpu-scheduler."""

    images: VcudaImages = Field(default_factory=VcudaImages)
    """The images to run."""
    runtime_socket: _Socket = "/run/containerd/containerd.sock"
    """Where the container runtime listens on the nodes."""
    namespace: Name = "vcuda"
    """Where they run."""
    timeout: Annotated[Positive, Field(le=86400)] = 1800
    """Seconds to wait for the nodes to advertise their GPUs."""
