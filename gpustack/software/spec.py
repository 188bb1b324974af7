"""What a user writes under `software`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeAlias

from pydantic import Field, model_validator

from ..core.fields import DNS_NAME, Text, Word, matching
from ..core.model import Model, spelled
from ..core.text import fold
from .gpu_operator.spec import OperatorSpec
from .hami.spec import HamiSpec
from .mirror import Registry
from .vcuda.spec import VcudaSpec

_PIECES = frozenset({"operator", "hami", "vcuda"})
_Placement: TypeAlias = Literal["binpack", "spread"]


class QgpuSpec(Model):
    """TKE's qGPU add-on."""

    placement: Annotated[_Placement, spelled(_Placement)] = "binpack"
    """Whether pods fill one card before the next, or are spread over the cards."""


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
