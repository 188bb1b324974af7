"""The Pulumi engine on 200 tenants of four objects each."""

import sys
from collections.abc import Iterator

from gpustack.sandbox.rehearsal import Rehearsal
from gpustack.sandbox.world import Config

from .baselines import by_hand, made_by, opentofu
from .measuring import Ratio, Samples

RUNS = 3

_TENANTS: Config = {
    f"team-{n}": {
        "cpu": 4,
        "access": {"edit": [f"group:team-{n}@example.com"]},
        "pools": {"t4": {"shares": 1}},
    }
    for n in range(200)
}
# The cluster and its operator exist, so gpustack makes nothing but Kubernetes objects.
_SPEC: Config = {
    "cluster": {"platform": "existing", "name": "bench"},
    "pools": {"t4": {"gpu": "T4", "gpusPerNode": 4, "nodes": 2, "accept": ["overcommitted"]}},
    "software": {"operator": {"create": False}},
    "tenants": _TENANTS,
}
_HAND = "The hand-written program"


def ratios(runs: int) -> Iterator[Ratio]:
    samples = Samples()
    for _ in range(runs):
        with Rehearsal(_SPEC, checkpoints=True) as ours:
            _deploy(samples, "gpustack", ours)
            with samples.timing("gpustack refresh"):
                ours.refresh(expect_no_changes=True)
            objects = made_by(ours)
        with by_hand(_TENANTS, objects, checkpoints=True) as theirs:
            _deploy(samples, "by hand", theirs)
            if made_by(theirs) != objects:
                sys.exit("error: benchmarks/by_hand.py no longer makes what gpustack makes")
        with Rehearsal(_SPEC) as ours, samples.timing("gpustack up, no checkpoints"):
            ours.up()
        with opentofu(objects) as tofu:
            with samples.timing("tofu apply"):
                tofu("apply", "-auto-approve")
            with samples.timing("tofu plan"):
                tofu("plan", "-detailed-exitcode")

    def ratio(work: str, against: str, ours: str, theirs: str, most: float | None) -> Ratio:
        return Ratio(work, against, samples[f"gpustack {ours}"], samples[theirs], most)

    yield ratio("First `preview`", _HAND, "first preview", "by hand first preview", 1.1)
    yield ratio("First `up`", _HAND, "up", "by hand up", 1.1)
    yield ratio("`preview` with no change", _HAND, "preview", "by hand preview", 1.1)
    yield ratio("`refresh`", "OpenTofu's plan", "refresh", "tofu plan", 1)
    yield ratio("First `up`", "OpenTofu's apply", "up", "tofu apply", None)
    work = "First `up`, no checkpoints"
    yield ratio(work, "OpenTofu's apply", "up, no checkpoints", "tofu apply", None)


def _deploy(samples: Samples, name: str, rehearsal: Rehearsal) -> None:
    with samples.timing(f"{name} first preview"):
        rehearsal.pulumi("preview")
    with samples.timing(f"{name} up"):
        rehearsal.up()
    with samples.timing(f"{name} preview"):
        rehearsal.pulumi("preview", "--expect-no-changes")
