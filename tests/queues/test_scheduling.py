"""What the manual says of queues, on the real Kueue, as the tenants' own users."""

import datetime

import pytest

from gpustack.core import kueue
from gpustack.sandbox.waiting import wait_for
from tests.lifecycle import gpu_pods
from tests.queues.lab import LAB, POOLS, unit
from tests.queues.support import (
    GPU,
    job,
    labelled,
    pod,
    pods_on_nodes,
    settled,
    standing,
    status,
    submit,
    with_priority,
)
from tests.repeats import in_full

pytestmark = [pytest.mark.engine, pytest.mark.xdist_group("queues")]


def on_every_pool(usually):
    """`make test` tries each behaviour on one pool, and each pool with some behaviour."""
    return pytest.mark.parametrize("pool", in_full(POOLS, but=[usually]))


def work(pool, count, name="work"):
    limits, spec = unit(pool)
    return gpu_pods(count, limits, name=name, **spec)


def gang(pool, name, count=1):
    limits, spec = unit(pool)
    return job(name, count, limits, **spec)


@on_every_pool("vcuda")
def test_a_department_reclaims_for_its_members_and_caps_them(lab, pool):
    assert submit(lab, "light", work(pool, 8)) == {"running": 8}
    # b has no guarantee of its own, and gets the department's 4.
    submit(lab, "b", work(pool, 7))
    assert standing(lab)["b"]["running"] >= 4
    submit(lab, "light", work(pool, 0))
    assert standing(lab)["b"] == {"running": 6, "queued": 1}
    assert status(lab, LAB).tenants["b"].queued == {"department": 1}
    assert submit(lab, "a", work(pool, 2)) == {"running": 2}
    assert standing(lab)["b"] == {"running": 4, "queued": 3}


@on_every_pool("sliced")
def test_weights_divide_what_is_idle(lab, pool):
    assert submit(lab, "light", work(pool, 8)) == {"running": 8}
    assert submit(lab, "heavy", work(pool, 8)) == {"running": 6, "queued": 2}
    assert standing(lab)["light"] == {"running": 2, "queued": 6}
    assert status(lab, LAB).tenants["light"].queued == {"full": 6}


@on_every_pool("mig")
def test_priorities_order_only_a_tenants_own_work(lab, pool):
    submit(lab, "heavy", with_priority(work(pool, 6), "low"))
    submit(lab, "light", work(pool, 2))
    others = pods_on_nodes(lab, "heavy")
    submit(lab, "light", with_priority(work(pool, 3, "urgent"), "high"))
    running = {each.name: each.running for each in lab.workloads() if each.namespace == "light"}
    assert running == {"work": 0, "urgent": 2}
    assert pods_on_nodes(lab, "heavy") == others


@on_every_pool("whole")
def test_a_job_starts_whole_or_not_at_all(lab, pool):
    submit(lab, "light", work(pool, 6))
    assert submit(lab, "light", gang(pool, "three", 3)) == {"running": 6, "queued": 3}
    (waiting,) = status(lab, LAB).waiting
    assert (waiting.name, waiting.pods) == ("three", 3)
    assert f"over its ceiling on {pool}" in waiting.reason
    assert submit(lab, "light", work(pool, 5)) == {"running": 8}


@on_every_pool("whole")
def test_a_time_limit_is_demanded_and_kept(lab, pool):
    for unfit in (gang(pool, "none"), labelled(work(pool, 1), {kueue.TIME_LIMIT: "3601"})):
        (refused,) = lab.apply("timed", unfit, user="timed")
        assert refused.refused == 1
        assert refused.reasons[0].endswith(f'metadata.labels: {kueue.TIME_LIMIT}: "3600"')
    lasting, brief = (
        labelled(gang(pool, name), {kueue.TIME_LIMIT: limit})
        for name, limit in (("lasting", "3600"), ("brief", "2"))
    )
    submit(lab, "timed", lasting, brief, pod("no-gpu", {}))
    wait_for(lambda: settled(lab)["timed"].get("failed"), "the time limit")
    assert standing(lab)["timed"] == {"running": 2, "refused": 2, "failed": 1}
    assert status(lab, LAB).refused == []


@on_every_pool("sliced")
def test_a_cron_jobs_run_waits_its_turn(lab, pool):
    spec = {"schedule": "* * * * *", "concurrencyPolicy": "Forbid"}
    spec["jobTemplate"] = {"spec": gang(pool, "run")["spec"]}
    cron = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "cron"}, "spec": spec}
    submit(lab, "light", work(pool, 8))
    submit(lab, "light", cron)
    # As if it had missed a run, which it then makes up for at once.
    earlier = datetime.datetime.now(datetime.UTC) - datetime.timedelta(minutes=2)
    missed = {"status": {"lastScheduleTime": earlier.strftime("%Y-%m-%dT%H:%M:%SZ")}}
    lab.kube.patch("/apis/batch/v1/namespaces/light/cronjobs/cron/status", missed)
    (run,) = wait_for(
        lambda: lab.kube.items("/apis/batch/v1/namespaces/light/jobs"), "a run", timeout=90
    )
    path = f"/apis/batch/v1/namespaces/light/jobs/{run['metadata']['name']}"
    settled(lab)
    assert lab.kube.get(path)["spec"]["suspend"]
    submit(lab, "light", work(pool, 7))
    wait_for(lambda: lab.kube.get(path)["status"].get("succeeded"), "the run to end")


def test_an_ordinary_manifest_fills_the_default_pool_first(lab):
    def pools():
        of_node = {node.name: node.pool for node in lab.nodes()}
        return sorted(of_node[node] for node in pods_on_nodes(lab, "two-pools").values())

    assert submit(lab, "two-pools", gpu_pods(2)) == {"running": 2}
    assert pools() == ["whole"] * 2
    assert submit(lab, "two-pools", gpu_pods(5)) == {"running": 4, "queued": 1}
    assert pools() == ["sliced"] * 2 + ["whole"] * 2
    (unfit,) = lab.apply("two-pools", pod("big", {GPU: 2}), user="two-pools")
    assert unfit.reasons[0].endswith('nodeSelector: {gpustack/pool: "whole"}')


def test_cpu_is_queued_too(lab):
    assert submit(lab, "capped", gpu_pods(3, {"cpu": 1})) == {"running": 2, "queued": 1}
    (waiting,) = status(lab, LAB).waiting
    assert waiting.reason == "queued, because of the tenant's cpu of 2"


def test_status_tells_of_scattered_cards(lab):
    for node in ("n1", "n2"):
        on_node = {"gpustack/pool": "whole", "kubernetes.io/hostname": node}
        submit(lab, "light", pod(node, {GPU: 2}, nodeSelector=on_node))
    submit(lab, "heavy", pod("four", {GPU: 4}, **unit("whole")[1]))
    found = status(lab, LAB)
    assert found.tenants["heavy"].queued == {"scattered": 1}
    assert found.waiting[0].reason.endswith("4 shares free, and at most 2 shares on one node")
    assert found.tenants["light"].pools["whole"][GPU].borrowed == 4
    assert found.drift == []


def test_a_stateful_set_scales_in_its_queue(lab):
    def stateful(count):
        manifest = work("whole", count) | {"kind": "StatefulSet"}
        manifest["spec"]["podManagementPolicy"] = "Parallel"
        return manifest

    assert submit(lab, "light", stateful(2)) == {"running": 2}
    assert submit(lab, "light", stateful(9)) == {"running": 8, "queued": 1}
