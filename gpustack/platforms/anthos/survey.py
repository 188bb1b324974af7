"""What a pool needs, from one look at its nodes and its vCenter. Nothing here changes anything."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import vsphere

from ...core.text import counted, listed
from ...kube import Kube, drain
from ...kube.nodes import NODES
from ...provider import Properties
from ..vcenter.session import Session
from .nodes import is_control_plane, labels_of, members, name_of, provider_id


@dataclass(frozen=True)
class Job:
    """Steps that run together, and the nodes that are out of service meanwhile."""

    steps: tuple[vsphere.Step, ...]
    nodes: tuple[str, ...]
    """Those whose running VMs the steps stop."""
    resumes: tuple[str, ...]
    """Those whose VMs an earlier run left off, and the steps start."""


class Survey:
    """The nodes of the whole cluster beside their VMs."""

    def __init__(self, kube: Kube, session: Session, owner: str, pool: str) -> None:
        self._session, self._vcenter, self._owner = session, session.vcenter, owner
        self.inventory = vsphere.read_inventory(session.vcenter)
        self.nodes = kube.items(NODES)
        self.members = members(self.nodes, pool)
        self.vms: dict[str, vsphere.Vm] = {}
        """By node name, for the nodes that this vCenter runs."""
        for node in self.nodes:
            if provider_id(node).startswith("vsphere://"):
                with contextlib.suppress(vsphere.NotFoundError):
                    self.vms[name_of(node)] = self.inventory.vm(provider_id(node))
        self._node_of = {vm.id: name for name, vm in self.vms.items()}

    def cards(self) -> dict[str, list[str]]:
        return {
            name: [
                f"{self.inventory.hosts[vm.host].name}/{device.address or 'dynamic'}"
                for device in vm.attached
            ]
            for name in map(name_of, self.members)
            if (vm := self.vms.get(name))
        }

    def drift(self, inputs: Properties) -> dict[str, str]:
        """What is wrong with each node that needs a deployment."""
        found = {}
        ours, cards = {name_of(node) for node in self.members}, self.cards()
        for node in self.nodes:
            name, vm = name_of(node), self.vms.get(name_of(node))
            record = vm.attachment if vm else None
            mine = record is not None and record.owner == self._owner
            if name in ours and (count := len(cards.get(name, ()))) < inputs["gpus"]:
                found[name] = f"has {count} of {counted(inputs['gpus'], 'GPU')}"
            elif drain.cordoned_by(node) == self._owner or (mine and record and record.busy):
                found[name] = "was left by a run that did not finish"
            elif name in ours and inputs["labels"].items() - labels_of(node).items():
                found[name] = "has lost labels"
            elif mine and name not in ours and "deletionTimestamp" not in node["metadata"]:
                found[name] = "has left the pool, and still holds its cards"
        return found

    def to_release(self, *, everything: bool = False) -> list[Job]:
        """For nodes that have left the pool. A VM without a node is Anthos's to delete."""
        staying = {name_of(node) for node in self.members} | {
            name_of(node) for node in self.nodes if "deletionTimestamp" in node["metadata"]
        }
        vms = [
            vm.id
            for vm in self.inventory.owned_by(self._owner)
            if everything or (vm.id in self._node_of and self._node_of[vm.id] not in staying)
        ]
        if not vms:
            return []
        return self._jobs(vsphere.plan_detach(self._vcenter, self._owner, vms, self.inventory))

    def to_attach(self, inputs: Properties) -> list[Job]:
        """Hosts first, then one node at a time. Raises `RefusedError` with every obstacle."""
        if reasons := list(self._unusable()):
            raise vsphere.RefusedError(reasons)
        vms = [self.vms[name_of(node)].id for node in self.members]
        request = self._session.request(self._owner, vms, inputs)
        jobs = self._jobs(vsphere.plan_attach(self._vcenter, request, self.inventory))
        brains = {name_of(node) for node in self.nodes if is_control_plane(node)}
        for job in jobs:
            # With the API server down, no rerun could finish what a crash had left.
            if brains and len(brains & set(job.nodes)) * 2 >= len(brains):
                stopped = listed(sorted(brains & set(job.nodes)), "and")
                raise vsphere.RefusedError(
                    [f"A reboot would stop the control plane. Move {stopped} to another host."]
                )
        return jobs

    def _unusable(self) -> Iterator[str]:
        outages = [host.outage for host in self.inventory.hosts.values() if host.outage]
        for node in self.members:
            name = name_of(node)
            if not (vm := self.vms.get(name)):
                known_as = provider_id(node) or "no providerID"
                yield (
                    f"This vCenter has no VM for node {name} ({known_as}). "
                    "Check that vcenter.server and the kubeconfig are for the same cluster."
                )
            elif (
                not vm.running
                and not vm.attachment
                and not any(vm.id in outage.stopped for outage in outages)
            ):
                yield f"The VM of node {name} is off. Start it, or let Anthos replace it."

    def _jobs(self, plan: vsphere.Plan) -> list[Job]:
        by_host = itertools.groupby(plan.hosts, lambda step: step.host)
        hosts = [self._job(tuple(steps)) for _, steps in by_host]
        vms = [self._job(steps) for steps in plan.vms.values() if steps]
        # A node that is down comes back before another goes.
        return hosts + sorted(vms, key=lambda job: not job.resumes)

    def _job(self, steps: tuple[vsphere.Step, ...]) -> Job:
        stopped = {vm for step in steps for vm in step.guests}
        stopped |= {str(step.vm) for step in steps if step.action is vsphere.Action.STOP}
        changed = {str(step.vm) for step in steps}
        for step in steps:
            if step.host and not step.vm and (outage := self.inventory.hosts[step.host].outage):
                changed.update(outage.stopped)
        return Job(
            steps,
            tuple(name for name, vm in self.vms.items() if vm.id in stopped and vm.running),
            tuple(name for name, vm in self.vms.items() if vm.id in changed and not vm.running),
        )


def sentences(kube: Kube, jobs: list[Job]) -> Iterator[str]:
    """Every disruptive step, in order."""
    for job in jobs:
        for node in job.nodes:
            pods = drain.pods_to_evict(kube, node)
            yield f"Cordon and drain node {node}, evicting {counted(len(pods), 'pod')}."
            if bare := [drain.pod_name(pod) for pod in pods if not drain.controller_kind(pod)]:
                yield f"No controller will bring back {listed(bare, 'and')}."
        yield from (str(step) for step in job.steps if step.disruptive)
