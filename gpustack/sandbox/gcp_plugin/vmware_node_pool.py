"""`gcp.gkeonprem.VMwareNodePool`."""

from collections.abc import Iterator
from typing import Any, ClassVar

from gpustack.provider import UNKNOWN, Context, Created, Properties, ProviderError, wait_until

from .bridged import Bridged, differs, setting
from .client import Client
from .fields import Field, alike, from_api, get, to_api

_EFFECTS = ("EFFECT_UNSPECIFIED", "NO_SCHEDULE", "PREFER_NO_SCHEDULE", "NO_EXECUTE", "")
_UPDATED = ("displayName", "annotations", "nodePoolAutoscaling", "config", "onPremVersion")


def _number(name: str) -> Field:
    return Field(name, name, write=int, read=lambda value: int(value or 0))


def _read_taints(taints: list[Properties] | None) -> list[Properties] | None:
    return [{"value": ""} | taint for taint in taints or ()] or None


class VMwareNodePool(Bridged):
    module = "gkeonprem"
    fields = (
        *alike(
            "displayName annotations onPremVersion nodePoolAutoscaling config.imageType "
            "config.image config.vsphereConfig config.enableLoadBalancer"
        ),
        *(_number(f"config.{name}") for name in ("cpus", "memoryMb", "replicas", "bootDiskSizeGb")),
        Field("config.labels", "config.labels", whole=True),
        Field("config.taints", "config.taints", read=_read_taints),
    )
    handled = ("name", "project", "location", "vmwareCluster", "deletionPolicy")
    # Google's provider does not count `vmwareCluster` among these.
    replace_on = ("name", "project", "location")
    computed = ("project", "config.labels", "config.image")
    defaults: ClassVar[dict[str, Any]] = {
        "config.cpus": 4,
        "config.memoryMb": 8192,
        "config.replicas": 1,
        "deletionPolicy": "DELETE",
    }
    always_compared = (
        *("config.cpus", "config.memoryMb", "config.replicas", "config.taints"),
        "nodePoolAutoscaling",
    )

    def faults(self, inputs: Properties) -> Iterator[tuple[str, str]]:
        taints = get(inputs, "config.taints")
        for index, taint in enumerate(taints if isinstance(taints, list) else ()):
            if (effect := get(taint, "effect")) not in (None, UNKNOWN, *_EFFECTS):
                expected = f"expected one of [{' '.join(_EFFECTS).strip()}], got {effect}"
                yield f"config.taints[{index}].effect", expected

    def create(self, context: Context, inputs: Properties) -> Created:
        id, given = _id(context, inputs), self.with_defaults(inputs)
        client = Client(context, self.module)
        query = {"vmware_node_pool_id": inputs["name"]}
        operation = client.call("POST", id.rpartition("/")[0], to_api(self.fields, given), query)
        context.record(id, given)
        _finish(context, client, operation)
        return Created(id, self.current(context, id, inputs))

    def state(self, context: Context, id: str, body: Properties, inputs: Properties) -> Properties:
        _, project, _, location, _, cluster, _, name = id.split("/")
        place = {"project": project, "location": location, "vmwareCluster": cluster, "name": name}
        outputs = {key: body[key] for key in ("uid", "state", "etag")}
        outputs |= {"reconciling": False, "effectiveAnnotations": body.get("annotations", {})}
        return place | from_api(self.fields, body, inputs) | outputs

    def update(
        self,
        context: Context,
        id: str,
        state: Properties,
        old_inputs: Properties,
        inputs: Properties,
    ) -> Properties:
        client, target = Client(context, self.module), _id(context, inputs)
        old, new = (to_api(self.fields, each) for each in self.compared(state, old_inputs, inputs))
        if mask := ",".join(name for name in _UPDATED if differs(old, new, name)):
            _finish(context, client, client.call("PATCH", target, new, {"updateMask": mask}))
        return self.current(context, target, inputs)

    def delete(self, context: Context, id: str, state: Properties, inputs: Properties) -> None:
        policy, client = state.get("deletionPolicy"), Client(context, self.module)
        if policy == "PREVENT":
            raise ProviderError(f'cannot destroy {id} without setting deletion_policy="DELETE"')
        if policy != "ABANDON" and client.find(id) is not None:
            _finish(context, client, client.call("DELETE", id))


def _id(context: Context, inputs: Properties) -> str:
    project = setting(context, inputs, "project", "project")
    cluster = f"projects/{project}/locations/{inputs['location']}/vmwareClusters"
    return f"{cluster}/{inputs['vmwareCluster']}/vmwareNodePools/{inputs['name']}"


def _finish(context: Context, client: Client, operation: Properties) -> None:
    """Waits for a long-running operation, whose shape is not that of GKE's own."""

    def done() -> bool:
        if not operation.get("done"):
            operation.update(client.call("GET", operation["name"]))
        return bool(operation.get("done"))

    wait_until(context, done, operation["name"])
    if failure := operation.get("error"):
        raise ProviderError(f"Error waiting for {operation['name']}: {failure['message']}")
