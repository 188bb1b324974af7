"""What GKE refuses. Each rule looks at a cluster or pool with the server's defaults filled in."""

import re
from collections.abc import Iterator

from .hardware import CARDS, Hardware, MachineType, partitions
from .messages import Json, Refusal

GPU_TAINT = {"key": "nvidia.com/gpu", "value": "present", "effect": "NO_SCHEDULE"}

_NAME = r"[a-z](?:[-a-z0-9]{0,38}[a-z0-9])?"
_LABEL_PART = r"[A-Za-z0-9](?:[-\w.]{0,61}[A-Za-z0-9])?"
_LABEL_KEY = re.compile(rf"(?:[a-z0-9](?:[-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_LABEL_PART}", re.ASCII)
_LABEL_VALUE = re.compile(rf"(?:{_LABEL_PART})?", re.ASCII)
_RESERVED_LABEL = re.compile(
    r"(?:[^/]+\.)?(?:kubernetes|k8s)\.io/.*"
    r"|cloud\.google\.com/(?:machine-family|gke-(?:nodepool|accelerator|gpu-partition-size"
    r"|gpu-sharing-strategy|max-shared-clients-per-gpu|gpu-driver-version|spot|preemptible"
    r"|flex-start|os-distribution|container-runtime|boot-disk))"
)
_IMAGES = ("COS_CONTAINERD", "UBUNTU_CONTAINERD")
_RESERVATION_KEY = "compute.googleapis.com/reservation-name"


def region_of(location: str) -> str:
    return "-".join(location.split("-")[:2])


def check_cluster(cluster: Json) -> None:
    _refuse(_cluster(cluster))


def check_pool(pool: Json, cluster: Json, hardware: Hardware) -> None:
    config = pool["config"]
    machine = hardware.machine(config["machineType"])
    if machine is None:
        raise Refusal(f'Invalid machine type "{config["machineType"]}".')
    _refuse(_name("node_pool.name", pool.get("name", "")))
    _refuse(_zones(pool["locations"], cluster["location"]))
    _refuse(_machine(config, machine))
    _refuse(_accelerators(config, machine, hardware))
    _refuse(_labels_and_taints(config))
    _refuse(_resource_labels(config.get("resourceLabels", {})))
    _refuse(_provisioning(pool))
    _refuse(_size(pool))
    _refuse(_fits_cluster(pool, cluster))


def _refuse(reasons: Iterator[str]) -> None:
    for reason in reasons:
        raise Refusal(reason)


def _cluster(cluster: Json) -> Iterator[str]:
    yield from _name("cluster.name", cluster.get("name", ""))
    yield from _zones(cluster["locations"], cluster["location"])
    yield from _resource_labels(cluster.get("resourceLabels", {}))
    group = cluster.get("authenticatorGroupsConfig", {}).get("securityGroup")
    if group and not group.startswith("gke-security-groups@"):
        yield f'The security group "{group}" must be named gke-security-groups@DOMAIN.'
    identities = cluster.get("workloadIdentityConfig", {}).get("workloadPool")
    if identities and not identities.endswith(".svc.id.goog"):
        yield f'The workload pool "{identities}" must be PROJECT.svc.id.goog.'


def _name(field: str, name: str) -> Iterator[str]:
    if not re.fullmatch(_NAME, name):
        yield f'Invalid value for field "{field}": "{name}". Must be a match of regex {_NAME!r}.'


def _zones(zones: list[str], location: str) -> Iterator[str]:
    for zone in zones:
        if zone.rpartition("-")[0] != region_of(location):
            yield f'Location "{zone}" is not a zone of the region "{region_of(location)}".'
    if len(set(zones)) < len(zones):
        yield "A location is listed twice."


def _resource_labels(labels: dict[str, str]) -> Iterator[str]:
    for key, value in labels.items():
        if not re.fullmatch(r"[^\W\d_][-\w]{0,62}=[-\w]{0,63}", pair := f"{key}={value}"):
            yield f'Invalid resource label "{pair}": use letters, digits, "_" and "-".'
        elif pair != pair.lower():
            yield f'Invalid resource label "{pair}": use lower case.'


def _machine(config: Json, machine: MachineType) -> Iterator[str]:
    name = config["machineType"]
    if config["diskType"] not in machine.disks:
        yield f"Disk type {config['diskType']} cannot be used with machine type {name}."
    if config["diskSizeGb"] < 10:
        yield "The boot disk must be at least 10 GB."
    if config["imageType"] not in _IMAGES:
        yield f'Unsupported image type "{config["imageType"]}".'
    if not (machine.on_demand or config.get("spot") or config.get("flexStart")):
        yield f"Machine type {name} is only available as Spot or flex-start."
    for block in ("ephemeralStorageLocalSsdConfig", "localNvmeSsdBlockConfig"):
        count = config.get(block, {}).get("localSsdCount")
        if count and machine.local_ssds not in (0, count):
            yield f"Machine type {name} has {machine.local_ssds} local SSDs, not {count}."


