"""What a Node object says."""

from ..core import units
from .client import Object

NODES = "/api/v1/nodes"


def is_ready(node: Object) -> bool:
    conditions = node.get("status", {}).get("conditions", ())
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def advertised(node: Object) -> dict[str, int]:
    """What its device plugins offer. A resource that has gone stays listed, at zero."""
    allocatable = node.get("status", {}).get("allocatable", {})
    counts = {
        name: int(units.parse(amount))
        for name, amount in allocatable.items()
        if "/" in name and units.is_quantity(amount)
    }
    return {name: count for name, count in counts.items() if count}
