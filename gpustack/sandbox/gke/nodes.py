"""The nodes that GKE makes of a pool, and its device plugin on them."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from ..kubelet import Kubelet
from ..machines import GOOGLE_DRIVER_FOLDER, DevicePlugin, Driver, Machine, Taint
from .clusters import Cluster
from .hardware import SHARED_CORE, Hardware, partitions
from .messages import Json
from .rules import minor, region_of

OPT_OUT = "gke-no-default-nvidia-gpu-device-plugin"
_EFFECTS: dict[str, Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]] = {
    "NO_SCHEDULE": "NoSchedule",
    "PREFER_NO_SCHEDULE": "PreferNoSchedule",
    "NO_EXECUTE": "NoExecute",
}
# What GKE keeps for the system: a share of each successive slice of cores, or of GiB.
_RESERVED_CPU = ((1, 0.06), (1, 0.01), (2, 0.005), (float("inf"), 0.0025))
_RESERVED_MEMORY = ((4, 0.25), (4, 0.2), (8, 0.1), (112, 0.06), (float("inf"), 0.02))
_SHARED_CORE_RESERVED_CPU = 1.06
_EVICTION_MIB = 100
_FIRST_WITH_CONTAINERD_2 = 33


@dataclasses.dataclass(frozen=True)
class Gpus:
    """What GKE's device plugin makes of a node's cards."""

    #: Cards, or MIG partitions.
    devices: int
    strategy: str | None
    clients: int

    def plugin(self) -> DevicePlugin:
        return DevicePlugin({"nvidia.com/gpu": self.devices * self.clients}, self._refuse)

    def _refuse(self, resource: str, count: int) -> str | None:
        if count > 1 and self.strategy == "TIME_SHARING":
            return (
                "invalid request for sharing GPU (time-sharing), "
                f"at most 1 {resource} can be requested on GPU nodes"
            )
        if count > 1 and self.strategy == "MPS" and self.devices > 1:
            return (
                "invalid request for sharing GPU (MPS), "
                f"at most 1 {resource} can be requested on multi-GPU nodes"
            )
        return None


@dataclasses.dataclass(frozen=True)
class Node:
    machine: Machine
    #: None where GKE's device plugin does not run.
    gpus: Gpus | None


class Nodes:
    """Keeps the control plane's nodes in step with the pools."""

    def __init__(self, kubelet: Kubelet) -> None:
        self._kubelet = kubelet
        self._joined: dict[str, Node] = {}

    def settle(self, nodes: Iterable[Node]) -> None:
        wanted = {node.machine.name: node for node in nodes}
        for name, node in wanted.items():
            before = self._joined.get(name)
            plugin = node.gpus.plugin() if node.gpus else None
            if before is None:
                self._kubelet.join(node.machine, plugin)
            elif before != node:
                self._kubelet.update(node.machine)
                if before.gpus != node.gpus:
                    self._kubelet.advertise(name, plugin)
            self._joined[name] = node
        for name in self._joined.keys() - wanted.keys():
            self._kubelet.leave(name)
            del self._joined[name]


def nodes_of(cluster: Cluster, hardware: Hardware) -> Iterator[Node]:
    for name, pool in cluster.pools.items():
        template, gpus = _machine(pool.body, hardware), _gpus(pool.body["config"])
        for zone, size in pool.sizes.items():
            labels = {
                **template.labels,
                "topology.kubernetes.io/region": region_of(zone),
                "topology.kubernetes.io/zone": zone,
            }
            for index in range(size):
                host = f"{cluster.group_name(name, zone)}-{index:04d}"
                id = f"gce://{cluster.project}/{zone}/{host}"
                machine = dataclasses.replace(template, name=host, labels=labels, provider_id=id)
                yield Node(machine, gpus)


