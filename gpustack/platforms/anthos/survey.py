"""What a pool needs, from one look at its nodes and its vCenter. Nothing here changes anything."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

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

    @property
    def enabling(self) -> vsphere.Step | None:
        first = self.steps[0]
        return first if first.action is vsphere.Action.ENABLE_PASSTHROUGH else None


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
        vms = None
        if not everything:
            others = {name_of(n) for n in self.nodes if "deletionTimestamp" not in n["metadata"]}
            others -= set(map(name_of, self.members))
            owned = self.inventory.owned_by(self._owner)
            if not (vms := [vm.id for vm in owned if self._node_of.get(vm.id) in others]):
                return []
        return self._jobs(vsphere.plan_detach(self._vcenter, self._owner, vms, self.inventory))

    def to_attach(self, inputs: Properties) -> list[Job]:
        """Hosts first, then one node at a time. Raises `RefusedError` with every obstacle."""
        if reasons := list(self._unusable()):
            raise vsphere.RefusedError(reasons)
        vms = [self.vms[name_of(node)].id for node in self.members]
        request = self._session.request(self._owner, vms, inputs)
        plan = vsphere.plan_attach(self._vcenter, request, self.inventory)
        plan = replace(plan, hosts=tuple(map(self._for_every_pool, plan.hosts)))
        return [self._sparing_the_control_plane(job) for job in self._jobs(plan)]

    def _reboot_is_certain(self, step: vsphere.Step) -> bool:
        host = self.inventory.hosts[step.host]
        return host.needs_reboot or any(c.enabled for c in host.cards if c.address in step.cards)

    def _for_every_pool(self, step: vsphere.Step) -> vsphere.Step:
        """A later reboot for another pool's cards would have to stop this pool's nodes."""
        if step.action is not vsphere.Action.ENABLE_PASSTHROUGH or not step.may_reboot:
            return step
        host = self.inventory.hosts[step.host]
        models = {
            each["deviceId"]
            for each in self._session.context.config.get("cardModels", ())
            if each["host"] in (host.id, host.path) or each["host"].lower() == host.name.lower()
        }
        free = self.inventory.free_cards(host)
        more = {card.address for card in free if card.device_id in models and not card.enabled}
        return replace(step, cards=tuple(sorted({*step.cards, *more})))

    def _sparing_the_control_plane(self, job: Job) -> Job:
        """With the API server down, no rerun could finish what a crash had left."""
        brains = {name_of(node) for node in self.nodes if is_control_plane(node)}
        stopped = sorted(brains.intersection(job.nodes))
        if not stopped or len(stopped) * 2 < len(brains):
            return job
        if job.enabling and not self._reboot_is_certain(job.enabling):
            return Job((replace(job.enabling, may_reboot=False),), (), ())
        fix = f"Move {listed(stopped, 'and')} to another host."
        raise vsphere.RefusedError([f"A reboot would stop the control plane. {fix}"])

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
