"""A small Kubernetes client, for what Pulumi's provider cannot do: wait, drain and look.

Kubernetes' own Python client runs login commands without a deadline, hides their errors and
leaves keys in temporary files.
"""

from .client import Kube, KubeError, Object
from .config import Kubeconfig, KubeconfigError

__all__ = ["Kube", "KubeError", "Kubeconfig", "KubeconfigError", "Object"]
