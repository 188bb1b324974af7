import json

import pytest

from gpustack.sandbox.tke.addons import values_of
from tests.examples import example
from tests.lifecycle import assert_as_planned, assert_clean_end, assert_settled, gpu_pods, outcome

pytestmark = pytest.mark.engine

CORE, MEMORY = "tke.cloud.tencent.com/qgpu-core", "tke.cloud.tencent.com/qgpu-memory"


def test_qgpu_beside_whole_cards(rehearse):
    changes = {"pools.whole.machineType": "GN7.2XLARGE32", "software.qgpu.placement": "spread"}
    sections = example("tke-qgpu", changes)
    rehearsal = rehearse(sections)
    tke = rehearsal.platform
    rehearsal.up()
    assert_as_planned(rehearsal, sections)
    (install,) = tke.api.requests("InstallAddon")
    assert values_of(install)["config"] == {"priority": "spread"}
    fractions = gpu_pods(3, {CORE: 30, MEMORY: 5})
    assert outcome(rehearsal, "tenant-a", fractions) == {"running": 2, "refused": 1}
    assert outcome(rehearsal, "tenant-b", gpu_pods(2, {CORE: 200})) == {"running": 1, "refused": 1}
    state = json.dumps(rehearsal.state())
    assert tke.api.secret_key not in state
    assert rehearsal.world.api.token not in state
    assert_settled(rehearsal)
    assert_clean_end(rehearsal)
