"""The GPU Operator, as the planner sees it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...core.findings import has_errors
from ...core.nodes import NodeNeeds, Pool
from ..base import Installation, Software
from ..spec import SoftwareSpec
from . import rules
from .artifacts import artifacts
from .setup import DEPLOY_LABEL, MODES, Setup
from .spec import OperatorSpec

if TYPE_CHECKING:
    import pulumi


class Operator(Software):
    key = "operator"
    modes = MODES
    prepares = frozenset({"hami"})
    # Keeping NFD off those nodes would do without a label, but not where another NFD runs.
    keep_off = NodeNeeds(labels={f"{DEPLOY_LABEL}.operands": "false"})

    def namespace(self, settings: SoftwareSpec) -> str:
        return (settings.operator or OperatorSpec()).namespace

    def plan(self, pools: Sequence[Pool], settings: SoftwareSpec) -> Installation:
        setup = Setup(pools, settings)
        findings = list(rules.check(setup))
        refused = {each.at[1] for each in findings if each.is_error and each.at[0] == "pools"}
        return Installation(
            findings=findings,
            offers={p.name: setup.offer(p) for p in setup.shared if p.name not in refused},
            needs={pool.name: setup.needs(pool) for pool in pools},
            artifacts=() if has_errors(findings) else artifacts(setup),
        )

    def deploy(
        self,
        name: str,
        pools: Sequence[Pool],
        settings: SoftwareSpec,
        opts: "pulumi.ResourceOptions",
    ) -> "pulumi.Resource":
        from .component import GpuOperator

        return GpuOperator(name, pools, settings, opts)


SOFTWARE = Operator()
