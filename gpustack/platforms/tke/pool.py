"""The component of a TKE node pool with GPUs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pulumi

from ...component import Component, refuse_errors
from ...core import codes
from ...core.findings import under
from ...core.nodes import NodeNeeds
from ...native import NativeResource
from ..standalone import PoolParts
from . import rules
from .account import TkeAccount
from .inputs import pool_inputs
from .platform import PLATFORM
from .spec import TkeClusterSpec, TkeGroup, TkePoolSpec


@dataclass(frozen=True, kw_only=True)
class TkeNodes:
    """What a node pool needs from outside its spec."""

    security_groups: pulumi.Input[Sequence[pulumi.Input[str]]]
    subnets: pulumi.Input[Sequence[pulumi.Input[str]]] | None = None
    """For a pool whose spec names none."""
    ssh_key: pulumi.Input[str] | None = None
    tags: Mapping[str, pulumi.Input[str]] | None = None

    def inputs(self, group: TkeGroup) -> dict[str, object]:
        return {
            "subnetIds": group.subnets or self.subnets,
            "securityGroupIds": self.security_groups,
            "keyIds": [] if self.ssh_key is None else [self.ssh_key],
            "tags": self.tags or {},
        }


class TkePool(Component, PoolParts[TkeClusterSpec, TkePoolSpec]):
    """A GPU pool on any TKE cluster. A qGPU pool also needs the add-on: `TkeCluster.add_qgpu`.

    `pool_name` is its nodes' `gpustack/pool` label; by default, `name`. `deleted_with` is the
    cluster's resource, if deleting that resource deletes the cluster.
    """

    node_pool: pulumi.CustomResource
    _platform = PLATFORM

    def __init__(
        self,
        name: str,
        spec: TkePoolSpec,
        *,
        cluster_id: pulumi.Input[str],
        location: pulumi.Input[str],
        nodes: TkeNodes,
        pool_name: str | None = None,
        needs: NodeNeeds | None = None,
        account: TkeAccount | None = None,
        deleted_with: pulumi.Resource | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        pool_name = pool_name or name
        findings = [
            *rules.check_pool(pool_name, spec),
            *self._plan(pool_name, spec, needs),
        ]
        if spec.sharing.mode not in ("exclusive", "qgpu"):
            message, fix = f"there is no {spec.sharing.mode} on TKE", "write exclusive or qgpu"
            findings.append(codes.SHARING.at("sharing", "mode", message=message, fix=fix))
        if not spec.subnets and nodes.subnets is None:
            fix = "add subnets to the spec or to TkeNodes"
            findings.append(codes.MISSING.at("subnets", message="the pool has no subnet", fix=fix))
        refuse_errors(under(("pools", pool_name), findings))
        super().__init__("TkePool", name, opts)

        self.node_pool = NativeResource(
            "tke:NodePool",
            name,
            {"location": location, "clusterId": cluster_id}
            | pool_inputs(pool_name, spec, needs)
            | nodes.inputs(spec),
            self.child(
                provider=account
                or self.given(TkeAccount)
                or TkeAccount(name, opts=pulumi.ResourceOptions(parent=self)),
                delete_before_replace=spec.replace == "delete-first" or None,
                deleted_with=deleted_with,
            ),
        )
        self.register_outputs({})
