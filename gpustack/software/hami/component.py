"""The component of HAMi."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pulumi
from pulumi_kubernetes.admissionregistration import v1 as admission
from pulumi_kubernetes.helm import v3 as helm

from ...component import Component, refuse_errors
from ...core import codes
from ...core.findings import Finding, under
from ...core.nodes import NodeNeeds, Pool
from ...core.offers import Offer
from ...core.sharing import check_sharing
from ..base import Installation
from ..namespace import software_namespace
from ..readiness import await_gpus
from ..spec import SoftwareSpec
from ..values import digest
from .chart import NAMESPACE, RELEASE, WEBHOOK, WEBHOOK_CONFIGURATION
from .setup import Setup
from .software import SOFTWARE
from .values import chart_values


class HamiStack(Component):
    """HAMi's device plugin, scheduler and webhook, for the pools whose mode is `hami`.

    Their nodes must carry `gpustack/pool` and the labels in `needs`, and get their driver and
    toolkit from a `GpuOperator` that was given the same pools and settings. It is ready once they
    advertise their GPUs.
    """

    offers: dict[str, Offer]
    """What tenants can be granted, for each pool that it shares."""
    needs: dict[str, NodeNeeds]
    """What the nodes of each of those pools must have."""

    def __init__(
        self,
        name: str,
        pools: Sequence[Pool],
        software: SoftwareSpec | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        setup = Setup(_served(pools), software or SoftwareSpec())
        planned = _plan(setup)
        self.offers, self.needs = dict(planned.offers), dict(planned.needs)
        super().__init__("HamiStack", name, opts)

        ready = software_namespace(self, name, NAMESPACE, setup.pools, setup.settings)
        values = chart_values(setup)
        release = helm.Release(
            name,
            name=RELEASE,
            namespace=NAMESPACE,
            values=values,
            allow_null_values=True,
            max_history=10,
            # The plugin is not ready before the operator has built the driver.
            timeout=setup.spec.timeout,
            opts=self.child(depends_on=ready, delete_before_replace=True),
            **setup.chart.release_arguments(),
        )
        await_gpus(
            self,
            name,
            self.offers,
            depends_on=[release, self._confine_webhook(name, setup, release)],
            timeout=setup.spec.timeout,
            revision=digest([setup.spec.version, values]),
        )
        self.register_outputs({})

    @staticmethod
    def needs_for(
        pools: Sequence[Pool], software: SoftwareSpec | None = None
    ) -> dict[str, NodeNeeds]:
        """`needs`, for pools that are yet to be made. Registers nothing."""
        return dict(_plan(Setup(_served(pools), software or SoftwareSpec())).needs)

    def _confine_webhook(self, name: str, setup: Setup, release: helm.Release) -> pulumi.Resource:
        """Keeps the pods of other pools from HAMi's scheduler, which knows only its own nodes.

        The chart can only go by labels, which pods would then have to carry.
        """
        # The chart's hook rewrites the object with a client that may drop the condition, so each
        # revision of the release applies it again.
        revision = release.status.apply(lambda status: str(status.revision) if status else "")
        condition: admission.MatchConditionPatchArgsDict = {
            "name": "gpustack-pools",
            "expression": setup.webhook_condition,
        }
        return admission.MutatingWebhookConfigurationPatch(
            name,
            metadata={
                "name": WEBHOOK_CONFIGURATION,
                "annotations": {"gpustack/release-revision": revision},
            },
            webhooks=[{"name": WEBHOOK, "match_conditions": [condition]}],
            # It goes with the release. Undone first, it would let the webhook take every pod.
            opts=self.child(retain_on_delete=True),
        )


def _served(pools: Sequence[Pool]) -> list[Pool]:
    return [pool for pool in pools if pool.sharing.mode in SOFTWARE.modes]


def _plan(setup: Setup) -> Installation:
    refuse_errors(_check_pools(setup.pools))
    planned = SOFTWARE.plan(setup.pools, setup.settings)
    refuse_errors(planned.findings)
    return planned


def _check_pools(pools: Sequence[Pool]) -> Iterator[Finding]:
    """What the planner has settled by the time it asks the software."""
    if not pools:
        yield codes.MISSING.at(
            "pools",
            message="no pool has the sharing mode hami",
            fix="pass such a pool, or leave HAMi out",
        )
    for name, count in Counter(pool.name for pool in pools).items():
        if count > 1:
            yield codes.DUPLICATE.at(
                "pools", name, message=f"{count} pools are named {name}", fix="rename all but one"
            )
    for pool in pools:
        yield from under(("pools", pool.name, "sharing"), check_sharing(pool.sharing, pool.gpu))
