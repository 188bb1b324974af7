"""A strict vCenter on loopback, which pyvmomi talks SOAP to over TLS."""

from .inventory import Inventory
from .model import Cluster, Host, HostRule, Passthrough, PciFunction, Rule, Vm
from .server import VCenter
from .stand_in import Vsphere, point_at, provide_hosts, start_vcenter

__all__ = [
    "Cluster",
    "Host",
    "HostRule",
    "Inventory",
    "Passthrough",
    "PciFunction",
    "Rule",
    "VCenter",
    "Vm",
    "Vsphere",
    "point_at",
    "provide_hosts",
    "start_vcenter",
]
