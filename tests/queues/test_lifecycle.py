"""Queues come to a stack in use, lend and reclaim, and go again. Kueue's own chart is installed."""

import contextlib
import json
import subprocess
import threading

import pytest

from gpustack.changes.compare import compare
from gpustack.core import kueue
from gpustack.kube import KubeError
from gpustack.sandbox.waiting import wait_for
from tests.examples import changed, example, report
from tests.lifecycle import assert_clean_end, assert_settled, gpu_pods
from tests.queues.support import (
    EIGHT_CARDS,
    GPU,
    REAL_CHART,
    job,
    pod,
    pods_on_nodes,
    settled,
    stack,
    status,
    submit,
)

pytestmark = pytest.mark.engine

GRANT = {"pools": {"h100": {"shares": 8}}}
# b's namespace is not gpustack's, so it outlives the stack with whatever Kueue left in it.
PLAIN = stack(
    {"h100": EIGHT_CARDS | {"accept": ["overcommitted"]}},
    {"a": GRANT, "b": GRANT | {"create": False}},
)
QUEUED = changed(PLAIN, {"queues": {}} | {f"tenants.{t}.pools.h100.guaranteed": 4 for t in "ab"})


@contextlib.contextmanager
def never_unlimited(rehearsal, tenant):
    """All through the block, a pod of 9 cards is either refused or held back."""
    done, seen = threading.Event(), []
    nine = pod("nine")
    nine["spec"]["containers"][0]["resources"]["limits"] = {GPU: 9}

    def probe():
        with rehearsal.world.api.connect(tenant) as kube:
            while not done.wait(0.05):
                try:
                    made = kube.create(f"/api/v1/namespaces/{tenant}/pods", nine, dryRun="All")
                    seen.append("gated" if made["spec"].get("schedulingGates") else "unlimited")
                except KubeError as error:
                    seen.append("quota" if "exceeded quota" in error.reason else "refused")

    thread = threading.Thread(target=probe)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
    assert "quota" in seen
    assert "unlimited" not in seen


def deploy(rehearsal, sections):
    rehearsal.change(sections)
    with never_unlimited(rehearsal, "a"), never_unlimited(rehearsal, "b"):
        rehearsal.up()


def jobs(prefix, count):
    return [job(f"{prefix}{number}") for number in range(count)]


def delete_jobs(rehearsal, tenant):
    with rehearsal.world.api.connect(tenant) as kube:
        kube.delete(f"/apis/batch/v1/namespaces/{tenant}/jobs", propagationPolicy="Background")


@pytest.mark.skipif(not REAL_CHART.is_dir(), reason="Kueue's chart is not in ../shared/data")
def test_queues_come_and_go_under_running_work(rehearse):
    queued = changed(QUEUED, {"software.kueue.chart": str(REAL_CHART)})
    rehearsal = rehearse(PLAIN)
    rehearsal.up()
    assert submit(rehearsal, "a", gpu_pods(1), job("older"), pod("bare")) == {"running": 3}
    older = pods_on_nodes(rehearsal, "a")

    (change,) = [each for each in compare(report(PLAIN), report(queued)) if each.path == "queues"]
    assert "does not count them" in change.message
    deploy(rehearsal, queued)
    assert settled(rehearsal) == {"a": {"running": 3}}
    assert pods_on_nodes(rehearsal, "a") == older
    found = status(rehearsal, queued)
    assert [(each.kind, each.name) for each in found.uncounted] == [
        ("Deployment", "work"),
        ("Job", "older"),
        ("Pod", "bare"),
    ]
    assert (found.drift, found.refused, found.unchecked) == ([], [], [])
    assert_settled(rehearsal)
    rehearsal.clear_workloads()

    assert submit(rehearsal, "a", *jobs("a", 8)) == {"running": 8}
    submit(rehearsal, "b", *jobs("b", 4))
    assert settled(rehearsal) == {"a": {"running": 4, "queued": 4}, "b": {"running": 4}}

    rehearsal.change(PLAIN)
    refusal = rehearsal.pulumi("preview", check=False)
    assert refusal.status
    assert "takes the queue from a, and the Job" in refusal.output

    delete_jobs(rehearsal, "b")
    assert settled(rehearsal)["a"] == {"running": 8}
    delete_jobs(rehearsal, "a")
    submit(rehearsal, "b", gpu_pods(2), job("newer"))
    running = pods_on_nodes(rehearsal, "b")
    assert len(running) == 3

    deploy(rehearsal, PLAIN)
    assert pods_on_nodes(rehearsal, "b") == running
    assert not rehearsal.kube.find(f"/apis/{kueue.API_VERSION}/clusterqueues")
    assert submit(rehearsal, "b", gpu_pods(9)) == {"running": 8, "refused": 2}
    # With a finalizer of Kueue's left on one, this would never end.
    rehearsal.clear_workloads()
    assert_clean_end(rehearsal)


