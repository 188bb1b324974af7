"""Plans software for a component that is used alone, with the planner's own checks."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..component import refuse_errors
from ..core import codes
from ..core.findings import Finding, under
from ..core.nodes import NodeNeeds, Pool
from ..core.sharing import check_sharing
from ..core.text import listed
from .base import Installation, Software
from .spec import SoftwareSpec


def checked_plan(software: Software, pools: Sequence[Pool], settings: SoftwareSpec) -> Installation:
    """`pools` may hold those of other software too."""
    refuse_errors(_check_pools(software, pools))
    planned = software.plan(software.served(pools), settings)
    refuse_errors(planned.findings)
    return planned


def needs_of_all(
    software: Software, pools: Sequence[Pool], planned: Installation
) -> dict[str, NodeNeeds]:
    return {pool.name: planned.needs.get(pool.name, software.keep_off) for pool in pools}


def _check_pools(software: Software, pools: Sequence[Pool]) -> Iterator[Finding]:
    """What the planner has settled by the time it asks the software."""
    if not software.served(pools):
        yield codes.MISSING.at(
            "pools",
            message=f"no pool has the sharing mode {listed(sorted(software.modes))}",
            fix=f"pass such a pool, or leave {software.key} out",
        )
    for name, count in Counter(pool.name for pool in pools).items():
        if count > 1:
            yield codes.DUPLICATE.at(
                "pools", name, message=f"{count} pools are named {name}", fix="rename all but one"
            )
    for pool in pools:
        yield from under(("pools", pool.name, "sharing"), check_sharing(pool.sharing, pool.gpu))
