"""The component of one tenant."""

from collections.abc import Iterable, Sequence
from typing import cast

import pulumi
from pulumi_kubernetes.core import v1 as core
from pulumi_kubernetes.rbac import v1 as rbac

from ..component import Component, refuse_errors
from ..core.errors import RequestError
from ..core.findings import under
from ..core.offers import Offer
from ..core.tenants import Grant, TenantSpec
from ..core.text import fold
from . import marks
from .plan import Offers, container_defaults, plan_tenant
from .pod_settings import PodSettings, pod_settings
from .rules import check_tenant

_OBJECT_NAME = "gpustack"
_RBAC = "rbac.authorization.k8s.io"


class Tenant(Component):
    """A namespace, the quota on it, and who may use it.

    `offers` must hold every GPU pool of the cluster, granted or not: a resource that the quota
    does not name is unlimited. Nobody gets access before the quota holds; with `hold_access`,
    not before you call `grant_access`. `tenant_name` is by default `name`.
    """

    namespace: pulumi.Output[str]
    """Resolves once the quota holds, so workloads that use it are counted."""
    quota: core.ResourceQuota

    def __init__(
        self,
        name: str,
        spec: TenantSpec,
        *,
        offers: Iterable[Offer] | Offers,
        tenant_name: str | None = None,
        hold_access: bool = False,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        tenant_name = tenant_name or name
        offers = offers if isinstance(offers, Offers) else Offers(offers)
        findings = check_tenant(tenant_name, spec, offers, offers.by_pool)
        refuse_errors(under(("tenants", tenant_name), findings))
        super().__init__("Tenant", name, opts)
        self._plan = plan = plan_tenant(tenant_name, spec, offers)
        self._offers = offers
        protect = spec.protect is not False

        namespace = self._namespace(name, protect)
        by_pool = [
            core.ResourceQuota(
                f"{name}.{pool}",
                metadata={"name": f"{_OBJECT_NAME}-{pool}", "namespace": plan.namespace},
                spec=cast("core.ResourceQuotaSpecArgsDict", quota),
                opts=self.child(depends_on=namespace),
            )
            for pool, quota in plan.pool_quotas(offers).items()
        ]
        # Last, so that a higher total never stands without the quotas that divide it.
        self.quota = core.ResourceQuota(
            name,
            metadata={"name": _OBJECT_NAME, "namespace": plan.namespace},
            spec={"hard": plan.quota(offers)},
            # Without its quota, a namespace that stays could take every GPU.
            opts=self.child(protect=protect, depends_on=[namespace, *by_pool]),
        )
        limits: list[pulumi.Resource] = [self.quota, *self._limit_range(name, namespace)]
        self._logical_name, self._limits = name, limits
        if not hold_access:
            self.grant_access()

        ready = pulumi.Output.all(*(resource.urn for resource in limits))
        self.namespace = ready.apply(lambda _: plan.namespace)
        self.register_outputs({"namespace": plan.namespace})

    def pod_settings(self, pool: str | None = None, request: Grant | None = None) -> PodSettings:
        """What this tenant's pod must say. By default, for the least on its default pool."""
        try:
            return pod_settings(self._plan, self._offers, pool, request)
        except RequestError as error:
            raise pulumi.RunError(str(error)) from None

    def _namespace(self, name: str, protect: bool) -> pulumi.Resource:
        plan = self._plan
        labels, annotations = marks.labels(plan), marks.annotations(plan, self._offers)
        if plan.spec.create:
            return core.Namespace(
                name,
                metadata={"name": plan.namespace, "labels": labels, "annotations": annotations},
                opts=self.child(protect=protect),
            )
        patch = core.NamespacePatch(
            name,
            metadata={
                "name": plan.namespace,
                "labels": labels,
                "annotations": {**annotations, "pulumi.com/patchForce": "true"},
            },
            opts=self.child(),
        )
        # Under the created one's name, so turning `create` off lets go of a namespace and keeps
        # it. It fails the preview where the namespace is missing. Read before the patch, it would
        # be out of date at the next refresh.
        core.Namespace.get(name, plan.namespace, opts=self.child(depends_on=patch))
        return patch

    def _limit_range(self, name: str, namespace: pulumi.Resource) -> list[core.LimitRange]:
        requests, limits = container_defaults(self._plan.spec)
        if not requests:
            return []
        item: core.LimitRangeItemArgsDict = {"type": "Container", "default_request": requests}
        if limits:
            item["default"] = limits
        limit_range = core.LimitRange(
            name,
            metadata={"name": _OBJECT_NAME, "namespace": self._plan.namespace},
            spec={"limits": [item]},
            opts=self.child(depends_on=namespace),
        )
        return [limit_range]

    def grant_access(self, after: Sequence[pulumi.Resource] = ()) -> None:
        """Binds the roles of `access`, once the given resources are ready."""
        for role, subjects in self._plan.spec.access or ():
            if not subjects:
                continue
            # A dot cannot be in a tenant's name, so `a.edit` is never another tenant's child.
            rbac.RoleBinding(
                f"{self._logical_name}.{role}",
                metadata={"name": f"{_OBJECT_NAME}-{role}", "namespace": self._plan.namespace},
                role_ref={"api_group": _RBAC, "kind": "ClusterRole", "name": role},
                subjects=[_subject(text) for text in dict.fromkeys(subjects)],
                opts=self.child(depends_on=[*self._limits, *after]),
            )


def _subject(text: str) -> rbac.SubjectArgsDict:
    kind, _, name = text.partition(":")
    if fold(kind) == "serviceaccount":
        namespace, _, name = name.partition("/")
        return {"kind": "ServiceAccount", "namespace": namespace, "name": name}
    return {"api_group": _RBAC, "kind": kind.title(), "name": name}
