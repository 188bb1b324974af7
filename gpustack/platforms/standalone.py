"""Lets a pool's component run the planner's checks when it is used alone."""

from collections.abc import Iterator
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..core import codes
from ..core.fields import Name
from ..core.findings import Finding, under
from ..core.nodes import NodeNeeds, Pool
from ..core.offers import Offer
from ..core.pools import PoolSpec
from ..core.sharing import check_sharing
from ..core.text import shown
from .base import Platform


class PoolParts:
    """What the other parts of a program need to know about a pool."""

    pool: Pool
    """The hardware and sharing, for the component of the GPU software."""
    _offer: Offer | None = None

    @property
    def offer(self) -> Offer:
        """What tenants can be granted, where the platform shares the cards itself."""
        if self._offer is None:
            raise AttributeError(
                f"software shares the pool {self.pool.name}: take the offer from its component"
            )
        return self._offer

    def _plan(
        self, platform: Platform[Any, Any], name: str, spec: PoolSpec, needs: NodeNeeds | None
    ) -> Iterator[Finding]:
        try:
            TypeAdapter(Name).validate_python(name)
        except ValidationError:
            yield codes.INVALID.at(
                message=f"{shown(name)} cannot be a pool's name, which is a node label",
                fix="pass a pool_name of at most 63 of a-z, 0-9 and -",
            )
        if not (pool := platform.describe(name, spec, None)):
            return
        self.pool = pool
        findings = list(under(("sharing",), check_sharing(pool.sharing, pool.gpu)))
        native = pool.sharing.mode in pool.facts.native_modes and (not needs or needs.native_plugin)
        if native and not findings:
            findings = list(platform.check_native(pool, spec))
            if not any(finding.is_error for finding in findings):
                self._offer = platform.native_offer(pool)
        yield from findings
