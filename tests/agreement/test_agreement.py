"""The plan and Kubernetes agree, on random specs over every mode."""

import collections
import itertools
import json

import pytest

from gpustack.core.sharing import MODES
from gpustack.kube import KubeError
from gpustack.sandbox.errors import SandboxError
from gpustack.sandbox.rehearsal import Rehearsal
from tests.agreement.specs import SITES, generate
from tests.agreement.trial import Verdict, trial
from tests.examples import report
from tests.repeats import in_full

# HAMi brings the operator with it, so three specs reach every mode. TKE's has pods
# that a node's totals would hold, and its cards do not.
FEW = {"gke": 12, "hami": 48, "tke": 20}
SEEDS = range(25)
IN_A_ROW = 5


def test_the_generated_specs_are_valid():
    for site in SITES:
        for seed in SEEDS:
            case = generate(site, seed)
            planned = report(case.sections)
            assert not planned.has_errors, (str(case), planned.findings)


def test_the_few_specs_cover_every_mode():
    cases = [generate(*pair) for pair in FEW.items()]
    pools = [pool for case in cases for pool in case.pools.values()]
    assert {pool.mode for pool in pools} == set(MODES)
    text = json.dumps([case.sections for case in cases])
    assert all(word in text for word in ("layout", "rename", "defaultPool", "NoExecute"))
    sizes = [size for pool in pools for size in pool.sizes]
    assert {sum(size.allowed.values()) > size.room for size in sizes} == {True, False}


def sandbox(case, rehearse=Rehearsal):
    labels = {name: pool.needs.labels for name, pool in report(case.sections).plan.pools.items()}
    return rehearse(case.sections, node_labels=labels)


@pytest.mark.engine
@pytest.mark.parametrize("site", in_full(FEW, but=["gke"]))
def test_a_spec_agrees(rehearse, site):
    case = generate(site, FEW[site])
    verdict = trial(sandbox(case, rehearse), case)
    assert verdict.disagreements == []
    assert verdict.counts["running"]
    assert verdict.counts["refused"]


def sweep(site, seeds):
    """One stack is changed from spec to spec. After a failure, a new one takes over."""
    cases = collections.deque(generate(site, seed) for seed in seeds)
    while cases:
        with sandbox(cases[0]) as rehearsal:
            while cases:
                case = cases.popleft()
                try:
                    yield case, trial(rehearsal, case)
                except (SandboxError, KubeError) as error:
                    yield case, Verdict([str(error)])
                    break


@pytest.mark.engine
@pytest.mark.full(longest=True)
def test_a_hundred_specs_agree(capsys):
    totals, disagreeing = collections.Counter(), []
    with capsys.disabled():
        # The sites take turns, so that a fault in any of them shows early.
        for first, site in itertools.product(SEEDS[::IN_A_ROW], SITES):
            for case, verdict in sweep(site, SEEDS[first : first + IN_A_ROW]):
                totals.update(verdict.counts, specs=1, disagreements=len(verdict.disagreements))
                word = "DISAGREES" if verdict.disagreements else "agrees"
                line = f"{case} {word}: {dict(+verdict.counts)}"
                print(line, *verdict.disagreements, sep="\n    ", flush=True)
                if verdict.disagreements:
                    disagreeing.append((str(case), verdict.disagreements))
        print(", ".join(f"{name}: {count}" for name, count in totals.items()), flush=True)
    assert disagreeing == []
