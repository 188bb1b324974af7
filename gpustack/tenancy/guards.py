"""The component of a cluster's admission policies and priority classes."""

import hashlib
from collections.abc import Iterable
from typing import Any, Literal, cast

import pulumi
from pulumi_kubernetes.admissionregistration import v1 as admission
from pulumi_kubernetes.meta import v1 as meta
from pulumi_kubernetes.scheduling import v1 as scheduling

from ..component import Component
from ..core.offers import Offer
from . import policies
from .plan import CLASS_PREFIX, Offers, has_policies

_ACTIONS = {"deny": ["Deny"], "warn": ["Warn", "Audit"]}


class Guards(Component):
    """Closes the ways round a tenant's quota. A cluster has one, for all its pools.

    `outside` says what happens to a GPU request in a namespace that is no tenant's. Exempt the
    GPU software's namespaces. Kubernetes before 1.30 gets only the priority classes.
    """

    def __init__(
        self,
        name: str,
        *,
        offers: Iterable[Offer] | Offers,
        outside: Literal["deny", "warn"] = "warn",
        exempt_namespaces: Iterable[str] = ("gpu-operator",),
        kubernetes_version: str | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("Guards", name, opts)
        offers = offers if isinstance(offers, Offers) else Offers(offers)
        for pool in offers.competing(offers.by_pool):
            scheduling.PriorityClass(
                f"{name}-{pool}",
                metadata={"name": f"{CLASS_PREFIX}{pool}"},
                # That of a pod with no class: this one only picks a quota.
                value=0,
                description=f"Counts a pod in its tenant's quota for the GPU pool {pool}",
                opts=self.child(),
            )
        if has_policies(kubernetes_version):
            tenants = {action: policies.tenant_namespaces(action) for action in _ACTIONS}
            for key, policy in policies.tenant_policies(offers).items():
                self._enforce(name, key, policy, tenants)
            others = {str(outside): policies.other_namespaces(exempt_namespaces)}
            for key, policy in policies.outsider_policies().items():
                self._enforce(name, key, policy, others)
        self.register_outputs({})

    def _enforce(
        self, name: str, key: str, policy: policies.Policy, namespaces: dict[str, Any]
    ) -> None:
        """`namespaces` has a selector for each action."""
        created = admission.ValidatingAdmissionPolicy(
            f"{name}-{key}",
            metadata=_metadata(f"gpustack-{key}"),
            spec=cast("admission.ValidatingAdmissionPolicySpecArgsDict", policy.spec()),
            opts=self.child(),
        )
        for action, selector in namespaces.items():
            admission.ValidatingAdmissionPolicyBinding(
                f"{name}-{key}-{action}",
                metadata=_metadata(f"gpustack-{key}-{action}"),
                spec={
                    "policy_name": f"gpustack-{key}",
                    "validation_actions": _ACTIONS[action],
                    "match_resources": {"namespace_selector": {"match_expressions": selector}},
                },
                opts=self.child(depends_on=created),
            )


def _metadata(name: str) -> meta.ObjectMetaArgsDict:
    """Under Pulumi's random field manager, a rerun conflicts with a write that Ctrl-C cut short."""
    stack = hashlib.sha256(f"{pulumi.get_project()}/{pulumi.get_stack()}".encode()).hexdigest()
    manager = f"pulumi-kubernetes-{stack[:8]}"
    return {"name": name, "annotations": {"pulumi.com/patchFieldManager": manager}}
