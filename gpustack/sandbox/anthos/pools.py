"""A node pool, however it was asked for, and what Anthos demands of one."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..machines import Taint
from ..server import Refusal

Json = dict[str, Any]

_NAME = re.compile(r"[a-z]([-a-z0-9]{0,38}[a-z0-9])?")
_WORD = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_KEY = re.compile(rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_WORD}", re.ASCII)
_VALUE = re.compile(f"({_WORD})?", re.ASCII)
_RESERVED = re.compile(r"(.*\.)?(kubernetes\.io|k8s\.io|googleapis\.com)/.*")
_IMAGES = ("ubuntu_cgv2", "cos_cgv2")
_OLD_IMAGES = ("ubuntu", "ubuntu_containerd", "cos")
_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


@dataclasses.dataclass(frozen=True)
class NodePool:
    """There is no field for a GPU."""

    name: str
    cpus: int = 4
    memory_mb: int = 8192
    replicas: int = 1
    image: str = "ubuntu_cgv2"
    disk_gb: int = 40
    labels: Mapping[str, str] = dataclasses.field(default_factory=dict)
    taints: tuple[Taint, ...] = ()
    autoscaling: tuple[int, int] | None = None
    host_groups: tuple[str, ...] = ()
    other: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """Settings that do nothing here, except that an edit to one recreates the VMs."""

    @property
    def size(self) -> int:
        """An autoscaled pool is at its maximum."""
        return self.autoscaling[1] if self.autoscaling else self.replicas

    @property
    def template(self) -> "NodePool":
        """All that its VMs are made from."""
        return dataclasses.replace(self, replicas=0, autoscaling=None)

    def check(self, version: str) -> None:
        """Refuse what a cluster of that Kubernetes minor would."""
        if faults := "; ".join(self._faults(int(version.split(".")[1]))):
            raise Refusal(400, f"node pool {self.name!r} is invalid: {faults}")

    def _faults(self, minor: int) -> Iterator[str]:
        if not _NAME.fullmatch(self.name):
            yield "its name must be 1 to 40 of a-z, 0-9 and -, with a letter first and no - last"
        least = {"cpus": (self.cpus, 2), "memory in MB": (self.memory_mb, 4096)}
        least |= {"boot disk size in GB": (self.disk_gb, 40), "replicas": (self.replicas, 0)}
        for what, (size, bound) in least.items():
            if size < bound:
                yield f"{what} must be at least {bound}, not {size}"
        if self.memory_mb % 4:
            yield f"memory in MB must be a multiple of 4, not {self.memory_mb}"
        if self.image not in (images := _IMAGES if minor >= 35 else _IMAGES + _OLD_IMAGES):
            yield f"the image type must be one of {', '.join(images)}, not {self.image!r}"
        if self.autoscaling and not 1 <= self.autoscaling[0] <= self.autoscaling[1]:
            yield "autoscaling needs 1 <= minReplicas <= maxReplicas"
        if len(self.host_groups) > 1:
            yield "it may have one host group at most"
        for key, value in (*self.labels.items(), *((t.key, t.value) for t in self.taints)):
            if not (_KEY.fullmatch(key) and _VALUE.fullmatch(value)):
                yield f"{key}={value} is not a valid label or taint"
        yield from (f"label {key} is reserved" for key in self.labels if _RESERVED.fullmatch(key))
        for taint in self.taints:
            if taint.effect not in _EFFECTS:
                yield f"taint {taint.key} has the unknown effect {taint.effect!r}"


def conform(value: Any, shape: Any, path: str) -> None:
    """Refuse unknown keys and wrong types. In `shape`, the key `str` stands for any key."""
    kind: Any = shape if isinstance(shape, type) else type(shape)
    if type(value) is not kind:
        raise Refusal(400, f"{path}: expected {kind.__name__}, not {value!r}")
    if isinstance(shape, list):
        for index, item in enumerate(value):
            conform(item, shape[0], f"{path}[{index}]")
    elif isinstance(shape, dict):
        for key, item in value.items():
            if not (inner := shape.get(key, shape.get(str))):
                raise Refusal(400, f"{path}: unknown field {key!r}")
            if item is not None:
                conform(item, inner, f"{path}.{key}")


def pruned(value: Any) -> Any:
    """Without the keys that say nothing. A label may be empty."""
    if isinstance(value, list):
        return [pruned(item) for item in value]
    if not isinstance(value, dict):
        return value
    items = {key: item if key == "labels" else pruned(item) for key, item in value.items()}
    return {k: v for k, v in items.items() if v is not False and v not in (None, "", [], {})}
