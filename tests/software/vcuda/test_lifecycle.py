"""The vcuda example on the real engine, with a real second scheduler."""

import pytest

from tests.edits.live_stack import LiveStack, delete, patch
from tests.examples import changed, example, report
from tests.lifecycle import advertised, assert_clean_end, assert_settled, gpu_pods, outcome

pytestmark = pytest.mark.engine

CORE, MEMORY = "tencent.com/vcuda-core", "tencent.com/vcuda-memory"


def fractions(count, cores, pages):
    return gpu_pods(
        count,
        {CORE: cores, MEMORY: pages},
        schedulerName="gpu-scheduler",
        tolerations=[{"key": "nvidia.com/gpu", "operator": "Exists"}],
    )


def assert_hand_edits_are_repaired(rehearsal, sections):
    namespace = report(sections).plan.software[-1].namespace
    # Registries' controllers give every account a secret, which is theirs to keep.
    account = f"/api/v1/namespaces/{namespace}/serviceaccounts/gpu-scheduler"
    rehearsal.kube.patch(account, {"imagePullSecrets": [{"name": "mirror"}]})
    off = {"spec": {"template": {"spec": {"nodeSelector": {"never": "so"}}}}}
    LiveStack(rehearsal, sections).spoil_and_repair(
        patch("Deployment", namespace, "gpu-scheduler", off),
        patch("ClusterRole", None, "gpustack:gpu-manager", {"rules": []}),
        delete("ConfigMap", namespace, "gpu-scheduler"),
    )
    path = f"/apis/apps/v1/namespaces/{namespace}/deployments/gpu-scheduler"
    assert "nodeSelector" not in rehearsal.kube.get(path)["spec"]["template"]["spec"]


def test_fractions_hold_to_quotas_and_to_single_cards(rehearse):
    sections = example("gke-vcuda", {"software.vcuda.timeout": 30})
    rehearsal = rehearse(sections)
    rehearsal.up()
    assert advertised(rehearsal) == {"t4": {CORE: 100, MEMORY: 58}}
    assert outcome(rehearsal, "tenant-a", fractions(6, 20, 10)) == {"running": 3, "refused": 3}
    assert outcome(rehearsal, "tenant-b", fractions(6, 20, 10)) == {"running": 2, "refused": 4}
    for pod in rehearsal.kube.items("/api/v1/pods", labelSelector="app=work"):
        assert pod["spec"]["schedulerName"] == "gpu-scheduler"
        assert pod["metadata"]["annotations"]["tencent.com/predicate-gpu-idx-0"] == "0"
    assert_settled(rehearsal)
    assert_hand_edits_are_repaired(rehearsal, sections)
    assert rehearsal.preview().changes == []

    rehearsal.clear_workloads()
    tenants = {"tenants.tenant-a.pools.t4": {"gpuPercent": 200}, "tenants.tenant-b.pools": {}}
    rehearsal.change(changed(sections, {"pools.t4.gpusPerNode": 2, **tenants}))
    rehearsal.up()
    # The node rounds down the sum of its cards, and the plan each card.
    assert advertised(rehearsal) == {"t4": {CORE: 200, MEMORY: 117}}
    # Two pods leave 80 cores on the node, but only 40 on each card.
    assert outcome(rehearsal, "tenant-a", fractions(3, 60, 10)) == {"running": 2, "pending": 1}
    assert_clean_end(rehearsal)
