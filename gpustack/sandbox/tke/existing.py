"""Makes what a description says is there before any deployment."""

from collections.abc import Mapping

from ..cards import card_for
from ..errors import SandboxError
from . import addons, clusters, hardware, pools, qgpu
from .errors import TkeError
from .state import Cloud, Cluster, Json


def stock(cloud: Cloud, pool: Json) -> None:
    """Sell an instance type that the sandbox does not know, with the cards the pool describes."""
    if (name := pool.get("machineType")) and (gpu := pool.get("gpu")):
        cards = (card_for(gpu),) * pool.get("gpusPerNode", 1)
        size = hardware.sized(name, cards) or hardware.InstanceType(64, 512, cards)
        cloud.extra_types.setdefault(name, size)


def uses_qgpu(pool: Json) -> bool:
    """Whether a pool's description asks for qGPU."""
    sharing = pool.get("sharing")
    return bool((sharing.get("mode") if isinstance(sharing, Mapping) else sharing) == "qgpu")


def add_cluster(cloud: Cloud, spec: Json, version: str) -> Cluster:
    """A running cluster with the described endpoint on, and qGPU if a pool needs it."""
    described = spec["cluster"]
    region = {"Region": described["location"]}
    request = {
        "ClusterType": "MANAGED_CLUSTER",
        "ClusterCIDRSettings": {"ClusterCIDR": described.get("podRange") or "172.16.0.0/16"},
        "ClusterBasicSettings": {
            "ClusterName": described["name"],
            "ClusterVersion": f"{version}.0",
            "VpcId": described.get("network") or "vpc-existing",
        },
        "ClusterAdvancedSettings": {
            "ContainerRuntime": "containerd",
            "QGPUShareEnable": any(map(uses_qgpu, (spec.get("pools") or {}).values())),
        },
    }
    cluster = cloud.clusters.pop(clusters.create(cloud, request | region)["ClusterId"])
    if described["name"].startswith("cls-"):
        cluster.body["ClusterId"] = described["name"]
    cloud.clusters[cluster.body["ClusterId"]] = cluster
    cluster.endpoints[described.get("endpoint") != "private"] = "Created"
    cloud.finish()
    return cluster


def add_addon(cloud: Cloud, cluster: Cluster) -> None:
    """The qGPU add-on, with its defaults."""
    addons.install(cloud, _address(cluster) | {"AddonName": "qgpu"})
    cloud.finish()


def add_pool(cloud: Cloud, cluster: Cluster, name: str, pool: Json, labels: dict[str, str]) -> str:
    """A pool with all its nodes ready. Returns its id."""
    nodes = pool.get("nodes", 1)
    count = nodes["max"] if isinstance(nodes, Mapping) else nodes
    machine_type = pool.get("machineType", "")
    if uses_qgpu(pool):
        labels = {qgpu.ENABLE_LABEL: "enable", **labels}
    request = {
        "Name": name,
        "Type": "Native",
        "Labels": [{"Name": key, "Value": value} for key, value in labels.items()],
        "Taints": [
            {"Effect": "NoSchedule"} | {key.capitalize(): value for key, value in taint.items()}
            for taint in pool.get("taints", [])
        ],
        "Native": {
            "Scaling": {"MinReplicas": 0, "MaxReplicas": count},
            "Replicas": count,
            "SubnetIds": ["subnet-existing"],
            "SecurityGroupIds": ["sg-existing"],
            "InstanceTypes": [machine_type],
            "InstanceChargeType": "POSTPAID_BY_HOUR",
            "SystemDisk": {"DiskType": "CLOUD_PREMIUM", "DiskSize": 100},
            "QGPUEnable": uses_qgpu(pool),
        },
    }
    try:
        key: str = pools.create(cloud, _address(cluster) | request)["NodePoolId"]
    except TkeError as error:
        raise SandboxError(f"the sandbox's TKE cannot have pool {name}: {error}") from None
    cloud.finish()
    pools.reconcile(cloud)
    cloud.finish()
    return key


def _address(cluster: Cluster) -> Json:
    return {"ClusterId": cluster.body["ClusterId"], "Region": cluster.region}
