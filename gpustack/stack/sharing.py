"""Decides what shares each pool's cards, and so which software a stack installs."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core import codes
from ..core.findings import Finding, has_errors, under
from ..core.nodes import NodeNeeds, Pool
from ..core.offers import Offer
from ..core.tenants import Grant
from ..platforms.base import Platform
from ..platforms.plan import NodesPlan
from ..platforms.planning import offer_natively, plan_nodes
from ..software import all_software
from ..software.base import Software, SoftwarePlan
from ..software.planning import plan_software
from ..software.spec import SoftwareSpec
from .draft import Draft


@dataclass
class SharingPlan:
    """`offers` and `nodes` have the pools that can be shared as their specs say."""

    offers: dict[str, Offer] = field(default_factory=dict)
    nodes: dict[str, NodesPlan] = field(default_factory=dict)
    software: list[SoftwarePlan[Any]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def plan_sharing(
    draft: Draft, platform: Platform[Any, Any], pools: Mapping[str, Pool]
) -> SharingPlan:
    result, settings = SharingPlan(), draft.software.model or SoftwareSpec()
    named = _named(settings)
    # Where both could share a pool, naming the software chooses it.
    chosen = {mode for software in named for mode in software.modes}
    native: dict[str, Offer] = {}
    left_to_software = []
    grants = _grants_by_pool(draft)
    for name, pool in pools.items():
        offer, findings = offer_natively(
            platform, pool, draft.pools[name].model, prefer_software=pool.sharing.mode in chosen
        )
        if offer:
            native[name] = offer
            findings += platform.check_grants(pool, grants[name])
        elif not has_errors(findings):
            left_to_software.append(pool)
        result.findings += under(("pools", name), findings)

    has_all_pools = len(pools) == len(draft.pools)
    may_need_more = left_to_software or platform.has_add_ons or draft.queues
    for software in all_software() if may_need_more else named:
        served = software.served(left_to_software if software.modes else pools.values())
        asked_for = draft.queues if software.runs_queues else software in named
        is_used = software.is_used(served, pools.values(), settings)
        if is_used if software.follows_pools else asked_for:
            result.software.append(plan_software(software, served, pools.values(), settings))
        elif software in named and has_all_pools:
            at, message = ("software", software.key), f"no pool uses {software.key}"
            if software.runs_queues:
                message = f"the stack has no queues, so {software.key} is not installed"
            result.findings.append(codes.NO_EFFECT.at(*at, message=message, fix="remove it"))
    # Settings or pools that were left out for their errors would make these findings misleading.
    if draft.software.whole:
        own = (finding for each in result.software for finding in each.findings)
        result.findings += (e for e in own if has_all_pools or e.code != codes.NO_EFFECT.name)

    offers = native | {name: each for plan in result.software for name, each in plan.offers.items()}
    for name in filter(offers.__contains__, pools):
        needs = NodeNeeds()
        for each in result.software:
            needs |= each.needs[name]
        result.offers[name] = offers[name]
        result.nodes[name], clashes = plan_nodes(
            platform, pools[name], draft.pools[name].model, needs, native.get(name)
        )
        result.findings += under(("pools", name), clashes)
    return result


def _grants_by_pool(draft: Draft) -> defaultdict[str, list[Grant]]:
    grants = defaultdict(list)
    for tenant in (part.model for part in draft.tenants.values() if part.model):
        for pool, grant in tenant.pools.items():
            grants[pool].append(grant)
    return grants


def _named(settings: SoftwareSpec) -> list[Software[Any]]:
    """A stack with no `software` is planned without importing any."""
    known = all_software() if settings.model_fields_set else ()
    return [software for software in known if getattr(settings, software.key) is not None]
