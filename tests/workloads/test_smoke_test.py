import pytest

from tests.examples import STACKS, example, found, report
from tests.mocks import one, registered

ON = {"software.smokeTest": True}


def jobs(stack, changes=None):
    resources = registered(example(stack, ON | (changes or {})))
    return [each for each in resources if each.type.endswith(":Job")]


def pod(job):
    return job.inputs["spec"]["template"]["spec"]


@pytest.mark.parametrize("value", [None, False])
def test_it_is_off_unless_asked_for(value):
    assert not jobs("gke-timesharing", {"software.smokeTest": value})


@pytest.mark.parametrize("stack", [name for name in STACKS if name != "vsphere-vms"])
def test_every_pool_gets_a_request_that_it_offers(stack):
    plan = report(example(stack, ON)).plan
    assert len(plan.smoke_test.offers) == len(plan.pools) > 0
    for offer in plan.smoke_test.offers:
        spec = plan.smoke_test.pod(offer)
        limits = spec["containers"][0]["resources"]["limits"]
        assert limits
        assert set(limits) <= set(offer.requestable)
        assert spec["nodeSelector"] == {"gpustack/pool": offer.pool.name}
        assert spec.get("hostIPC", False) == offer.host_ipc


def test_vcuda_gets_its_scheduler_and_an_old_cuda():
    (job,) = jobs("gke-vcuda")
    assert pod(job)["schedulerName"] == "gpu-scheduler"
    assert pod(job)["containers"][0]["image"].endswith("cuda11.2.1")
    newer = {"software.smokeTest": {"image": "example.com/sample:vectoradd-cuda12.5.0"}}
    assert found("gke-vcuda", newer)["software.smokeTest.image"] == "conflict"


def test_the_image_follows_the_mirror_and_is_listed():
    mirror = {"software.registry": "mirror.example.com", "software.pullSecret": "login"}
    (job,) = jobs("gke-timesharing", mirror)
    (listed,) = report(example("gke-timesharing", ON | mirror)).plan.artifacts
    assert pod(job)["containers"][0]["image"] == listed.used
    assert listed.used.startswith("mirror.example.com/nvidia/")
    assert pod(job)["imagePullSecrets"] == [{"name": "login"}]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "reruns"),
    [
        ({"pools.t4.nodes": 2}, False),
        ({"tenants.tenant-a.cpu": 3}, False),
        ({"software.smokeTest": {"timeout": 60}}, False),
        ({"pools.t4.sharing.clients": 4}, True),
        ({"pools.t4.machineType": "n1-standard-8"}, True),
        ({"software.operator": {}}, True),
    ],
)
def test_what_reruns_it(change, reruns):
    (before,), (after,) = jobs("gke-timesharing"), jobs("gke-timesharing", change)
    assert (before.inputs["metadata"]["name"] != after.inputs["metadata"]["name"]) == reruns


def test_pools_without_nodes_and_skipped_pools_are_left_out():
    assert not jobs("gke-timesharing", {"pools.t4.nodes": 0})
    assert jobs("gke-timesharing", {"pools.t4.nodes": {"min": 0, "max": 1}})
    assert not jobs("gke-timesharing", {"software.smokeTest": {"skip": ["t4"]}})
    typo = {"software.smokeTest": {"skip": ["t5"]}}
    assert found("gke-timesharing", typo) == {"software.smokeTest.skip.0": "invalid"}


def test_it_comes_after_the_pool_and_before_access():
    access = {"tenants.tenant-a.access": {"edit": ["user:a@example.com"]}}
    resources = registered(example("gke-timesharing", ON | access))
    job = one(resources, "Job")
    assert one(resources, "NodePool", "gpustack-t4").urn in job.request.dependencies
    assert job.urn in one(resources, "RoleBinding").request.dependencies


def test_a_pool_that_grows_only_on_request_is_left_out_with_a_warning():
    queued = {"pools.t4.queuedProvisioning": True, "pools.t4.nodes": {"min": 0, "max": 2}}
    assert not jobs("gke-timesharing", queued)
    assert found("gke-timesharing", ON | queued) == {"software.smokeTest": "untested-pool"}
    skipped = {"software.smokeTest": {"skip": ["t4"]}}
    assert found("gke-timesharing", queued | skipped) == found("gke-timesharing", queued) == {}
