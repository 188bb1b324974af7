"""`gcp.container.NodePool`."""

from collections.abc import Iterator
from typing import Any, ClassVar

from gpustack.provider import Context, Created, Properties, ProviderError

from . import node_config
from .bridged import Bridged, differs, setting
from .client import Client
from .fields import Field, alike, from_api, get, switched, to_api

# An update wraps these, so that it can set them to nothing.
_WRAPPED = {"labels": "labels", "resourceLabels": "labels", "tags": "tags", "taints": "taints"}
_UPDATED_AS = {
    "locations": "locations",
    "version": "nodeVersion",
    "upgradeSettings": "upgradeSettings",
    "networkConfig": "nodeNetworkConfig",
}


_FIELDS = [
    *alike(
        "name initialNodeCount version management upgradeSettings queuedProvisioning "
        "placementPolicy networkConfig.enablePrivateNodes networkConfig.podRange"
    ),
    Field("nodeLocations", "locations", canonical=sorted),
    switched("autoscaling", "autoscaling"),
    Field("maxPodsPerNode", "maxPodsConstraint.maxPodsPerNode", read=int),
    *node_config.fields("config"),
]


class NodePool(Bridged):
    module = "container"
    # Compute Engine has the node count, which `state` adds to GKE's description.
    fields = (*_FIELDS, Field("nodeCount", "nodeCount"))
    handled = ("cluster", "project", "location", "namePrefix", "ignoreNodeCountChanges")
    replace_on = (
        *("name", "namePrefix", "cluster", "project", "location", "initialNodeCount"),
        *("maxPodsPerNode", "queuedProvisioning", "placementPolicy", "networkConfig.podRange"),
        *node_config.REPLACE_ON,
    )
    computed = (
        *("project", "location", "initialNodeCount", "nodeCount", "nodeLocations", "version"),
        *("management", "maxPodsPerNode", "autoscaling.locationPolicy", "upgradeSettings"),
        *("upgradeSettings.maxSurge", "upgradeSettings.maxUnavailable", "networkConfig"),
        *("networkConfig.enablePrivateNodes", "networkConfig.podRange"),
        *node_config.COMPUTED,
    )
    defaults: ClassVar[dict[str, Any]] = {
        "management.autoRepair": True,
        "management.autoUpgrade": True,
        "upgradeSettings.strategy": "SURGE",
        **node_config.DEFAULTS,
    }
    always_compared = ("nodeConfig.metadata", "nodeConfig.reservationAffinity")

    def faults(self, inputs: Properties) -> Iterator[tuple[str, str]]:
        if "name" in inputs and "namePrefix" in inputs:
            yield "namePrefix", "conflicts with name"
        yield from node_config.faults(inputs)

    def create(self, context: Context, inputs: Properties) -> Created:
        pool = to_api(_FIELDS, self.with_defaults(inputs))
        if inputs.get("nodeCount"):
            if inputs.get("initialNodeCount"):
                raise ProviderError("Cannot set both initial_node_count and node_count")
            pool["initialNodeCount"] = inputs["nodeCount"]
        id = f"{_cluster(context, inputs)}/nodePools/{inputs['name']}"
        self.post(context, id, {"nodePool": pool}, inputs)
        return Created(id, self.current(context, id, inputs))

    def state(self, context: Context, id: str, body: Properties, inputs: Properties) -> Properties:
        compute, urls = Client(context, "compute"), body.get("instanceGroupUrls", [])
        groups = [compute.call("GET", url[url.index("projects/") :]) for url in urls]
        count = sum(group["targetSize"] for group in groups) // max(len(groups), 1)
        if inputs.get("ignoreNodeCountChanges"):
            count = inputs.get("nodeCount", count)
        state = from_api(self.fields, body | {"nodeCount": count}, inputs)
        node_config.hide_foreign_taints(state, inputs)
        _, project, _, location, _, cluster, *_ = id.split("/")
        return {"project": project, "location": location, "cluster": cluster, **state} | {
            "instanceGroupUrls": urls,
            "managedInstanceGroupUrls": [group["instanceGroup"] for group in groups],
        }

    def update(
        self,
        context: Context,
        id: str,
        state: Properties,
        old_inputs: Properties,
        inputs: Properties,
    ) -> Properties:
        client = Client(context)
        before, after = self.compared(state, old_inputs, inputs)
        old, new = to_api(_FIELDS, before), to_api(_FIELDS, after)
        if differs(old, new, "autoscaling"):
            cluster, _, name = id.rpartition("/nodePools/")
            scaling = new.get("autoscaling", {})
            update = {"desiredNodePoolId": name, "desiredNodePoolAutoscaling": scaling}
            client.change("PUT", cluster, {"update": update})
        if request := _update_request(old, new):
            client.change("PUT", id, request)
        if differs(before, after, "nodeCount"):
            client.change("POST", f"{id}:setSize", {"nodeCount": after["nodeCount"]})
        if differs(old, new, "management"):
            client.change("POST", f"{id}:setManagement", {"management": new["management"]})
        return self.current(context, id, inputs)

    def delete(self, context: Context, id: str, state: Properties, inputs: Properties) -> None:
        Client(context).remove(id)


def _cluster(context: Context, inputs: Properties) -> str:
    if "/" in inputs["cluster"]:
        return str(inputs["cluster"]).removeprefix("/")
    project = setting(context, inputs, "project", "project")
    location = setting(context, inputs, "location", "zone", "region")
    return f"projects/{project}/locations/{location}/clusters/{inputs['cluster']}"


def _update_request(old: Properties, new: Properties) -> Properties:
    request = {name: new.get(key) for key, name in _UPDATED_AS.items() if differs(old, new, key)}
    for key in old.get("config", {}).keys() | new.get("config", {}).keys():
        if differs(old, new, f"config.{key}"):
            value = get(new, f"config.{key}")
            request[key] = {_WRAPPED[key]: value} if key in _WRAPPED else value or {}
    return request