def _machine(pool: Json, hardware: Hardware) -> Machine:
    config = pool["config"]
    kind = hardware.machine(config["machineType"])
    assert kind is not None, "the API refuses unknown machine types"
    reserved_cpu = _reserved(kind.cpus, _RESERVED_CPU)
    if config["machineType"] in SHARED_CORE:
        reserved_cpu = _SHARED_CORE_RESERVED_CPU
    memory_gib = kind.memory_gib - _reserved(kind.memory_gib, _RESERVED_MEMORY)
    return Machine(
        name=pool["name"],
        cpu=f"{round((kind.cpus - reserved_cpu) * 1000)}m",
        memory=f"{int(memory_gib * 1024) - _EVICTION_MIB}Mi",
        labels=_labels(pool),
        taints=tuple(
            Taint(taint["key"], taint.get("value", ""), _EFFECTS[taint["effect"]])
            for taint in config.get("taints", [])
        ),
        cards=tuple(
            hardware.cards[accelerator["acceleratorType"]]
            for accelerator in config.get("accelerators", [])
            for _ in range(int(accelerator["acceleratorCount"]))
        ),
        max_pods=int(pool["maxPodsConstraint"]["maxPodsPerNode"]),
        ephemeral_storage=f"{_ephemeral_gib(config)}Gi",
        os=config["imageType"].partition("_")[0].lower(),
        # GKE's driver comes and goes with its device plugin.
        driver=Driver(folder=GOOGLE_DRIVER_FOLDER) if _gpus(config) else None,
        secure_boot=bool(config.get("shieldedInstanceConfig", {}).get("enableSecureBoot")),
        containerd=2 if minor(pool["version"]) >= _FIRST_WITH_CONTAINERD_2 else 1,
        # Unasked, a cluster made at 1.26 or later gets v2.
        cgroup=1 if config.get("linuxNodeConfig", {}).get("cgroupMode") == "CGROUP_MODE_V1" else 2,
    )


def _reserved(amount: float, slices: Sequence[tuple[float, float]]) -> float:
    total = 0.0
    for size, share in slices:
        total += min(amount, size) * share
        amount = max(amount - size, 0)
    return total


def _ephemeral_gib(config: Json) -> int:
    if ssds := config.get("ephemeralStorageLocalSsdConfig", {}).get("localSsdCount"):
        return int(375 * ssds * 0.9 - min(25 + 25 * ssds, 100))
    disk = config["diskSizeGb"]
    return int(disk * 0.9 - min(disk * 0.5, disk * 0.35 + 6, 100))


def _labels(pool: Json) -> dict[str, str]:
    config = pool["config"]
    [accelerator] = config.get("accelerators", [{}])
    sharing = accelerator.get("gpuSharingConfig", {})
    driver = accelerator.get("gpuDriverInstallationConfig", {}).get("gpuDriverVersion", "")
    managed = {
        "machine-family": config["machineType"].partition("-")[0].replace("custom", "n1"),
        "gke-nodepool": pool["name"],
        "gke-boot-disk": config["diskType"],
        "gke-container-runtime": "containerd",
        "gke-os-distribution": config["imageType"].partition("_")[0].lower(),
        "gke-spot": config.get("spot") and "true",
        "gke-preemptible": config.get("preemptible") and "true",
        "gke-flex-start": config.get("flexStart") and "true",
        "gke-accelerator": accelerator.get("acceleratorType"),
        "gke-gpu-partition-size": accelerator.get("gpuPartitionSize"),
        "gke-gpu-sharing-strategy": sharing.get("gpuSharingStrategy", "").lower().replace("_", "-"),
        "gke-max-shared-clients-per-gpu": sharing.get("maxSharedClientsPerGpu"),
        "gke-gpu-driver-version": driver != "INSTALLATION_DISABLED" and driver.lower(),
    }
    return {
        **config.get("labels", {}),
        **{f"cloud.google.com/{key}": value for key, value in managed.items() if value},
        "node.kubernetes.io/instance-type": config["machineType"],
    }


def _gpus(config: Json) -> Gpus | None:
    if "accelerators" not in config or config.get("labels", {}).get(OPT_OUT) == "true":
        return None
    [accelerator] = config["accelerators"]
    if accelerator["gpuDriverInstallationConfig"]["gpuDriverVersion"] == "INSTALLATION_DISABLED":
        return None
    sharing = accelerator.get("gpuSharingConfig", {})
    each = partitions(accelerator["acceleratorType"], accelerator.get("gpuPartitionSize"))
    return Gpus(
        int(accelerator["acceleratorCount"]) * each,
        sharing.get("gpuSharingStrategy"),
        int(sharing.get("maxSharedClientsPerGpu", 1)),
    )
