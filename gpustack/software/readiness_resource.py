"""The plugin's resource that waits for GPUs.

A ClusterPolicy is `ready` also when no node has a GPU, so only the nodes can tell.
"""

from collections.abc import Mapping

from ..core.pools import POOL_LABEL
from ..core.text import counted, listed
from ..kube import Kube, KubeError, Object
from ..kube.nodes import NODES, advertised, is_ready, offers
from ..provider import (
    Context,
    Created,
    DeadlineError,
    Found,
    Properties,
    ProviderError,
    ResourceType,
    wait_until,
)
from ..provider.kubernetes import cluster_of

_MOST_NAMED = 20


class GpusReady(ResourceType):
    """Inputs: `revision`, and `pools` with `cards`, least `nodes`, `perNode` and `estimated`."""

    def create(self, context: Context, inputs: Properties) -> Created:
        _wait(context, inputs["pools"])
        return Created(context.name, inputs)

    def update(
        self,
        context: Context,
        id: str,
        state: Properties,
        old_inputs: Properties,
        inputs: Properties,
    ) -> Properties:
        before = old_inputs["pools"]
        pools = {
            name: {**pool, "replaced": before.get(name, pool)["cards"] != pool["cards"]}
            for name, pool in inputs["pools"].items()
        }
        _wait(context, pools)
        return inputs

    def read(self, context: Context, id: str, state: Properties, inputs: Properties) -> Found:
        # Nodes come and go, which is no drift. `gpustack status` shows them.
        return Found(state)

    def delete(self, context: Context, id: str, state: Properties, inputs: Properties) -> None:
        """There is nothing to remove."""


def _wait(context: Context, pools: Mapping[str, Properties]) -> None:
    lacking: list[str] = []

    def is_complete(kube: Kube) -> bool:
        nonlocal lacking
        try:
            nodes = kube.items(NODES, labelSelector=POOL_LABEL)
            found = [line for name, pool in pools.items() for line in _lacks(name, pool, nodes)]
        except KubeError as error:
            if not error.transient:
                raise
            found = [str(error)]
        if found and found != lacking:
            context.progress(found[0] + (f", and {len(found) - 1} more" if found[1:] else ""))
        lacking = found
        return not found

    with cluster_of(context) as kube:
        try:
            wait_until(context, lambda: is_complete(kube), "the nodes to advertise their GPUs")
        except DeadlineError:
            lines = "".join(f"\n  {line}" for line in lacking[:_MOST_NAMED])
            raise ProviderError(
                f"after {context.timeout:g} s, nodes do not advertise the planned GPUs:{lines}\n"
                "look at the GPU software's pods on these nodes, then run `pulumi up` again"
            ) from None


def _lacks(name: str, pool: Properties, nodes: list[Object]) -> list[str]:
    wanted = {resource: int(count) for resource, count in pool["perNode"].items()}
    nodes = [
        node
        for node in nodes
        if node["metadata"]["labels"][POOL_LABEL] == name
        and "deletionTimestamp" not in node["metadata"]
    ]
    ready = [node for node in nodes if is_ready(node)]
    waiting = [node["metadata"]["name"] for node in nodes if not is_ready(node)]
    lines = [
        f"pool {name}: {node['metadata']['name']} offers {_words(advertised(node))}, "
        f"not {_words(wanted)}"
        for node in ready
        if not offers(node, wanted, pool["estimated"])
    ]
    # Pulumi deletes a replaced pool last, so its nodes are still here, with their old cards.
    if pool.get("replaced") and len(ready) - len(lines) >= pool["nodes"]:
        return []
    # Beyond the pool's least size, a node that is still starting is the autoscaler's affair.
    if len(ready) < pool["nodes"]:
        lines += [f"pool {name}: {node} is not ready" for node in waiting]
        if len(nodes) < pool["nodes"]:
            have = f"{len(nodes)} of {counted(pool['nodes'], 'node')}"
            lines.append(f"pool {name}: {have} have the label {POOL_LABEL}={name}")
    return lines


def _words(amounts: Mapping[str, int]) -> str:
    return listed((f"{n} {name}" for name, n in amounts.items()), "and") if amounts else "no GPU"
