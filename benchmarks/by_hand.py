"""The baseline: a Pulumi program that makes a stack's Kubernetes objects without gpustack."""

import json
from pathlib import Path
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

RBAC = "rbac.authorization.k8s.io"


class Tenant(pulumi.ComponentResource):
    def __init__(self, name: str, tenant: dict[str, Any], provider: k8s.Provider) -> None:
        super().__init__("hand:index:Tenant", name, None, pulumi.ResourceOptions(provider=provider))
        child = pulumi.ResourceOptions(parent=self)
        namespace = k8s.core.v1.Namespace(
            name,
            metadata={
                "name": name,
                "labels": {"gpustack/tenant": name},
                "annotations": {"gpustack/pools": "t4"},
            },
            opts=child,
        ).metadata.name
        hard = {
            "requests.cpu": str(tenant["cpu"]),
            "requests.nvidia.com/gpu": str(tenant["pools"]["t4"]["shares"]),
        }
        k8s.core.v1.ResourceQuota(
            name,
            metadata={"name": "gpustack", "namespace": namespace},
            spec={"hard": hard},
            opts=child,
        )
        k8s.core.v1.LimitRange(
            name,
            metadata={"name": "gpustack", "namespace": namespace},
            spec={"limits": [{"type": "Container", "default_request": {"cpu": "100m"}}]},
            opts=child,
        )
        for role, (group,) in tenant.get("access", {}).items():
            k8s.rbac.v1.RoleBinding(
                name,
                metadata={"name": f"gpustack-{role}", "namespace": namespace},
                role_ref={"api_group": RBAC, "kind": "ClusterRole", "name": role},
                subjects=[{"api_group": RBAC, "kind": "Group", "name": group.partition(":")[2]}],
                opts=child,
            )
        self.register_outputs({})


def main() -> None:
    given = json.loads(Path("given.json").read_text())
    provider = k8s.Provider(
        "cluster", kubeconfig=given["kubeconfig"], kube_client_settings={"qps": 1000, "burst": 2000}
    )
    for each in given["policies"]:
        getattr(k8s.admissionregistration.v1, each["kind"])(
            each["metadata"]["name"],
            metadata=each["metadata"],
            spec=each["spec"],
            opts=pulumi.ResourceOptions(provider=provider),
        )
    for name, tenant in given["tenants"].items():
        Tenant(name, tenant, provider)


if __name__ == "__main__":
    main()
