"""Asks vCenter whether the user may carry out a plan."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from .attaching import clone_folder
from .client import VCenter
from .model import Inventory
from .request import Clone
from .sdk import vim
from .steps import Action, Step

_RECORD = "VirtualMachine.Config.AdvancedConfig"
_ON = "VirtualMachine.Interact.PowerOn"
_OFF = "VirtualMachine.Interact.PowerOff"
_DEVICES = ("VirtualMachine.Config.AddRemoveDevice", "VirtualMachine.Config.Resource", _RECORD)
_EDIT_CLUSTER = ("Host.Inventory.EditCluster",)
_ON_VM = {
    Action.CLAIM: (_RECORD,),
    Action.STOP: (_OFF,),
    Action.MOVE: ("Resource.ColdMigrate",),
    Action.MOVE_BACK: ("Resource.ColdMigrate",),
    Action.ATTACH: _DEVICES,
    Action.DETACH: _DEVICES,
    Action.FINISH: (_ON,),
    Action.RELEASE: (_RECORD,),
    Action.DELETE: (_OFF, "VirtualMachine.Inventory.Delete"),
}
_ON_HOST = {
    Action.ENABLE_PASSTHROUGH: ("Host.Config.PciPassthru",),
    Action.REBOOT_HOST: ("Host.Config.Maintenance", "Global.SetCustomField"),
    Action.RESTORE_HOST: ("Host.Config.Maintenance", "Global.SetCustomField"),
}

_Entity = tuple[Any, str, str]
"""A type, an id, and how to name it."""


def lacking(vcenter: VCenter, inventory: Inventory, steps: Iterable[Step]) -> list[str]:
    """A sentence for each object on which a privilege is missing."""
    needs = defaultdict[_Entity, set[str]](set)
    for step in steps:
        for entity, privileges in _needs(vcenter, inventory, step):
            needs[entity].update(privileges)
    return [
        f"{vcenter.user} lacks {', '.join(missing)} on {label}. Add that to the user's role."
        for (kind, id, label), privileges in needs.items()
        if (missing := vcenter.attempt(partial(_missing, vcenter, kind, id, sorted(privileges))))
    ]


def _missing(vcenter: VCenter, kind: Any, id: str, privileges: list[str]) -> list[str]:
    manager = vcenter.content.authorizationManager
    held = manager.HasPrivilegeOnEntity(vcenter.ref(kind, id), vcenter.session, privileges)
    return [privilege for privilege, has in zip(privileges, held, strict=True) if not has]


def _needs(
    vcenter: VCenter, inventory: Inventory, step: Step
) -> Iterator[tuple[_Entity, tuple[str, ...]]]:
    def vm(id: str) -> _Entity:
        return vim.VirtualMachine, id, f"VM {inventory.vms[id].name}"

    def cluster(id: str) -> _Entity:
        return vim.ClusterComputeResource, id, f"cluster {inventory.clusters[id].name}"

    def subject(given: str | Clone) -> _Entity:
        if isinstance(given, str):
            return vm(given)
        for made in inventory.marked(given.mark):
            if made.name == given.name:
                return vm(made.id)
        return vim.Folder, clone_folder(inventory, given), "the folder for clones"

    host = inventory.hosts.get(step.host)
    if step.action in _ON_VM:
        yield subject(step.vm), _ON_VM[step.action]
    if host and step.action in _ON_HOST:
        yield (vim.HostSystem, host.id, f"host {host.name}"), _ON_HOST[step.action]
    for guest in step.guests:
        yield vm(guest), (_OFF, _ON)
    if step.action is Action.REBOOT_HOST and not inventory.notes_reboots:
        root = vcenter.content.rootFolder._moId
        yield (vim.Folder, root, "the root folder"), ("Global.ManageCustomFields",)
    if step.rule:
        yield cluster(step.rule[0]), _EDIT_CLUSTER
    if host and step.action is Action.SET_OVERRIDES:
        yield cluster(host.cluster), _EDIT_CLUSTER
    if step.action is Action.CLONE and isinstance(step.vm, Clone):
        template = inventory.vm(step.vm.template)
        verb = "DeployTemplate" if template.template else "Clone"
        yield vm(template.id), (f"VirtualMachine.Provisioning.{verb}",)
        yield subject(step.vm), ("VirtualMachine.Inventory.CreateFromExisting",)
    undoing = step.action in (Action.RESTORE_OVERRIDES, Action.REJOIN_RULES)
    if undoing and isinstance(step.vm, str) and (record := inventory.vms[step.vm].attachment):
        for id in {record.cluster, *(rule["cluster"] for rule in record.rules)}:
            if id in inventory.clusters:
                yield cluster(id), _EDIT_CLUSTER
