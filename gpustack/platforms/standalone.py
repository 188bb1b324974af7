"""Lets a pool's component run the planner's checks when it is used alone."""

from collections.abc import Iterator
from typing import Generic

from pydantic import TypeAdapter, ValidationError

from ..component import refuse_errors
from ..core import codes
from ..core.fields import Name
from ..core.findings import Finding, under
from ..core.nodes import NodeNeeds, Pool
from ..core.offers import Offer
from ..core.sharing import check_sharing
from ..core.text import shown
from .base import C, P, Platform


class PoolParts(Generic[C, P]):
    """What the other parts of a program need to know about a pool."""

    pool: Pool
    """The hardware and sharing, for the component of the GPU software."""
    _offer: Offer | None = None
    _platform: Platform[C, P]

    @classmethod
    def describe(cls, name: str, spec: P, cluster: C | None = None) -> Pool:
        """`pool`, for a pool that is yet to be made. Checks the spec and registers nothing.

        `name` is its `pool_name`. With `cluster`, the software can also check the nodes' versions.
        """
        findings = [*_check_name(name), *cls._platform.check_pool(name, spec, cluster)]
        if pool := cls._platform.describe(name, spec, cluster):
            findings += under(("sharing",), check_sharing(pool.sharing, pool.gpu))
        refuse_errors(under(("pools", name), findings))
        assert pool, "check_pool has passed"
        return pool

    @property
    def offer(self) -> Offer:
        """What tenants can be granted, where the platform shares the cards itself."""
        if self._offer is None:
            raise AttributeError(
                f"software shares the pool {self.pool.name}: take the offer from its component"
            )
        return self._offer

    def _plan(self, name: str, spec: P, needs: NodeNeeds | None) -> Iterator[Finding]:
        platform = self._platform
        yield from _check_name(name)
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


def _check_name(name: str) -> Iterator[Finding]:
    try:
        TypeAdapter(Name).validate_python(name)
    except ValidationError:
        yield codes.INVALID.at(
            message=f"{shown(name)} cannot be a pool's name, which is a node label",
            fix="pass a pool_name of at most 63 of a-z, 0-9 and -",
        )
