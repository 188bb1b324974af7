"""A cluster and its node pools, and each change that the API can make to them."""

import copy
import zlib
from dataclasses import dataclass

from . import defaults, rules
from .hardware import Hardware
from .messages import Json, Refusal, fields

# The fields of UpdateNodePoolRequest that wrap their value, so that it can be set to nothing.
WRAPPED = {"labels": "labels", "resourceLabels": "labels", "tags": "tags", "taints": "taints"}
_POOL_FIELDS = {"nodeVersion": "version", "nodeNetworkConfig": "networkConfig"}
_ADDRESSING = {"name", "projectId", "zone", "clusterId", "nodePoolId", "etag"}


@dataclass
class Pool:
    #: The NodePool message.
    body: Json
    #: The size of its instance group in each zone.
    sizes: dict[str, int]
    #: Whether GKE itself put the GPU taint on it.
    tainted: bool

    @property
    def autoscaled(self) -> bool:
        return bool(self.body.get("autoscaling", {}).get("enabled"))

    def limits(self) -> tuple[int, int]:
        """The least and the most nodes that the autoscaler may leave in all zones together."""
        scaling, zones = self.body["autoscaling"], len(self.body["locations"])
        return (
            scaling.get("totalMinNodeCount") or scaling.get("minNodeCount", 0) * zones,
            scaling.get("totalMaxNodeCount") or scaling.get("maxNodeCount", 0) * zones,
        )

    def spread(self, total: int) -> None:
        zones = self.body["locations"]
        each, extra = divmod(total, len(zones))
        self.sizes = {zone: each + (index < extra) for index, zone in enumerate(zones)}


