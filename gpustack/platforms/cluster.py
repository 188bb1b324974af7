"""The component that each platform's cluster extends."""

from abc import ABC, abstractmethod
from typing import Generic

import pulumi
import pulumi_kubernetes as k8s

from ..component import Component
from ..core.nodes import NodeNeeds
from .base import P

# The default of 50 requests a second makes a refresh of 200 tenants take half a minute. The
# engine's own parallelism and the API server's flow control still bound the load.
_CLIENT: k8s.KubeClientSettingsArgsDict = {"qps": 1000, "burst": 2000}


class Cluster(Component, ABC, Generic[P]):
    """A cluster that GPU pools can join."""

    kubeconfig: pulumi.Output[str] | None = None
    """A secret. None on a platform without Kubernetes."""
    provider: k8s.Provider | None = None
    """For resources in the cluster. None on a platform without Kubernetes."""

    @abstractmethod
    def add_pool(
        self, name: str, spec: P, *, pool_name: str, needs: NodeNeeds, opts: pulumi.ResourceOptions
    ) -> pulumi.Resource:
        """Registers a pool's component, whose nodes are labelled `gpustack/pool=<pool_name>`."""

    def _connect(
        self,
        name: str,
        kubeconfig: pulumi.Input[str],
        identifier: pulumi.Input[str],
        *,
        context: str | None = None,
        depends_on: list[pulumi.Resource] | None = None,
    ) -> None:
        """Only a new `identifier`, not a new kubeconfig, replaces what is in the cluster."""
        self.kubeconfig = pulumi.Output.secret(kubeconfig)
        self.provider = k8s.Provider(
            name,
            kubeconfig=self.kubeconfig,
            context=context,
            cluster_identifier=identifier,
            enable_config_map_mutable=True,
            kube_client_settings=_CLIENT,
            opts=self.child(depends_on=depends_on),
        )
