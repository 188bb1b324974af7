"""The TKE resource types of the provider plugin."""

from .addon import Addon
from .cluster import Cluster
from .endpoint import Endpoint
from .node_pool import NodePool

__all__ = ["Addon", "Cluster", "Endpoint", "NodePool"]
