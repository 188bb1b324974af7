"""The second step of `rehearse --base`: what the engine did, from its own log of events."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..sandbox.errors import DeploymentError
from ..sandbox.rehearsal import NodeLabels, Rehearsal

# Pulumi offers `--event-log` only with this.
_DEBUG_COMMANDS = "PULUMI_DEBUG_COMMANDS"
_VERBS = {
    "create": "created",
    "update": "updated",
    "delete": "deleted",
    "create-replacement": "replaced",
    "delete-replaced": "replaced",
}


@dataclass(frozen=True, order=True)
class Resource:
    type: str
    name: str

    @classmethod
    def at(cls, urn: str) -> "Resource":
        _, _, types, name = urn.split("::", 3)
        return cls(types.rpartition("$")[2], name)


@dataclass(frozen=True)
class Update:
    """Components are left out: they stand for nothing outside the state."""

    created: list[Resource]
    updated: list[Resource]
    replaced: list[Resource]
    deleted: list[Resource]
    failed: list[Resource]
    """Also those whose deletion `protect` refused."""
    nodes: dict[str, list[str]]
    """Those that `went` and those that `came`. One made anew under its old name is in both."""


def deploy(
    rehearsal: Rehearsal, spec: dict[str, Any], labels: NodeLabels
) -> tuple[Update, DeploymentError | None]:
    """Deploy another description. A failure is returned, since what went before it matters."""
    # What is not gpustack's to make follows the description here, and is no work of the engine.
    rehearsal.change(spec, node_labels=labels)
    before = _machines(rehearsal)
    log = rehearsal.world.folder / "events.jsonl"
    log.touch()
    failure = None
    rehearsal.world.environment[_DEBUG_COMMANDS] = "true"
    try:
        rehearsal.up("--event-log", str(log))
    except DeploymentError as error:
        failure = error
    finally:
        del rehearsal.world.environment[_DEBUG_COMMANDS]
    after = _machines(rehearsal)
    nodes = {
        "went": sorted(before[key] for key in before.keys() - after.keys()),
        "came": sorted(after[key] for key in after.keys() - before.keys()),
    }
    return Update(**_resources(_events(log)), nodes=nodes), failure


def _events(log: Path) -> Iterator[dict[str, Any]]:
    with log.open(encoding="utf-8") as lines:
        # An engine that was killed leaves half a line.
        yield from (json.loads(line) for line in lines if line.endswith("\n"))


def _resources(events: Iterable[dict[str, Any]]) -> dict[str, list[Resource]]:
    verbs: dict[str, str] = {}
    for event in events:
        if step := event.get("resOutputsEvent", {}).get("metadata"):
            state = step.get("new") or step.get("old") or {}
            if step["op"] in _VERBS and state.get("custom"):
                verbs.setdefault(step["urn"], _VERBS[step["op"]])
        said = event.get("diagnosticEvent", {})
        urn = said.get("urn") if said.get("severity") == "error" else None
        if urn and Resource.at(urn).type != "pulumi:pulumi:Stack":
            verbs[urn] = "failed"
    return {
        wanted: sorted(Resource.at(urn) for urn, verb in verbs.items() if verb == wanted)
        for wanted in (*_VERBS.values(), "failed")
    }


def _machines(rehearsal: Rehearsal) -> dict[str, str]:
    """Names by identity, since a replacement may take the name of what it replaces."""
    if rehearsal.has_kubernetes:
        nodes = rehearsal.kube.items("/api/v1/nodes")
        return {node["metadata"]["uid"]: node["metadata"]["name"] for node in nodes}
    from ..sandbox.vcenter import Vm, Vsphere

    assert isinstance(rehearsal.platform, Vsphere)
    return {vm.moid: vm.name for vm in rehearsal.platform.vcenter.all(Vm) if not vm.template}