def _accelerators(config: Json, machine: MachineType, hardware: Hardware) -> Iterator[str]:
    accelerators = config.get("accelerators", [])
    if len(accelerators) > 1:
        yield "A node pool can have only one accelerator type."
    for accelerator in accelerators:
        kind = accelerator.get("acceleratorType", "")
        count = int(accelerator.get("acceleratorCount", 0))
        if kind not in hardware.cards:
            yield f'Accelerator type "{kind}" does not exist.'
        known = kind in CARDS and machine.accelerators is not None
        if count < 1 or (known and count not in (machine.accelerators or {}).get(kind, ())):
            yield f"Machine type {config['machineType']} cannot have {count} of {kind}."
        if not partitions(kind, size := accelerator.get("gpuPartitionSize")):
            yield f'Invalid GPU partition size "{size}" for {kind}.'
        if (sharing := accelerator.get("gpuSharingConfig")) is not None:
            if sharing.get("gpuSharingStrategy") not in ("TIME_SHARING", "MPS"):
                yield "GPU sharing needs a strategy: TIME_SHARING or MPS."
            if not 2 <= (clients := int(sharing.get("maxSharedClientsPerGpu", 0))) <= 48:
                yield f"max_shared_clients_per_gpu must be between 2 and 48, not {clients}."
        driver = accelerator["gpuDriverInstallationConfig"]["gpuDriverVersion"]
        if driver == "LATEST" and config["imageType"] != "COS_CONTAINERD":
            yield "The GPU driver version LATEST needs Container-Optimized OS."


def _labels_and_taints(config: Json) -> Iterator[str]:
    for key, value in config.get("labels", {}).items():
        if _RESERVED_LABEL.fullmatch(key):
            yield f'Node label "{key}" is reserved for GKE or Kubernetes.'
        if not (_LABEL_KEY.fullmatch(key) and _LABEL_VALUE.fullmatch(value)):
            yield f'Invalid node label "{key}={value}".'
    seen = set()
    for taint in config.get("taints", []):
        key, effect = taint.get("key", ""), taint.get("effect")
        if not (effect and _LABEL_KEY.fullmatch(key)):
            yield f'Taint "{key}" needs a valid key and an effect.'
        if not _LABEL_VALUE.fullmatch(taint.get("value", "")):
            yield f'Invalid value for taint "{key}".'
        if (key, effect) in seen:
            yield f"Found more than one taint with key {key} and effect {effect}."
        seen.add((key, effect))


def _provisioning(pool: Json) -> Iterator[str]:
    config, scaling = pool["config"], pool.get("autoscaling", {})
    affinity = config.get("reservationAffinity", {})
    consumes = affinity.get("consumeReservationType", "NO_RESERVATION")
    reserved = consumes != "NO_RESERVATION"
    spot = config.get("spot") or config.get("preemptible")
    if config.get("spot") and config.get("preemptible"):
        yield "A node pool cannot be both Spot and preemptible."
    if spot and reserved:
        yield "Spot VMs cannot consume reservations."
    named = affinity.get("key") == _RESERVATION_KEY and bool(affinity.get("values"))
    if named != (consumes == "SPECIFIC_RESERVATION"):
        yield f"SPECIFIC_RESERVATION, the key {_RESERVATION_KEY} and values go together."
    if config.get("flexStart"):
        if spot or reserved:
            yield "Flex-start cannot be used with Spot VMs or reservations."
        if not scaling.get("enabled") or pool["management"].get("autoRepair"):
            yield "Flex-start needs autoscaling on and auto-repair off."
    if pool.get("queuedProvisioning", {}).get("enabled"):
        if spot or reserved:
            yield "Queued provisioning cannot be used with Spot VMs or reservations."
        if not scaling.get("enabled") or {"minNodeCount", "totalMinNodeCount"} & scaling.keys():
            yield "Queued provisioning needs autoscaling from 0 nodes."


def _size(pool: Json) -> Iterator[str]:
    if pool.get("initialNodeCount", 0) < 0:
        yield "The node count cannot be negative."
    upgrade = pool["upgradeSettings"]
    at_once = upgrade.get("maxSurge", 0) + upgrade.get("maxUnavailable", 0)
    if upgrade.get("strategy", "SURGE") == "SURGE" and at_once < 1:
        yield "max_surge and max_unavailable cannot both be 0."
    scaling = pool.get("autoscaling", {})
    if not scaling.get("enabled"):
        return
    zonal = scaling.get("minNodeCount", 0), scaling.get("maxNodeCount", 0)
    total = scaling.get("totalMinNodeCount", 0), scaling.get("totalMaxNodeCount", 0)
    if any(zonal) and any(total):
        yield "Autoscaling takes either limits per zone or total limits, not both."
    least, most = total if any(total) else zonal
    if most < 1 or not 0 <= least <= most:
        yield f"Autoscaling from {least} to {most} nodes is not possible."


def _fits_cluster(pool: Json, cluster: Json) -> Iterator[str]:
    metadata = pool["config"].get("workloadMetadataConfig", {}).get("mode")
    identities = cluster.get("workloadIdentityConfig", {}).get("workloadPool")
    if metadata == "GKE_METADATA" and not identities:
        yield "GKE_METADATA needs Workload Identity on the cluster."
    channel = cluster.get("releaseChannel", {}).get("channel")
    if channel and not pool["management"].get("autoUpgrade"):
        yield f"Auto_upgrade must be true when release_channel {channel} is set."
    if minor(pool["version"]) > minor(cluster["currentMasterVersion"]):
        yield f"Node version {pool['version']} is newer than the control plane."


def minor(version: str) -> int:
    """33, for 1.33.5-gke.1000."""
    return int(version.split(".")[1])
