"""Plans against a live vCenter. Nothing here changes anything."""

from collections.abc import Sequence

from . import attaching, detaching, privileges
from .client import VCenter
from .errors import RefusedError
from .inventory import read_inventory
from .model import Inventory
from .request import Request
from .steps import Plan


def plan_attach(vcenter: VCenter, request: Request, inventory: Inventory | None = None) -> Plan:
    """The steps that give each VM its cards, cloning it first if need be; none if all is so.

    Raises `RefusedError` with every reason why that cannot be done. A VM that was off stays
    off; a new clone is started.
    """
    inventory = inventory or read_inventory(vcenter)
    plan, reasons = attaching.plan(inventory, request)
    if reasons:
        reasons += inventory.unfinished(request.owner)
    return _checked(vcenter, inventory, plan, reasons)


def plan_detach(
    vcenter: VCenter,
    owner: str,
    vms: Sequence[str] | None = None,
    inventory: Inventory | None = None,
) -> Plan:
    """The steps that put the owner's VMs, or these among them, back as they were.

    A VM that is gone, or not this owner's, needs none. No host is rebooted.
    """
    inventory = inventory or read_inventory(vcenter)
    return _checked(vcenter, inventory, *detaching.plan(inventory, owner, vms))


def plan_delete(vcenter: VCenter, mark: str, inventory: Inventory | None = None) -> Plan:
    """The steps that delete the clones with this mark, and their disks."""
    inventory = inventory or read_inventory(vcenter)
    return _checked(vcenter, inventory, *detaching.plan_delete(inventory, mark))


def _checked(vcenter: VCenter, inventory: Inventory, plan: Plan, reasons: list[str]) -> Plan:
    if reasons := reasons + privileges.lacking(vcenter, inventory, plan.steps):
        raise RefusedError(reasons)
    return plan
