"""HAMi on the real engine, with a real second scheduler."""

import pytest

from gpustack.sandbox.errors import SandboxError
from tests.edits.live_stack import LiveStack
from tests.examples import ROOT, changed, example
from tests.lifecycle import advertised, assert_clean_end, assert_settled, gpu_pods, outcome

pytestmark = pytest.mark.engine

GPU, CORES, MEMORY = (f"nvidia.com/gpu{name}" for name in ("", "cores", "mem"))
MANIFESTS = ROOT / "tests" / "cases" / "manifests"


def schedulers(rehearsal, namespace, app):
    pods = rehearsal.kube.items(f"/api/v1/namespaces/{namespace}/pods", labelSelector=f"app={app}")
    return {pod["spec"]["schedulerName"] for pod in pods}


def assert_a_hand_edit_of_the_webhook_is_repaired(rehearsal, sections):
    unconfined = '[{"op": "remove", "path": "/webhooks/0/matchConditions"}]'
    kind, name = "MutatingWebhookConfiguration", "hami-webhook"
    edit = (f"{kind}/{name}", "patch", kind, name, "--type=json", "-p", unconfined)
    LiveStack(rehearsal, sections).spoil_and_repair(edit)


def test_pods_run_up_to_the_grant_and_other_pools_keep_theirs(rehearse):
    lab = example("existing-hami")
    rehearsal = rehearse(lab)
    rehearsal.up()
    assert advertised(rehearsal) == {"a10": {GPU: 40}}

    fractions = gpu_pods(6, {GPU: 1, CORES: 50, MEMORY: 4096})
    assert outcome(rehearsal, "tenant-a", fractions) == {"running": 4, "refused": 2}
    assert schedulers(rehearsal, "tenant-a", "work") == {"hami-scheduler"}
    # Kubernetes counts no memory for these, so only HAMi's own quota can stop the second.
    unstated = gpu_pods(2, {GPU: 1, CORES: 10, f"{MEMORY}-percentage": 60})
    assert outcome(rehearsal, "tenant-b", unstated) == {"running": 1, "pending": 1}
    assert "ResourceQuotaNotFit" in rehearsal.workloads()[-1].reasons[0]
    assert_settled(rehearsal)
    rehearsal.clear_workloads()
    assert_a_hand_edit_of_the_webhook_is_repaired(rehearsal, lab)

    assert outcome(rehearsal, "tenant-a", MANIFESTS / "hami-priority.yaml") == {"running": 1}
    (main,) = rehearsal.kube.get("/api/v1/namespaces/tenant-a/pods/background")["spec"][
        "containers"
    ]
    assert main["env"] == [{"name": "CUDA_TASK_PRIORITY", "value": "1"}]
    card = {f"{GPU}.family": "ampere", f"{GPU}.product": "NVIDIA-A10"}
    assert outcome(rehearsal, "tenant-a", gpu_pods(1, nodeSelector=card)) == {"running": 1}
    rehearsal.clear_workloads()

    mixed = {
        "pools.a10.sharing.clients": 4,
        "software.operator.values": {"cdi": {"enabled": True}},
        "pools.t4": {"gpu": "T4", "nodeNames": ["gpu-03"]},
        "tenants.tenant-b.pools": {"t4": {"shares": 1}},
    }
    rehearsal.change(changed(lab, mixed))
    rehearsal.up()
    assert advertised(rehearsal) == {"a10": {GPU: 16}, "t4": {GPU: 1}}
    for tenant, pool, scheduler in ("a", "a10", "hami"), ("b", "t4", "default"):
        pods = gpu_pods(1, name=pool, nodeSelector={"gpustack/pool": pool})
        assert outcome(rehearsal, f"tenant-{tenant}", pods) == {"running": 1}
        assert schedulers(rehearsal, f"tenant-{tenant}", pool) == {f"{scheduler}-scheduler"}
    assert_clean_end(rehearsal)


def test_pods_start_on_gke_where_the_toolkit_goes_by_cdi(rehearse):
    changes = {
        "pools.t4.sharing": {"mode": "hami"},
        "tenants": {"tenant-a": {"pools": {"t4": {"gpuPercent": 100, "gpuMemory": "8Gi"}}}},
    }
    sections = example("gke-timesharing", changes)
    rehearsal = rehearse(sections)
    rehearsal.up()
    (workload,) = rehearsal.apply("tenant-a", gpu_pods(2, {GPU: 1, CORES: 50, MEMORY: 4096}))
    assert (workload.running, workload.reasons) == (2, ())

    with pytest.raises(SandboxError, match="rehearse each kind alone"):
        rehearsal.change(changed(sections, {"pools.l4": {"machineType": "g2-standard-4"}}))
