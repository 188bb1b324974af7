from .client import VCenter
from .model import Inventory


def read_inventory(vcenter: VCenter) -> Inventory:
    """Reads every host, VM and cluster, in round trips by the page."""
    raise NotImplementedError
