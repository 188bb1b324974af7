"""The VKS resource types of the provider plugin."""

from .cluster import Cluster
from .kubeconfig import Kubeconfig
from .node_group import NodeGroup

__all__ = ["Cluster", "Kubeconfig", "NodeGroup"]
