"""What a user writes under `software.vcuda`."""

from typing import Annotated, TypeAlias

from pydantic import AfterValidator, Field

from ...core.fields import Name, Positive, matching
from ...core.model import Model
from ..mirror import without_login

_DIGEST = "@sha256:"


def _without_login(image: str) -> str:
    without_login(image.partition(_DIGEST)[0])
    return image


_Image: TypeAlias = Annotated[
    str,
    AfterValidator(_without_login),
    matching(
        r"(?=.{1,400}$)([A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]{1,5})?/)?"
        r"[a-z0-9][-a-z0-9._]*(/[a-z0-9][-a-z0-9._]*)*"
        rf"(:[A-Za-z0-9_][-A-Za-z0-9_.]{{0,127}})?({_DIGEST}[0-9a-f]{{64}})?",
        "container image",
        "one such as registry.example.com/gpu-manager:8cd842ed",
    ),
]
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

    manager: _Image | None = None
    """Your build of tkestack/gpu-manager. Required."""
    admission: _Image | None = None
    """Your build of tkestack/gpu-admission. Required."""
    scheduler: _Image | None = None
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
