"""What a user writes under `software`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from ..core.fields import DNS_NAME, Name, Positive, Text, Word, matching
from ..core.model import Model, spelled
from ..core.text import fold
from .gpu_operator.spec import OperatorSpec
from .hami.spec import HamiSpec
from .mirror import Image, Registry
from .vcuda.spec import VcudaSpec

_PIECES = frozenset({"operator", "hami", "vcuda"})
_Placement: TypeAlias = Literal["binpack", "spread"]


class QgpuSpec(Model):
    """TKE's qGPU add-on."""

    placement: Annotated[_Placement, spelled(_Placement)] = "binpack"
    """Whether pods fill one card before the next, or are spread over the cards."""


class SmokeTestSpec(Model):
    """A CUDA program that must pass on each pool."""

    image: Image | None = None
    """Run on every pool in place of NVIDIA's vectorAdd sample. It passes by exiting with 0."""
    timeout: Annotated[Positive, Field(le=86400)] = 1800
    """Seconds for a pool to find a node and a free share, pull the image and run it."""
    skip: list[Name] = Field(default_factory=list)
    """Pools to leave untested, such as one that is always full."""


def _switch(value: object) -> object:
    if value in (True, "true"):
        return {}
    return None if value in (False, "false", "") else value


class SoftwareSpec(Model):
    """Tunes the software that the pools imply."""

    registry: Registry | None = None
    """A mirror that replaces the host of every image, and holds the charts under `charts/`."""
    pull_secret: (
        Annotated[Text, matching(DNS_NAME, "Secret name", "a name such as mirror-login")] | None
    ) = None
    """The image pull Secret in the software's namespace. gpustack creates it if the secret config
    key `registry:dockerConfigJson` is set."""
    operator: OperatorSpec | None = None
    """NVIDIA's GPU Operator. Naming it chooses it over a platform's own device plugin."""
    hami: HamiSpec | None = None
    """HAMi, for the pools whose mode is `hami`."""
    qgpu: QgpuSpec | None = None
    """TKE's add-on, for pools with `mode: qgpu`."""
    vcuda: VcudaSpec | None = None
    """gpu-manager and gpu-scheduler, for pools whose sharing is `vcuda`."""
    smoke_test: Annotated[
        SmokeTestSpec | None, BeforeValidator(_switch, json_schema_input_type=SmokeTestSpec | bool)
    ] = None
    """`true`, or a map, makes a deployment fail unless a CUDA program passes on each pool."""
    accept: list[Word] = Field(default_factory=list)
    """Warning codes to silence for the software."""

    @model_validator(mode="wrap")
    @classmethod
    def _name_bare_keys(cls, data: Any, validate: Any) -> Any:
        """`operator:` with nothing after it is a choice, unlike other bare keys."""
        if isinstance(data, Mapping):
            data = {
                key: {} if fold(str(key)) in _PIECES and value in (None, "") else value
                for key, value in data.items()
            }
        return validate(data)

    if not TYPE_CHECKING:

        def __init__(self, **data):
            """In Python, `operator=None` chooses nothing."""
            super().__init__(**{key: value for key, value in data.items() if value is not None})

        # Keeps pydantic from passing what it reads through `__init__`.
        __init__.__pydantic_base_init__ = True
