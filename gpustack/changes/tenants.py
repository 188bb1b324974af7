"""Changes to tenants."""

from collections.abc import Iterator
from typing import Any

from ..core.impacts import HARMLESS, Effect, Impact
from ..tenancy.plan import TenantPlan
from ..tenancy.pod_settings import pod_needs
from .change import Change, brief, differences
from .side import Side, renamed

STRICTER = Effect(Impact.PODS_MUST_CHANGE, "what drew a warning is then refused")


def tenant_changes(before: Side, after: Side) -> Iterator[Change]:
    old, new = before.plan.tenants, after.plan.tenants
    for name in dict.fromkeys((*old, *new)):
        at = ("tenants", name)
        if name not in old:
            grants = [
                f"{after.in_words(*grant)} of {grant[0]}" for grant in new[name].grants.items()
            ]
            yield Change(at, Impact.IN_PLACE, f"added, with {', '.join(grants) or 'no GPUs'}")
        elif name not in new:
            change = Change.of(at, "removed", _leaving(old[name], before))
            if other := renamed(name, before.spec.tenants, after.spec.tenants):
                hint = f"Removed {name} and added {other}: a rename? A tenant must keep its name"
                change = Change(at, change.impact, f"{change.message}. {hint}")
            yield change
        else:
            yield from _settings(old[name], new[name], before)
            yield from _grants(old[name], new[name], before, after)


def _leaving(tenant: TenantPlan, side: Side) -> Effect:
    protected = side.spec.cluster.protect if tenant.spec.protect is None else tenant.spec.protect
    refused = ", which protect refuses" if protected else ""
    if not tenant.spec.create:
        words = f"the namespace {tenant.namespace} stays, and loses its quota{refused}"
        return Effect(Impact.PODS_MUST_CHANGE, words)
    words = f"the namespace {tenant.namespace} is deleted, with its volume claims{refused}"
    return Effect(Impact.DELETES_DATA, words)


def _settings(old: TenantPlan, new: TenantPlan, before: Side) -> Iterator[Change]:
    at = ("tenants", new.name)
    if old.namespace != new.namespace:
        what = f"{old.namespace} → {new.namespace}"
        yield Change.of((*at, "namespace"), what, _leaving(old, before))
    for keys, what in differences(old.spec, new.spec, skip=("pools", "namespace")):
        stricter = keys == ("enforcement",) and new.spec.enforcement != "warn"
        yield Change.of((*at, *keys), what, STRICTER if stricter else HARMLESS)


def _grants(old: TenantPlan, new: TenantPlan, before: Side, after: Side) -> Iterator[Change]:
    for pool in dict.fromkeys((*old.grants, *new.grants)):
        at = ("tenants", new.name, "pools", pool)
        was, now = old.grants.get(pool), new.grants.get(pool)
        if was is None or now is None:
            effect = Effect(
                Impact.PODS_MUST_CHANGE, "running pods stay, and no new one starts there"
            )
            words = [
                side.in_words(pool, n) if n else "nothing"
                for side, n in ((before, was), (after, now))
            ]
            yield Change.of(at, " → ".join(words), effect if was else HARMLESS)
            continue
        if (
            was != now
            and (words := [before.in_words(pool, was), after.in_words(pool, now)])[0] != words[1]
        ):
            lower = any(now.get(name, amount) < amount for name, amount in was.items())
            effect = Effect(Impact.IN_PLACE, "running pods are not evicted" if lower else "")
            yield Change.of(at, " → ".join(words), effect)
        if edits := _edits(_manifest(old, before, pool), _manifest(new, after, pool)):
            yield Change(at, Impact.PODS_MUST_CHANGE, f"pods on {pool} must {'; '.join(edits)}")


def _manifest(tenant: TenantPlan, side: Side, pool: str) -> dict[str, Any]:
    """What a manifest that works on the pool has in it."""
    offer = side.offers.by_pool[pool]
    single = getattr(offer, "one_per_container", False)
    return {**pod_needs(tenant, side.offers, pool), "limits": set(offer.per_node), "single": single}


def _edits(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """What is no longer needed does no harm, except the name of a scheduler that has gone."""
    edits = []
    if old["limits"] - new["limits"]:
        edits.append(f"ask for {', '.join(sorted(new['limits']))}")
    if new["single"] and not old["single"]:
        edits.append("ask for one share in each container")
    for key in ("nodeSelector", "priorityClassName", "schedulerName", "hostIPC"):
        if key in new and new[key] != old.get(key):
            edits.append(f"set {key}: {brief(new[key])}")
    if "schedulerName" in old.keys() - new.keys():
        edits.append("drop schedulerName")
    for toleration in new.get("tolerations", ()):
        if toleration not in old.get("tolerations", ()):
            edits.append(f"tolerate {toleration['key']}")
    return edits
