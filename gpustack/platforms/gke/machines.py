"""Compute Engine's accelerators, and the machine types that carry them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from ...core import gpus
from ...core.gpus import Gpu
from .spec import GkePoolSpec

ACCELERATORS: Mapping[str, str] = {
    "T4": "nvidia-tesla-t4",
    "P4": "nvidia-tesla-p4",
    "P100": "nvidia-tesla-p100",
    "V100-16GB": "nvidia-tesla-v100",
    "L4": "nvidia-l4",
    "A100-40GB": "nvidia-tesla-a100",
    "A100-80GB": "nvidia-a100-80gb",
    "H100-80GB": "nvidia-h100-80gb",
    "H200": "nvidia-h200-141gb",
    "B200": "nvidia-b200",
    "RTX-PRO-6000": "nvidia-rtx-pro-6000",
}

N1_VCPUS: Mapping[str, Mapping[int, int]] = {
    "T4": {1: 48, 2: 48, 4: 96},
    "P4": {1: 24, 2: 48, 4: 96},
    "P100": {1: 16, 2: 32, 4: 96},
    "V100-16GB": {1: 12, 2: 24, 4: 48, 8: 96},
}
"""For the cards that attach to N1 machines: the most vCPUs, by the number of cards."""

N1_SIZES: Mapping[str, tuple[int, ...]] = {
    "standard": (1, 2, 4, 8, 16, 32, 64, 96),
    "highmem": (2, 4, 8, 16, 32, 64, 96),
    "highcpu": (2, 4, 8, 16, 32, 64, 96),
}

PARTITIONS: Mapping[str, tuple[str, ...]] = {
    "A100-40GB": ("1g.5gb", "2g.10gb", "3g.20gb", "7g.40gb"),
    "A100-80GB": ("1g.10gb", "2g.20gb", "3g.40gb", "7g.80gb"),
    "H100-80GB": ("1g.10gb", "1g.20gb", "2g.20gb", "3g.40gb", "7g.80gb"),
    "H200": ("1g.18gb", "1g.35gb", "2g.35gb", "3g.71gb", "7g.141gb"),
    "B200": ("1g.23gb", "1g.45gb", "2g.45gb", "3g.90gb", "7g.180gb"),
    "RTX-PRO-6000": ("1g.24gb", "2g.48gb", "4g.96gb"),
}
"""The MIG profiles that both GKE's device plugin and its autoscaler accept."""

PERSISTENT_DISKS = ("pd-balanced", "pd-ssd", "pd-standard")
_FAST = PERSISTENT_DISKS[:2]
_HYPERDISK = ("hyperdisk-balanced",)
DISKS = PERSISTENT_DISKS + _HYPERDISK

CARDLESS_SERIES = re.compile(
    r"(e2|f1|g1|n2d?|n4[ad]?|c2d?|c3d?|c4[ad]?|t2[ad]|m[1-4]|h3|h4d|x4|z3)-.*|n1-(mega|ultra)mem-.*"
)
FRACTIONAL = ("g4-standard-6", "g4-standard-12", "g4-standard-24")
ONLY_SPARE_CAPACITY = ("a3-highgpu-1g", "a3-highgpu-2g", "a3-highgpu-4g")


@dataclass(frozen=True)
class Family:
    """Machine types that come with their cards."""

    gpu: str
    cards: Mapping[str, int]
    """By what follows the family's prefix."""
    disks: tuple[str, ...]
    accelerator: str | None = None


def _counted(*counts: int) -> dict[str, int]:
    return {f"{count}g": count for count in counts}


FAMILIES: Mapping[str, Family] = {
    "g2-standard": Family(
        "L4", {"4": 1, "8": 1, "12": 1, "16": 1, "24": 2, "32": 1, "48": 4, "96": 8}, _FAST
    ),
    "a2-highgpu": Family("A100-40GB", _counted(1, 2, 4, 8), PERSISTENT_DISKS),
    "a2-megagpu": Family("A100-40GB", _counted(16), PERSISTENT_DISKS),
    "a2-ultragpu": Family("A100-80GB", _counted(1, 2, 4, 8), PERSISTENT_DISKS),
    "a3-highgpu": Family("H100-80GB", _counted(1, 2, 4, 8), _FAST + _HYPERDISK),
    "a3-edgegpu": Family("H100-80GB", _counted(8), _FAST + _HYPERDISK),
    "a3-megagpu": Family("H100-80GB", _counted(8), _FAST + _HYPERDISK, "nvidia-h100-mega-80gb"),
    "a3-ultragpu": Family("H200", _counted(8), _HYPERDISK),
    "a4-highgpu": Family("B200", _counted(8), _HYPERDISK),
    "g4-standard": Family("RTX-PRO-6000", {"48": 1, "96": 2, "192": 4, "384": 8}, _HYPERDISK),
}


@dataclass(frozen=True)
class Hardware:
    gpu: Gpu
    count: int
    accelerator: str
    disks: tuple[str, ...] = ()
    """The boot disks that work, the default first. Empty when that is not known."""


def family_of(machine_type: str) -> Family | None:
    return FAMILIES.get(machine_type.rpartition("-")[0])


def built_in(machine_type: str) -> Hardware | None:
    """The cards that a machine type of the catalogue comes with."""
    family = family_of(machine_type)
    if not family or not (count := family.cards.get(machine_type.rpartition("-")[2])):
        return None
    accelerator = family.accelerator or ACCELERATORS[family.gpu]
    return Hardware(gpus.CATALOGUE[family.gpu], count, accelerator, family.disks)


def n1_vcpus(machine_type: str) -> int | None:
    """None for a machine type outside the N1 series."""
    pattern = r"n1-(?:standard|highmem|highcpu)-(\d{1,4})|(?:n1-)?custom-(\d{1,4})-\d+(?:-ext)?"
    match = re.fullmatch(pattern, machine_type)
    return int(match[1] or match[2]) if match else None


def named_gpu(pool: GkePoolSpec) -> Gpu | None:
    """Google has one V100, so there that name alone is clear."""
    found = gpus.candidates(pool.gpu) if pool.gpu else ()
    if len(found) > 1:
        found = tuple(gpu for gpu in found if gpu.name in ACCELERATORS)
    return found[0] if len(found) == 1 else None


def hardware_of(pool: GkePoolSpec) -> Hardware | None:
    if fixed := built_in(pool.machine_type):
        return fixed
    if not (gpu := named_gpu(pool)):
        return None
    disks = PERSISTENT_DISKS if n1_vcpus(pool.machine_type) else ()
    return Hardware(gpu, pool.gpus_per_node or 1, ACCELERATORS.get(gpu.name, gpu.name), disks)
