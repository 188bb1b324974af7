"""Compute Engine's machines and GPUs.

The planner has tables of its own. These are kept apart so that a rehearsal checks a plan against
something that was not derived from it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..machines import Card

ANY_PD = ("pd-balanced", "pd-ssd", "pd-standard")
FAST_PD = ("pd-balanced", "pd-ssd")
HYPERDISK = ("hyperdisk-balanced",)


@dataclass(frozen=True)
class MachineType:
    cpus: int
    memory_gib: float
    #: The GPU counts it can have, by accelerator type. None if that is not known.
    accelerators: Mapping[str, tuple[int, ...]] | None = field(default_factory=dict)
    #: Whether its GPUs are part of the machine, so that a request may leave them out.
    built_in: bool = False
    #: Boot disk types, the default first.
    disks: tuple[str, ...] = ANY_PD + HYPERDISK
    #: Local SSDs that GKE attaches, and adds to the pool, whether asked or not.
    local_ssds: int = 0
    #: False for a machine that is only to be had as spot or flex-start.
    on_demand: bool = True


def _fixed(
    accelerator: str,
    gpus: int,
    cpus: int,
    memory_gib: float,
    disks: tuple[str, ...],
    local_ssds: int = 0,
    on_demand: bool = True,
) -> MachineType:
    return MachineType(cpus, memory_gib, {accelerator: (gpus,)}, True, disks, local_ssds, on_demand)


_G2_GPUS = {4: 1, 8: 1, 12: 1, 16: 1, 24: 2, 32: 1, 48: 4, 96: 8}
_G4_GPUS = {6: 1, 12: 1, 24: 1, 48: 1, 96: 2, 192: 4, 384: 8}
_A3_DISKS = FAST_PD + HYPERDISK
_GPU_MACHINES = {
    **{f"g2-standard-{c}": _fixed("nvidia-l4", n, c, 4 * c, FAST_PD) for c, n in _G2_GPUS.items()},
    **{
        f"g4-standard-{c}": _fixed("nvidia-rtx-pro-6000", n, c, 3.75 * c, HYPERDISK)
        for c, n in _G4_GPUS.items()
    },
    **{
        f"a2-highgpu-{n}g": _fixed("nvidia-tesla-a100", n, 12 * n, 85 * n, ANY_PD)
        for n in (1, 2, 4, 8)
    },
    **{
        f"a2-ultragpu-{n}g": _fixed("nvidia-a100-80gb", n, 12 * n, 170 * n, ANY_PD, n)
        for n in (1, 2, 4, 8)
    },
    **{
        f"a3-highgpu-{n}g": _fixed("nvidia-h100-80gb", n, 26 * n, 234 * n, _A3_DISKS, 2 * n, n == 8)
        for n in (1, 2, 4, 8)
    },
    "a2-megagpu-16g": _fixed("nvidia-tesla-a100", 16, 96, 1360, ANY_PD),
    "a3-edgegpu-8g": _fixed("nvidia-h100-80gb", 8, 208, 1872, _A3_DISKS, 16),
    "a3-megagpu-8g": _fixed("nvidia-h100-mega-80gb", 8, 208, 1872, _A3_DISKS, 16),
    "a3-ultragpu-8g": _fixed("nvidia-h200-141gb", 8, 224, 2952, HYPERDISK, 32),
    "a4-highgpu-8g": _fixed("nvidia-b200", 8, 224, 3968, HYPERDISK, 32),
}
SHARED_CORE = {"e2-micro": 1, "e2-small": 2, "e2-medium": 4}

# The most vCPUs that an N1 machine may have, by the number of GPUs attached.
_N1_CPUS = {
    "nvidia-tesla-t4": {1: 48, 2: 48, 4: 96},
    "nvidia-tesla-p4": {1: 24, 2: 48, 4: 96},
    "nvidia-tesla-p100": {1: 16, 2: 32, 4: 96},
    "nvidia-tesla-v100": {1: 12, 2: 24, 4: 48, 8: 96},
}
_N1_SIZES = (1, 2, 4, 8, 16, 32, 64, 96)
_N1_GIB_PER_CPU = {"standard": 3.75, "highmem": 6.5, "highcpu": 0.9}
_GIB_PER_CPU = {"standard": 4, "highmem": 8, "highcpu": 1}
_CPU_FAMILY = "e2|n2|n2d|n4|c2|c2d|c3|c3d|c4|t2d"

CARDS = {
    "nvidia-tesla-t4": Card("Tesla T4", 15360),
    "nvidia-tesla-p4": Card("Tesla P4", 7680),
    "nvidia-tesla-p100": Card("Tesla P100-PCIE-16GB", 16384),
    "nvidia-tesla-v100": Card("Tesla V100-SXM2-16GB", 16384),
    "nvidia-l4": Card("NVIDIA L4", 23034),
    "nvidia-tesla-a100": Card("NVIDIA A100-SXM4-40GB", 40960),
    "nvidia-a100-80gb": Card("NVIDIA A100-SXM4-80GB", 81920),
    "nvidia-h100-80gb": Card("NVIDIA H100 80GB HBM3", 81559),
    "nvidia-h100-mega-80gb": Card("NVIDIA H100 80GB HBM3", 81559),
    "nvidia-h200-141gb": Card("NVIDIA H200", 143771),
    "nvidia-b200": Card("NVIDIA B200", 183359),
    "nvidia-rtx-pro-6000": Card("NVIDIA RTX PRO 6000 Blackwell Server Edition", 97887),
}

_H100 = {"1g.10gb": 7, "1g.20gb": 4, "2g.20gb": 3, "3g.40gb": 2, "7g.80gb": 1}
_PARTITIONS = {
    "nvidia-tesla-a100": {"1g.5gb": 7, "2g.10gb": 3, "3g.20gb": 2, "7g.40gb": 1},
    "nvidia-a100-80gb": {"1g.10gb": 7, "2g.20gb": 3, "3g.40gb": 2, "7g.80gb": 1},
    "nvidia-h100-80gb": _H100,
    "nvidia-h100-mega-80gb": _H100,
    "nvidia-h200-141gb": {"1g.18gb": 7, "1g.35gb": 4, "2g.35gb": 3, "3g.71gb": 2, "7g.141gb": 1},
    "nvidia-b200": {"1g.23gb": 7, "1g.45gb": 4, "2g.45gb": 3, "3g.90gb": 2, "7g.180gb": 1},
    "nvidia-rtx-pro-6000": {"1g.24gb": 4, "2g.48gb": 2, "4g.96gb": 1},
}


def machine_type(name: str) -> MachineType | None:
    """The machine type called `name`, if these tables have it."""
    if name in _GPU_MACHINES:
        return _GPU_MACHINES[name]
    if name in SHARED_CORE:
        return MachineType(2, SHARED_CORE[name])
    if (m := re.fullmatch(r"n1-(standard|highmem|highcpu)-(\d+)", name)) and int(m[2]) in _N1_SIZES:
        return _n1(int(m[2]), int(m[2]) * _N1_GIB_PER_CPU[m[1]])
    if m := re.fullmatch(r"(?:n1-)?custom-(\d+)-(\d+)(?:-ext)?", name):
        return _n1(int(m[1]), int(m[2]) / 1024)
    if (m := re.fullmatch(r"g2-custom-(\d+)-(\d+)", name)) and int(m[1]) in _G2_GPUS:
        return _fixed("nvidia-l4", _G2_GPUS[int(m[1])], int(m[1]), int(m[2]) / 1024, FAST_PD)
    if m := re.fullmatch(rf"(?:{_CPU_FAMILY})-(standard|highmem|highcpu)-(\d+)", name):
        return MachineType(int(m[2]), int(m[2]) * _GIB_PER_CPU[m[1]])
    if m := re.fullmatch(rf"(?:{_CPU_FAMILY})-custom-(\d+)-(\d+)(?:-ext)?", name):
        return MachineType(int(m[1]), int(m[2]) / 1024)
    return None


def _n1(cpus: int, memory_gib: float) -> MachineType:
    counts = {
        accelerator: tuple(gpus for gpus, most in limits.items() if cpus <= most)
        for accelerator, limits in _N1_CPUS.items()
    }
    return MachineType(cpus, memory_gib, counts, disks=ANY_PD)


def partitions(accelerator: str, size: str | None) -> int:
    """How many devices one GPU becomes. 0 if GKE has no such partition size for it."""
    if not size:
        return 1
    if accelerator in CARDS:
        return _PARTITIONS.get(accelerator, {}).get(size, 0)
    # A GPU newer than the tables is taken to have the usual seven slices.
    slices = re.fullmatch(r"([1-7])g\.\d+gb", size)
    return 7 // int(slices[1]) if slices else 0


@dataclass
class Hardware:
    """What can be ordered: the tables, and whatever a spec says exists beyond them."""

    machines: dict[str, MachineType] = field(default_factory=dict)
    cards: dict[str, Card] = field(default_factory=lambda: dict(CARDS))

    def machine(self, name: str) -> MachineType | None:
        return machine_type(name) or self.machines.get(name)
