"""Google Kubernetes Engine on loopback: its REST API, its nodes and a `gcp` plugin for Pulumi."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .stand_in import Gke

__all__ = ["Gke"]


def __getattr__(name: str) -> object:
    # Lazy, so that the plugin below this package starts without the rest of the sandbox.
    if name != "Gke":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .stand_in import Gke

    return Gke
