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
_CHECKPOINTS = {"": True, ", no checkpoints": False}


def ratios(runs: int) -> Iterator[Ratio]:
    samples = Samples()
    for _ in range(runs):
        for how, checkpoints in _CHECKPOINTS.items():
            with Rehearsal(_SPEC, checkpoints=checkpoints) as ours:
                _deploy(samples, "gpustack", how, ours)
                objects = made_by(ours)
                if checkpoints:
                    with samples.timing("gpustack refresh"):
                        ours.refresh(expect_no_changes=True)
            with by_hand(_TENANTS, objects, checkpoints=checkpoints) as theirs:
                _deploy(samples, "by hand", how, theirs)
                if made_by(theirs) != objects:
                    sys.exit("error: benchmarks/by_hand.py no longer makes what gpustack makes")
        with opentofu(objects) as tofu:
            with samples.timing("tofu apply"):
                tofu("apply", "-auto-approve")
            with samples.timing("tofu plan"):
                tofu("plan", "-detailed-exitcode")

    for how, checkpoints in _CHECKPOINTS.items():
        most = 1.1 if checkpoints else None
        for command in ("preview", "up"):
            medians = samples[f"gpustack {command}{how}"], samples[f"by hand {command}{how}"]
            yield Ratio(f"First `{command}`{how}", "The hand-written program", *medians, most)
    refresh = samples["gpustack refresh"]
    yield Ratio("`refresh`", "OpenTofu's plan", refresh, samples["tofu plan"], 1)
    for how in _CHECKPOINTS:
        medians = samples[f"gpustack up{how}"], samples["tofu apply"]
        yield Ratio(f"First `up`{how}", "OpenTofu's apply", *medians)


def _deploy(samples: Samples, who: str, how: str, rehearsal: Rehearsal) -> None:
    with samples.timing(f"{who} preview{how}"):
        rehearsal.pulumi("preview")
    with samples.timing(f"{who} up{how}"):
        rehearsal.up()
