"""Changes and restores what a cluster holds about one VM: its rules and overrides."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from . import collector, inventory
from .errors import FaultError
from .model import Inventory
from .run import Run
from .sdk import vim
from .steps import Step

# vCenter replaces a rule whole, with no guard against a concurrent edit.
_editing = threading.Lock()


def leave_rule(run: Run, step: Step) -> None:
    """A rule needs two members, so the last two keep it, disabled: deleting it loses its key."""
    if not step.rule:
        return
    cluster, key = step.rule
    with _editing:
        vm, record = run.recorded(step)
        rule = _rule(run, cluster, key)
        if not rule or vm.id not in (members := _members(rule)):
            return
        peers = _departures(inventory.read_inventory(run.vcenter), cluster, key)
        others = tuple(r for r in record.rules if (r["cluster"], r["key"]) != (cluster, key))
        disable = len(members) <= 2
        entry = {
            "cluster": cluster,
            "key": key,
            "name": rule.name,
            "members": max([members, *(peer["members"] for peer in peers.values())], key=len),
            "disabled": disable and (rule.enabled or any(p["disabled"] for p in peers.values())),
        }
        run.write(vm, replace(record, rules=(*others, entry)))
        if disable:
            _edit(run, cluster, rule, members, enabled=False)
        else:
            _edit(run, cluster, rule, [id for id in members if id != vm.id], enabled=rule.enabled)


def rejoin_rules(run: Run, step: Step) -> None:
    with _editing:
        vm, record = run.recorded(step)
        now = inventory.read_inventory(run.vcenter)
        for entry in record.rules:
            cluster, key = entry["cluster"], entry["key"]
            if now.hosts[vm.host].cluster != cluster or not (rule := _rule(run, cluster, key)):
                continue
            order = {id: place for place, id in enumerate(entry["members"])}
            members = sorted(
                dict.fromkeys([*_members(rule), vm.id]), key=lambda id: order.get(id, len(order))
            )
            peers = _departures(now, cluster, key)
            last = not any(peer["disabled"] for id, peer in peers.items() if id != vm.id)
            _edit(run, cluster, rule, members, enabled=rule.enabled or (entry["disabled"] and last))
        run.write(vm, replace(record, rules=()))


def set_overrides(run: Run, step: Step) -> None:
    vm, record = run.recorded(step)
    id = inventory.read_host(run.vcenter, step.host).cluster
    cluster = inventory.read_cluster(run.vcenter, id)
    if record.cluster != id:
        drs, ha = cluster.drs.get(vm.id), cluster.ha.get(vm.id)
        run.write(vm, replace(record, cluster=id, drs=drs, ha=ha))
    if not cluster.pins(vm.id):
        drs = {**cluster.drs.get(vm.id, {}), "enabled": False}
        ha = {**cluster.ha.get(vm.id, {}), "has_settings": True, "restart": "disabled"}
        _override(run, id, vm.id, drs, ha)


def restore_overrides(run: Run, step: Step) -> None:
    vm, record = run.recorded(step)
    if record.cluster:
        if inventory.read_host(run.vcenter, vm.host).cluster == record.cluster:
            _override(run, record.cluster, vm.id, record.drs, record.ha)
        run.write(vm, replace(record, cluster="", drs=None, ha=None))


def _departures(now: Inventory, cluster: str, key: int) -> dict[str, Mapping[str, Any]]:
    return {
        vm.id: entry
        for vm in now.vms.values()
        for entry in (vm.attachment.rules if vm.attachment else ())
        if (entry["cluster"], entry["key"]) == (cluster, key)
    }


def _config(run: Run, cluster: str) -> Any:
    run.settle(ref := run.vcenter.ref(vim.ClusterComputeResource, cluster))
    return collector.read(run.vcenter, ref, ["configurationEx"])["configurationEx"]


def _reconfigure(run: Run, cluster: str, **changes: Any) -> None:
    ref = run.vcenter.ref(vim.ClusterComputeResource, cluster)
    # Without `modify`, everything left out would be reset.
    run.finish(
        ref.ReconfigureComputeResource_Task(vim.cluster.ConfigSpecEx(**changes), modify=True)
    )


def _rule(run: Run, cluster: str, key: int) -> Any:
    return next((rule for rule in _config(run, cluster).rule if rule.key == key), None)


def _members(rule: Any) -> list[str]:
    return [vm._moId for vm in rule.vm]


def _edit(run: Run, cluster: str, rule: Any, members: Sequence[str], *, enabled: bool) -> None:
    if (_members(rule), bool(rule.enabled)) == (members, bool(enabled)):
        return
    rule.vm, rule.enabled = [run.vm_ref(id) for id in members], bool(enabled)
    _reconfigure(run, cluster, rulesSpec=[vim.cluster.RuleSpec(operation="edit", info=rule)])
    if (now := _rule(run, cluster, rule.key)) and set(_members(now)) != set(members):
        raise FaultError(f"someone else is editing the rule {rule.name!r}", transient=True)


def _override(
    run: Run, cluster: str, id: str, drs: Mapping[str, Any] | None, ha: Mapping[str, Any] | None
) -> None:
    """Sets or removes both overrides. The HA settings that `ha` does not cover are kept."""
    config, vm = _config(run, cluster), run.vm_ref(id)
    old_drs = next((o for o in config.drsVmConfig if o.key._moId == id), None)
    old_ha = next((o for o in config.dasVmConfig if o.key._moId == id), None)
    new_drs = new_ha = None
    if drs is not None:
        new_drs = vim.cluster.DrsVmConfigInfo(
            key=vm, enabled=drs["enabled"], behavior=drs.get("behavior")
        )
    if ha is not None:
        new_ha = old_ha or vim.cluster.DasVmConfigInfo(key=vm)
        settings = new_ha.dasSettings or vim.cluster.DasVmSettings()
        settings.restartPriority = ha["restart"]
        new_ha.restartPriority = ha.get("priority")
        new_ha.dasSettings = settings if ha["has_settings"] else None

    def specs(kind: Any, old: Any, new: Any) -> list[Any]:
        if new is None:
            return [kind(operation="remove", removeKey=vm)] if old else []
        return [kind(operation="edit" if old else "add", info=new)]

    changes = {
        "drsVmConfigSpec": specs(vim.cluster.DrsVmConfigSpec, old_drs, new_drs),
        "dasVmConfigSpec": specs(vim.cluster.DasVmConfigSpec, old_ha, new_ha),
    }
    if any(changes.values()):
        _reconfigure(run, cluster, **changes)