@pytest.mark.full
@pytest.mark.parametrize("version", ["1.30", "1.34"])
def test_destroy_under_waiting_work_strands_nothing(rehearse, version):
    rehearsal = rehearse(changed(QUEUED, {"cluster.kubernetesVersion": version}))
    rehearsal.up()
    assert submit(rehearsal, "a", gpu_pods(9)) == {"running": 8, "queued": 1}
    assert submit(rehearsal, "b", gpu_pods(5), job("gang", 3)) == {"running": 4, "queued": 4}
    rehearsal.destroy()
    assert rehearsal.resources() == []
    assert rehearsal.leftovers() == []
    left = [
        *rehearsal.kube.items("/api/v1/namespaces/b/pods"),
        *rehearsal.kube.items("/apis/batch/v1/namespaces/b/jobs"),
    ]
    assert len(left) >= 6
    for each in left:
        assert kueue.MANAGED not in each["metadata"].get("finalizers", ())
        assert not each["spec"].get("schedulingGates")
        assert not each["spec"].get("suspend")


@pytest.mark.full
def test_a_kueue_that_was_there_is_used_and_kept(rehearse):
    theirs = changed(QUEUED, {"software.kueue.create": False})
    rehearsal = rehearse(theirs)
    rehearsal.change(QUEUED)
    assert "did not install" in rehearsal.pulumi("preview", check=False).output

    rehearsal.change(theirs)
    path = "/api/v1/namespaces/kueue-system/configmaps/kueue-manager-config"
    data = rehearsal.kube.get(path)["data"]
    rehearsal.kube.patch(path, {"data": dict.fromkeys(data, "kind: Configuration")})
    assert "IgnoreUndeclared" in rehearsal.pulumi("preview", check=False).output
    rehearsal.kube.patch(path, {"data": data})

    rehearsal.up()
    assert submit(rehearsal, "a", gpu_pods(9)) == {"running": 8, "queued": 1}
    assert_clean_end(rehearsal)
    assert rehearsal.kube.find(path)


@pytest.mark.full
def test_a_cluster_that_the_stack_creates_gets_its_queues(rehearse):
    sections = example("gke-timesharing", {"queues": {}, "tenants.tenant-a.pools.t4.guaranteed": 1})
    rehearsal = rehearse(sections)
    rehearsal.up()
    rehearsal.apply("tenant-b", gpu_pods(8))
    rehearsal.apply("tenant-a", gpu_pods(2))
    assert settled(rehearsal) == {
        "tenant-a": {"running": 1, "queued": 1},
        "tenant-b": {"running": 7, "queued": 1},
    }
    assert_settled(rehearsal)
    assert_clean_end(rehearsal)


@pytest.mark.full
def test_the_example_lab(rehearse):
    lab = example("existing-lab")
    rehearsal = rehearse(lab, name="lab")
    rehearsal.up()
    as_member = {"groups": ["vision@example.edu"]}
    (work,) = rehearsal.apply("vision", gpu_pods(21), **as_member)
    assert (work.running, work.queued) == (20, 1)

    def run(*command):
        folder, variables = rehearsal.project.folder, rehearsal.command_environment()
        return subprocess.run(
            command, cwd=folder, env=variables, capture_output=True, text=True, timeout=120
        ).stdout

    text = run("gpustack", "status", "lab")
    assert "16 shares used of 16 shares granted, with 4 shares guaranteed and 12 shares bor" in text
    assert "Waiting: 1 pod at the tenant's ceiling" in text
    document = json.loads(run("gpustack", "status", "lab", "--format", "json"))
    assert document["tenants"]["vision"]["queued"] == {"ceiling": 1}
    assert document["tenants"]["vision"]["pools"]["l4"][GPU]["borrowed"] == 4

    # While Kueue is down, only the tenant without a queue can start a pod.
    controller = "/apis/apps/v1/namespaces/kueue-system/deployments/kueue-controller-manager"
    rehearsal.kube.patch(controller, {"spec": {"replicas": 0}})
    wait_for(lambda: not rehearsal.world.tunnels, "Kueue to stop")
    assert "has no ready pod" in run("gpustack", "status", "lab")
    assert rehearsal.apply("physics", pod("one"))[0].refused == 1
    on_l4 = {"nodeSelector": {"gpustack/pool": "l4"}}
    assert rehearsal.apply("serving", pod("one", **on_l4))[0].running == 1
    rehearsal.up("--refresh")
    wait_for(lambda: not status(rehearsal, lab).drift, "Kueue to be back")
    assert_clean_end(rehearsal)