class Cluster:
    def __init__(
        self,
        request: Json,
        project: str,
        location: str,
        plane: defaults.ControlPlane,
        hardware: Hardware,
    ) -> None:
        self.project = project
        self.pools: dict[str, Pool] = {}
        self.body = defaults.complete_cluster(request, project, location, plane)
        self._plane = plane
        self._hardware = hardware
        rules.check_cluster(self.body)
        config, count = self.body.pop("nodeConfig", {}), self.body.get("initialNodeCount", 0)
        pools = self.body.pop("nodePools", [])
        if bool(pools) == bool(count):
            raise Refusal("A cluster needs either initial_node_count above 0 or node_pools.")
        default = {"name": "default-pool", "initialNodeCount": count, "config": config}
        for pool in pools or [default]:
            self.add_pool(pool)

    def view(self) -> Json:
        pools = [self.pool_view(name) for name in self.pools]
        # The deprecated nodeConfig shows the first pool there is now, not what was asked for.
        first = {"nodeConfig": pools[0]["config"], "nodePools": pools} if pools else {}
        return self.body | first

    def pool(self, name: str) -> Pool:
        if name not in self.pools:
            raise Refusal.not_found(f'node pool "{name}"')
        return self.pools[name]

    def pool_view(self, name: str) -> Json:
        pool = self.pool(name)
        return pool.body | {
            "instanceGroupUrls": [self.group(name, z)["selfLink"] for z in pool.sizes]
        }

    def group_name(self, pool: str, zone: str) -> str:
        digest = zlib.crc32(f"{self.body['name']}/{pool}/{zone}".encode())
        return f"gke-{self.body['name'][:16]}-{pool[:16]}-{digest:08x}"

    def group(self, pool: str, zone: str) -> Json:
        """Compute's instance group manager for one zone of a pool."""
        name = f"{self.group_name(pool, zone)}-grp"
        base = f"https://www.googleapis.com/compute/v1/projects/{self.project}/zones/{zone}"
        return {
            "name": name,
            "zone": base,
            "selfLink": f"{base}/instanceGroupManagers/{name}",
            "instanceGroup": f"{base}/instanceGroups/{name}",
            "targetSize": self.pools[pool].sizes[zone],
        }

    def add_pool(self, request: Json) -> None:
        name = request.get("name", "")
        if name in self.pools:
            raise Refusal.exists(f'node pool "{name}"')
        tainted = any("accelerators" not in p.body["config"] for p in self.pools.values())
        body = defaults.complete_pool(request, self.body, self._hardware, tainted=tainted)
        rules.check_pool(body, self.body, self._hardware)
        sizes = dict.fromkeys(body["locations"], int(body.get("initialNodeCount", 0)))
        pool = self.pools[name] = Pool(body, sizes, tainted and "accelerators" in body["config"])
        if pool.autoscaled:
            pool.spread(pool.limits()[1])

    def update_pool(self, name: str, request: Json) -> None:
        """Applies an UpdateNodePoolRequest."""
        pool = self.pool(name)
        config, changes = copy.deepcopy(pool.body["config"]), {}
        for key in request.keys() - _ADDRESSING:
            if key in WRAPPED:
                config[key] = request[key].get(WRAPPED[key], {} if WRAPPED[key] == "labels" else [])
            elif key in fields("NodeConfig"):
                config[key] = request[key]
            elif (target := _POOL_FIELDS.get(key, key)) in fields("NodePool"):
                changes[target] = request[key]
        boot_disk = request.get("bootDisk", {})
        config["diskType"] = boot_disk.get("diskType", config["diskType"])
        config["diskSizeGb"] = int(boot_disk.get("sizeGb", config["diskSizeGb"]))
        config["imageType"] = config["imageType"].upper()
        if "taints" in request and pool.tainted:
            config["taints"] = [*config["taints"], dict(rules.GPU_TAINT)]
        if "version" in changes:
            master = self.body["currentMasterVersion"]
            changes["version"] = defaults.full_version(changes["version"], master)
        if "networkConfig" in changes:
            changes["networkConfig"] = pool.body["networkConfig"] | changes["networkConfig"]
        self.change_pool(name, changes | {"config": config})

    def change_pool(self, name: str, changes: Json) -> None:
        pool = self.pool(name)
        body = copy.deepcopy(pool.body | changes)
        defaults.complete_changeable(body)
        rules.check_pool(body, self.body, self._hardware)
        pool.body = body
        if pool.autoscaled and changes.keys() & {"autoscaling", "locations"}:
            pool.spread(pool.limits()[1])
        elif "initialNodeCount" in changes:  # A resize by hand also rewrites that field.
            pool.sizes = dict.fromkeys(body["locations"], int(changes["initialNodeCount"]))
        else:
            each = max(pool.sizes.values())
            pool.sizes = {zone: pool.sizes.get(zone, each) for zone in body["locations"]}

    def update(self, update: Json) -> None:
        """Applies a ClusterUpdate."""
        if name := update.get("desiredNodePoolId"):
            if "desiredNodePoolAutoscaling" in update:
                self.change_pool(name, {"autoscaling": update["desiredNodePoolAutoscaling"]})
            if "desiredImageType" in update:
                self.update_pool(name, {"imageType": update["desiredImageType"]})
            return
        changes: Json = {}
        network = dict(self.body["networkConfig"])
        for desired, value in update.items():
            key = desired.removeprefix("desired")
            key = key[0].lower() + key[1:]
            if key == "masterVersion":
                changes["currentMasterVersion"] = self._upgrade(value)
            elif key == "clusterAutoscaling":
                changes["autoscaling"] = value
            elif key in fields("NetworkConfig"):
                network[key] = value
            elif key == "controlPlaneEndpointsConfig":
                changes[key] = self.body[key] | value
            elif key in fields("Cluster"):
                changes[key] = value
        self.change(changes | {"networkConfig": network})

    def change(self, changes: Json) -> None:
        body = copy.deepcopy(self.body | changes)
        defaults.complete_endpoints(body, self._plane)
        rules.check_cluster(body)
        self.body = body

    def _upgrade(self, wanted: str) -> str:
        current = self.body["currentMasterVersion"]
        version = defaults.full_version(wanted, self._plane.version)
        if rules.minor(version) - rules.minor(current) not in (0, 1):
            raise Refusal(f"The control plane cannot go from {current} to {version} in one step.")
        return version

    def groups(self, zone: str) -> list[Json]:
        return [self.group(name, zone) for name, pool in self.pools.items() if zone in pool.sizes]
