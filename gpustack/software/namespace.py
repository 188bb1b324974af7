"""The namespace that a piece of software runs in."""

from collections.abc import Sequence

import pulumi
from pulumi_kubernetes.core import v1 as core

from ..component import Component
from ..core.nodes import Pool
from .spec import SoftwareSpec

_CRITICAL_CLASSES = ["system-node-critical", "system-cluster-critical"]
# The quota only has to exist. A figure that a cluster could reach would strand new nodes.
_CRITICAL_PODS = "1000000"


def software_namespace(
    owner: Component, name: str, namespace: str, pools: Sequence[Pool], settings: SoftwareSpec
) -> list[pulumi.Resource]:
    """Registers a namespace that admits privileged, critical pods. Depend on all that it gives."""
    created = core.Namespace(
        name,
        metadata={
            "name": namespace,
            "labels": {"pod-security.kubernetes.io/enforce": "privileged"},
        },
        opts=owner.child(),
    )
    resources: list[pulumi.Resource] = [created]
    if any(pool.facts.limits_critical_pods for pool in pools):
        scope: core.ScopedResourceSelectorRequirementArgsDict = {
            "scope_name": "PriorityClass",
            "operator": "In",
            "values": _CRITICAL_CLASSES,
        }
        quota = core.ResourceQuota(
            name,
            metadata={"name": "critical-pods", "namespace": namespace},
            spec={
                "hard": {"pods": _CRITICAL_PODS},
                "scope_selector": {"match_expressions": [scope]},
            },
            opts=owner.child(depends_on=created),
        )
        resources.append(quota)
    login = pulumi.Config("registry").get_secret("dockerConfigJson")
    if settings.pull_secret and login is not None:
        secret = core.Secret(
            name,
            metadata={"name": settings.pull_secret, "namespace": namespace},
            type="kubernetes.io/dockerconfigjson",
            string_data={".dockerconfigjson": login},
            opts=owner.child(depends_on=created),
        )
        resources.append(secret)
    return resources
