"""Works out the steps that undo an attachment or a clone, from an inventory alone."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial

from . import preparing
from .errors import NotFoundError
from .model import Inventory, Vm
from .records import Attachment
from .steps import Action, Plan, Step


def plan(inventory: Inventory, owner: str, names: Sequence[str] | None) -> tuple[Plan, list[str]]:
    """The plan, and every reason against it."""
    vms: dict[str, Vm] = {}
    if names is None:
        owned = inventory.owned_by(owner)
        vms = {_key(vm, owned): vm for vm in owned}
    for name in names or ():
        with contextlib.suppress(NotFoundError):
            vms[name] = inventory.vm(name)
    steps: dict[str, tuple[Step, ...]] = dict.fromkeys(names or (), ())
    reasons = []
    for name, vm in vms.items():
        if vm.attachment and vm.attachment.owner == owner:
            steps[name] = tuple(_steps(inventory, vm, vm.attachment))
            if steps[name][0].action is Action.STOP and (why := preparing.cannot_stop(vm)):
                reasons.append(why)
    hosts = tuple(
        preparing.restore_step(host, owner)
        for host in inventory.hosts.values()
        if host.interrupted and host.outage and host.outage.owner == owner
    )
    return Plan(hosts, steps), reasons


def plan_delete(inventory: Inventory, mark: str) -> tuple[Plan, list[str]]:
    clones = inventory.marked(mark)
    steps = {
        _key(vm, clones): (
            Step(Action.DELETE, f"Delete VM {vm.name} and its disks.", disruptive=True, vm=vm.id),
        )
        for vm in clones
    }
    return Plan((), steps), []


def _key(vm: Vm, among: Sequence[Vm]) -> str:
    return vm.name if sum(other.name == vm.name for other in among) == 1 else vm.path


def _steps(inventory: Inventory, vm: Vm, record: Attachment) -> Iterator[Step]:
    step = partial(Step, owner=record.owner, vm=vm.id)
    home = inventory.hosts.get(record.home)
    tied = any(device.address and not device.dynamic for device in vm.foreign)
    if home and (home.id == vm.host or tied or not home.connected or home.in_maintenance):
        home = None
    changed = record.settings is not None
    if changed or home or record.stopping:
        yield step(Action.STOP, f"Shut down VM {vm.name}.", disruptive=True)
    if changed:
        yield step(
            Action.DETACH, f"Detach the cards of VM {vm.name}, and restore its memory settings."
        )
    if record.cluster:
        yield step(Action.RESTORE_OVERRIDES, f"Restore the DRS and HA settings of VM {vm.name}.")
    if home:
        yield step(Action.MOVE_BACK, f"Move VM {vm.name} back to host {home.name}.", host=home.id)
    if changed or home or record.busy:
        yield step(Action.FINISH, f"Start VM {vm.name}, if it was running.")
    if record.rules:
        names = ", ".join(repr(rule["name"]) for rule in record.rules)
        yield step(Action.REJOIN_RULES, f"Put VM {vm.name} back under the rule {names}.")
    yield step(Action.RELEASE, f"Remove the record from VM {vm.name}.")
