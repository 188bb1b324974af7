"""The component of a set of GPU VMs."""

import pulumi

from ...component import refuse_errors
from ...core.findings import under
from ...core.nodes import NodeNeeds
from ..cluster import Cluster
from ..vcenter.provider import Vcenter
from . import rules
from .pool import VspherePool
from .spec import VsphereClusterSpec, VspherePoolSpec


class VsphereCluster(Cluster[VspherePoolSpec]):
    """A vCenter, and the name and protection that its pools share. It has no Kubernetes.

    With `check_together`, no pool changes anything until all have passed their checks. No pool
    may then depend on another.
    """

    vcenter: Vcenter
    pools: dict[str, VspherePool]

    def __init__(
        self,
        name: str,
        spec: VsphereClusterSpec,
        opts: pulumi.ResourceOptions | None = None,
        *,
        user: pulumi.Input[str] | None = None,
        password: pulumi.Input[str] | None = None,
        check_together: bool = False,
    ) -> None:
        refuse_errors(under(("cluster",), rules.check_cluster(spec, {})))
        super().__init__("VsphereCluster", name, opts)
        self._spec = spec
        self.vcenter = self.given(Vcenter) or Vcenter(
            name,
            spec.vcenter,
            user=user,
            password=password,
            opts=pulumi.ResourceOptions(parent=self),
        )
        self.pools = {}
        self._checks: pulumi.Output[list[pulumi.Resource]] | None = None
        if check_together:
            self._checks = pulumi.Output.from_input(self._all_checks())
        self.register_outputs({})

    def add_pool(
        self,
        name: str,
        spec: VspherePoolSpec,
        *,
        pool_name: str | None = None,
        needs: NodeNeeds | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> VspherePool:
        """A pool on this vCenter, whose clones are named after the cluster."""
        key = pool_name or name
        if spec.protect is None:
            spec = spec.model_copy(update={"protect": self._spec.protect})
        self.pools[key] = VspherePool(
            name,
            spec,
            vcenter=self.vcenter,
            pool_name=key,
            prefix=f"{self._spec.name}-{key}",
            change_after=self._checks,
            opts=opts,
        )
        return self.pools[key]

    def exports(self) -> dict[str, pulumi.Input[object]]:
        return {"vms": {key: pool.vms for key, pool in self.pools.items()}}

    async def _all_checks(self) -> list[pulumi.Resource]:
        """Runs once the program yields, and so after every `add_pool`."""
        return [pool.preflight for pool in self.pools.values()]
