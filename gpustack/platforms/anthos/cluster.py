"""The component of an Anthos user cluster."""

import pulumi

from ...component import refuse_errors
from ...core.findings import under
from ...core.nodes import NodeNeeds
from ..cluster import Cluster, read_kubeconfig
from . import rules
from .pool import AnthosPool
from .provider import AnthosProvider
from .spec import AnthosClusterSpec, AnthosPoolSpec


class AnthosCluster(Cluster[AnthosPoolSpec]):
    """The connection to a user cluster, which gpustack neither creates nor deletes."""

    def __init__(
        self,
        name: str,
        spec: AnthosClusterSpec,
        opts: pulumi.ResourceOptions | None = None,
        *,
        provider: AnthosProvider | None = None,
    ) -> None:
        refuse_errors(under(("cluster",), rules.check_cluster(spec, makes_pools=False)))
        config = read_kubeconfig(spec)
        super().__init__("AnthosCluster", name, opts)
        self._spec = spec
        self._reach(name, spec, config)
        self._native = (
            provider or self.given(AnthosProvider) or AnthosProvider(name, spec, opts=self.child())
        )
        self.register_outputs({"kubeconfig": self.kubeconfig})

    def add_pool(
        self,
        name: str,
        spec: AnthosPoolSpec,
        *,
        pool_name: str | None = None,
        needs: NodeNeeds | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> AnthosPool:
        return AnthosPool(
            name,
            spec,
            cluster=self._spec,
            pool_name=pool_name,
            needs=needs,
            provider=self._native,
            opts=opts,
        )
