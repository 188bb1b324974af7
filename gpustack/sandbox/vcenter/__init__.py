"""A strict vCenter on loopback, which pyvmomi talks SOAP to over TLS."""

from .inventory import Inventory
from .model import Cluster, Host, Passthrough, PciFunction, Rule, Vm

__all__ = ["Cluster", "Host", "Inventory", "Passthrough", "PciFunction", "Rule", "Vm"]
