"""One revision of a stack, without errors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ..stack.plan import Plan
from ..stack.spec import StackSpec
from ..tenancy.plan import Offers


@dataclass(frozen=True)
class Side:
    spec: StackSpec
    plan: Plan

    @cached_property
    def offers(self) -> Offers:
        return self.plan.offers()

    def emptied(self) -> "Side":
        """The same cluster, before it has any pool or tenant."""
        spec = self.spec.model_copy(update={"pools": {}, "tenants": {}})
        return Side(spec, replace(self.plan, pools={}, tenants={}))

    def in_words(self, pool: str, amounts: Mapping[str, int]) -> str:
        offer = self.plan.pools[pool].offer
        named = [name for name in offer.binding if name in amounts]
        return " and ".join(offer.in_words(name, amounts[name]) for name in named) or "nothing"


def renamed(name: str, before: Mapping[str, object], after: Mapping[str, object]) -> str | None:
    """What a removed pool or tenant may have become: an equal new one, or the only new one."""
    added = after.keys() - before.keys()
    if len(added) == 1 and len(before.keys() - after.keys()) == 1:
        return next(iter(added))
    return min((other for other in added if after[other] == before[name]), default=None)
