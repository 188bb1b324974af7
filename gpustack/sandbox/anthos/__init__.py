"""An Anthos user cluster on the sandbox's vCenter, with the GKE On-Prem API and `gkectl`."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .stand_in import Anthos

__all__ = ["Anthos"]


def __getattr__(name: str) -> object:
    # Lazy, so that `gkectl` starts without the rest of the sandbox.
    if name != "Anthos":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .stand_in import Anthos

    return Anthos
