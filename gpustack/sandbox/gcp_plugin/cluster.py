"""`gcp.container.Cluster`."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

from gpustack.provider import UNKNOWN, Context, Created, Properties, ProviderError, is_known

from . import node_config
from .bridged import Bridged, differs, setting
from .client import Client
from .fields import Field, alike, from_api, get, put, switched, to_api

_IP = "controlPlaneEndpointsConfig.ipEndpointsConfig"
_DNS = "controlPlaneEndpointsConfig.dnsEndpointConfig"
_NAME = re.compile(r"[a-z](?:[-a-z0-9]{0,38}[a-z0-9])?")


def _last_part(path: str) -> str:
    return path.rpartition("/")[2]


_FIELDS = [
    *alike(
        "name description initialNodeCount workloadIdentityConfig verticalPodAutoscaling "
        "costManagementConfig privateClusterConfig.masterIpv4CidrBlock "
        "ipAllocationPolicy.clusterSecondaryRangeName ipAllocationPolicy.clusterIpv4CidrBlock "
        "ipAllocationPolicy.servicesSecondaryRangeName ipAllocationPolicy.servicesIpv4CidrBlock "
        f"{_DNS}.allowExternalTraffic {_IP}.enabled"
    ),
    Field("network", "network", canonical=_last_part),
    Field("subnetwork", "subnetwork", canonical=_last_part),
    Field("nodeLocations", "locations", canonical=sorted),
    Field("resourceLabels", "resourceLabels", whole=True),
    Field("releaseChannel.channel", "releaseChannel.channel", read=lambda c: c or "UNSPECIFIED"),
    Field("datapathProvider", "networkConfig.datapathProvider"),
    Field("enableShieldedNodes", "shieldedNodes.enabled"),
    Field("defaultMaxPodsPerNode", "defaultMaxPodsConstraint.maxPodsPerNode", read=int),
    Field("privateClusterConfig.enablePrivateNodes", "networkConfig.defaultEnablePrivateNodes"),
    Field(
        "privateClusterConfig.enablePrivateEndpoint",
        f"{_IP}.enablePublicEndpoint",
        lambda private: not private,
        lambda public: not public,
    ),
    switched("authenticatorGroupsConfig", "authenticatorGroupsConfig"),
    switched("masterAuthorizedNetworksConfig", f"{_IP}.authorizedNetworksConfig"),
    Field(
        "maintenancePolicy.dailyMaintenanceWindow",
        "maintenancePolicy.window.dailyMaintenanceWindow",
    ),
]
_OUTPUTS = [
    *alike(f"endpoint selfLink labelFingerprint masterAuth.clusterCaCertificate {_DNS}.endpoint"),
    Field("masterVersion", "currentMasterVersion"),
    Field("privateClusterConfig.privateEndpoint", f"{_IP}.privateEndpoint"),
    Field("privateClusterConfig.publicEndpoint", f"{_IP}.publicEndpoint"),
]
_NODE_CONFIG = node_config.fields("nodeConfig")
_UPDATED_AS = {
    "locations": "desiredLocations",
    "releaseChannel": "desiredReleaseChannel",
    "shieldedNodes": "desiredShieldedNodes",
    "workloadIdentityConfig": "desiredWorkloadIdentityConfig",
    "verticalPodAutoscaling": "desiredVerticalPodAutoscaling",
    "costManagementConfig": "desiredCostManagementConfig",
    "authenticatorGroupsConfig": "desiredAuthenticatorGroupsConfig",
    "controlPlaneEndpointsConfig": "desiredControlPlaneEndpointsConfig",
}
_SET_BY = {"resourceLabels": "setResourceLabels", "maintenancePolicy": "setMaintenancePolicy"}


class Cluster(Bridged):
    module = "container"
    fields = _FIELDS
    handled = (
        *("project", "location", "deletionProtection", "removeDefaultNodePool"),
        *("minMasterVersion", "networkingMode"),
        *(field.name for field in _NODE_CONFIG),
    )
    replace_on = (
        *("name", "project", "location", "description", "network", "subnetwork"),
        *("initialNodeCount", "datapathProvider", "networkingMode", "defaultMaxPodsPerNode"),
        *("privateClusterConfig.masterIpv4CidrBlock", "enableAutopilot", "clusterIpv4Cidr"),
        *(field.name for field in _FIELDS if field.name.startswith("ipAllocationPolicy.")),
        *node_config.REPLACE_ON,
    )
    computed = (
        *("project", "location", "subnetwork", "nodeLocations", "releaseChannel"),
        *("datapathProvider", "networkingMode", "defaultMaxPodsPerNode", "workloadIdentityConfig"),
        *("authenticatorGroupsConfig", "masterAuthorizedNetworksConfig", "privateClusterConfig"),
        *("privateClusterConfig.masterIpv4CidrBlock", "controlPlaneEndpointsConfig", _DNS, _IP),
        "ipAllocationPolicy",
        *(field.name for field in _FIELDS if field.name.startswith("ipAllocationPolicy.")),
        *node_config.COMPUTED,
    )
    defaults: ClassVar[dict[str, Any]] = {
        "deletionProtection": True,
        "enableShieldedNodes": True,
        "network": "default",
        **node_config.DEFAULTS,
    }
    always_compared = ("privateClusterConfig.enablePrivateEndpoint",)

    def faults(self, inputs: Properties) -> Iterator[tuple[str, str]]:
        name = inputs.get("name")
        if isinstance(name, str) and not _NAME.fullmatch(name):
            yield "name", "must be at most 40 lower-case letters, digits and hyphens"
        location, zones = inputs.get("location"), inputs.get("nodeLocations", [])
        if is_known([location, zones]) and location in zones:
            yield "nodeLocations", "should not contain the zone of a zonal cluster"
        yield from node_config.faults(inputs)

    def preview(self, context: Context, state: Properties | None, inputs: Properties) -> Properties:
        # An update in place leaves the endpoints and the certificate known.
        outputs = self.with_defaults(inputs)
        for field in _OUTPUTS:
            if state is not None:
                put(outputs, field.name, get(state, field.name))
            elif get(outputs, field.name.rpartition(".")[0]) is not None:
                put(outputs, field.name, UNKNOWN)
        return outputs

    def create(self, context: Context, inputs: Properties) -> Created:
        project = setting(context, inputs, "project", "project")
        location = setting(context, inputs, "location", "zone", "region")
        id = f"projects/{project}/locations/{location}/clusters/{inputs['name']}"
        arguments = self.with_defaults(inputs)
        cluster = _message(id, arguments) | to_api(_NODE_CONFIG, arguments)
        put(cluster, "initialClusterVersion", inputs.get("minMasterVersion"))
        self.post(context, id, {"cluster": cluster}, inputs)
        if inputs.get("removeDefaultNodePool"):
            Client(context).remove(f"{id}/nodePools/default-pool")
        return Created(id, self.current(context, id, inputs))

    def state(self, context: Context, id: str, body: Properties, inputs: Properties) -> Properties:
        state = from_api([*_FIELDS, *_OUTPUTS], body, inputs)
        _, project, _, location, *_ = id.split("/")
        zones = [zone for zone in body["locations"] if zone != location]
        return state | {"project": project, "location": location, "nodeLocations": zones}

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
        old, new = _message(id, before), _message(id, after)
        updates = {
            to: new.get(key, {}) for key, to in _UPDATED_AS.items() if differs(old, new, key)
        }
        if differs(old, new, private := "networkConfig.defaultEnablePrivateNodes"):
            updates["desiredDefaultEnablePrivateNodes"] = bool(get(new, private))
        version: str = after.get("minMasterVersion", "")
        if _numbers(version) > _numbers(state.get("masterVersion") or version):
            updates["desiredMasterVersion"] = version
        for name, value in updates.items():  # GKE takes one change at a time.
            client.change("PUT", id, {"update": {name: value}})
        for key, verb in _SET_BY.items():
            if differs(old, new, key):
                client.change("POST", f"{id}:{verb}", {key: new.get(key, {})})
        if inputs.get("removeDefaultNodePool"):
            client.remove(f"{id}/nodePools/default-pool")
        return self.current(context, id, inputs)

    def delete(self, context: Context, id: str, state: Properties, inputs: Properties) -> None:
        if state.get("deletionProtection", True):
            raise ProviderError(
                "Cannot destroy cluster because deletion_protection is set to true. "
                "Set it to false to proceed with cluster deletion."
            )
        Client(context).remove(id)


def _message(id: str, inputs: Properties) -> Properties:
    cluster, location = to_api(_FIELDS, inputs), id.split("/")[3]
    if cluster.get("locations") and location.count("-") == 2:  # A zonal cluster's own zone.
        cluster["locations"].insert(0, location)
    return cluster


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
