"""The GPU catalogue."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal, TypeAlias

from pydantic import BeforeValidator

from . import mig, units
from .fields import Memory, Text
from .model import Model, refuse
from .text import listed, nearest, shown

Family: TypeAlias = Literal[
    "pascal", "volta", "turing", "ampere", "ada-lovelace", "hopper", "blackwell"
]

_DRIVER_MIB = 256


@dataclass(frozen=True)
class Gpu:
    name: str
    memory_mib: int
    """The lowest figure that drivers report, which is often under the marketed size."""
    family: Family | None = None
    """None for a GPU outside the catalogue."""
    product: str = ""
    """The name that the driver reports, as a label value."""
    pci_ids: tuple[int, ...] = ()
    mig_profiles: Mapping[str, mig.Profile] = field(default_factory=dict, compare=False)

    @property
    def usable_mib(self) -> int:
        return self.memory_mib - _DRIVER_MIB

    @property
    def catalogued(self) -> bool:
        return self.family is not None


# fmt: off
CATALOGUE: Mapping[str, Gpu] = {gpu.name: gpu for gpu in (
    Gpu("P4", 7680, "pascal", "Tesla-P4", (0x1BB3,)),
    Gpu("P100", 16280, "pascal", "Tesla-P100-PCIE-16GB", (0x15F8, 0x15F9)),
    Gpu("V100-16GB", 16160, "volta", "Tesla-V100-SXM2-16GB", (0x1DB1, 0x1DB4)),
    Gpu("V100-32GB", 32510, "volta", "Tesla-V100-SXM2-32GB", (0x1DB5, 0x1DB6)),
    Gpu("T4", 15109, "turing", "Tesla-T4", (0x1EB8,)),
    Gpu("RTX-2080-Ti", 11264, "turing", "NVIDIA-GeForce-RTX-2080-Ti", (0x1E04, 0x1E07)),
    Gpu("A10", 23028, "ampere", "NVIDIA-A10", (0x2236,)),
    Gpu("A30", 24576, "ampere", "NVIDIA-A30", (0x20B7,), mig.A30),
    Gpu("A100-40GB", 40537, "ampere", "NVIDIA-A100-SXM4-40GB", (0x20B0, 0x20F1, 0x20B1),
        mig.A100_40GB),
    Gpu("A100-80GB", 81920, "ampere", "NVIDIA-A100-SXM4-80GB", (0x20B2, 0x20B5), mig.A100_80GB),
    Gpu("L4", 23034, "ada-lovelace", "NVIDIA-L4", (0x27B8,)),
    Gpu("L40S", 46068, "ada-lovelace", "NVIDIA-L40S", (0x26B9,)),
    Gpu("RTX-4090", 24564, "ada-lovelace", "NVIDIA-GeForce-RTX-4090", (0x2684, 0x2685)),
    Gpu("H100-80GB", 81559, "hopper", "NVIDIA-H100-80GB-HBM3", (0x2330, 0x2331), mig.A100_80GB),
    Gpu("H100-NVL", 95830, "hopper", "NVIDIA-H100-NVL", (0x2321,), mig.H100_NVL),
    Gpu("H200", 143771, "hopper", "NVIDIA-H200", (0x2335, 0x233B), mig.H200),
    Gpu("B200", 183359, "blackwell", "NVIDIA-B200", (0x2901,), mig.B200),
    Gpu("RTX-PRO-6000", 97887, "blackwell", "NVIDIA-RTX-PRO-6000-Blackwell-Server-Edition",
        (0x2BB5, 0x2BB1, 0x2BB4), mig.RTX_PRO_6000),
)}
# fmt: on

_NOISE = re.compile(
    r"nvidia|tesla|geforce|sxm\d?|pcie|hbm\d|mega|blackwell|server|edition|gb|[^a-z0-9]"
)
_SYNONYMS = {
    "nvidia-tesla-a100": "A100-40GB",
    "nvidia-tesla-v100": "V100-16GB",
}


def _essence(name: str) -> str:
    return _NOISE.sub("", name.lower())


_BY_ESSENCE = {_essence(name): name for name in CATALOGUE} | {
    "p10016": "P100",
    "t416": "T4",
    "2080ti": "RTX-2080-Ti",
    "4090": "RTX-4090",
    "l424": "L4",
    "h100": "H100-80GB",
    "h200141": "H200",
    "h200nvl": "H200",
}
_BY_SIZE = {"a100": ("A100-40GB", "A100-80GB"), "v100": ("V100-16GB", "V100-32GB")}


class CustomGpu(Model):
    """A GPU outside the catalogue."""

    name: Text
    """What the card is called."""
    memory: Memory
    """The memory that `nvidia-smi` reports for one card."""


def _read(value: object) -> object:
    if isinstance(value, Mapping | CustomGpu):
        custom = CustomGpu.model_validate(value)
        if units.mebibytes(custom.memory) < 1024:
            raise refuse(f"{custom.memory} is too little for a GPU", "write a size such as 48Gi")
        return custom
    if isinstance(value, bool) or not isinstance(value, str | int):
        raise refuse(f"{shown(value)} is not a GPU", "write a name such as T4")
    return str(value)


GpuName: TypeAlias = Annotated[str | CustomGpu, BeforeValidator(_read)]


def candidates(name: str | CustomGpu) -> tuple[Gpu, ...]:
    """The GPUs that a name can mean: two for a plain `A100`, none for an unknown one."""
    if isinstance(name, CustomGpu):
        return (Gpu(name.name, units.mebibytes(name.memory)),)
    essence = _essence(name)
    known = _SYNONYMS.get(name.lower()) or _BY_ESSENCE.get(essence)
    return tuple(CATALOGUE[each] for each in ((known,) if known else _BY_SIZE.get(essence, ())))


def find(name: str | CustomGpu | None) -> Gpu | None:
    """The one GPU that a name means, if it is clear."""
    found = candidates(name) if name else ()
    return found[0] if len(found) == 1 else None


def how_to_name(name: str) -> str:
    """The fix for a name that `find` cannot place."""
    if found := candidates(name):
        return f"write {listed(gpu.name for gpu in found)}"
    close = nearest(name, CATALOGUE)
    return (
        f"write {close or listed(CATALOGUE)}; "
        "or describe another card, as in {name: L20, memory: 46068Mi}"
    )
