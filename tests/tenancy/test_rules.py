import pytest

from tests.examples import found


@pytest.mark.parametrize(
    ("keys", "path", "code"),
    [
        ({"pools.t4": {"gpuPercent": 50}}, "pools.t4.gpuPercent", "grant"),
        ({"pools.t4": {}}, "pools.t4", "grant"),
        ({"pools.t4.shares": -1}, "pools.t4.shares", "invalid"),
        ({"pools.t4.shares": True}, "pools.t4.shares", "invalid"),
        ({"defaultPool": "l4"}, "defaultPool", "grant"),
        ({"memory": 512}, "memory", "invalid"),
        ({"namespace": "kube-system"}, "namespace", "reserved"),
        ({"namespace": "default"}, "namespace", "reserved"),
        ({"namespace": "tenant-a"}, "namespace", "duplicate"),
        ({"labels": {"gpustack/tenant": "x"}}, "labels.gpustack/tenant", "derived"),
        ({"access": {"edit": ["alice"]}}, "access.edit.0", "invalid"),
        ({"quota": {"nvidia.com/gpu": 1}}, "quota.nvidia.com/gpu", "quota"),
        ({"quota": {"requests.nvidia.com/gpu": 9}}, "quota.requests.nvidia.com/gpu", "quota"),
        ({"quota": {"example.com/fpga": 1}}, "quota.example.com/fpga", "quota"),
        ({"quota": {"pod": 1}}, "quota.pod", "quota"),
        ({"quota": {"pods": 1.5}}, "quota.pods", "quota"),
        ({"quota": {"requests.cpu": 1}}, "quota.requests.cpu", "derived"),
        ({"quota": {"limits.cpu": 2}}, "quota.limits.cpu", "default-limit"),
        ({"defaults": {"cpu": 4}}, "defaults", "conflict"),
        ({"defaults": {"cpu": 1, "limits": {"cpu": "500m"}}}, "defaults", "conflict"),
        ({"accept": ["overcomitted"]}, "accept.0", "invalid"),
        ({"accept": ["grant"]}, "accept.0", "invalid"),
    ],
)
def test_a_tenant_rule(keys, path, code):
    changes = {f"tenants.tenant-b.{key}": value for key, value in keys.items()}
    assert found("gke-timesharing", changes) == {f"tenants.tenant-b.{path}": code}


def test_other_quota_keys_pass():
    quota = {
        "pods": 10,
        "count/jobs.batch": 5,
        "requests.example.com/fpga": 1,
        "fast.storageclass.storage.k8s.io/requests.storage": "1Ti",
    }
    assert found("gke-timesharing", {"tenants.tenant-a.quota": quota}) == {}


def test_competing_pools_need_a_default():
    changes = {"tenants.research.defaultPool": None}
    assert found("gke-production", changes) == {"tenants.research.defaultPool": "competing-pools"}


def test_competing_pools_need_admission_policies_unless_enforcement_only_warns():
    old = {"cluster.kubernetesVersion": "1.29"}
    assert found("gke-production", old) == {"cluster.kubernetesVersion": "competing-pools"}
    assert found("gke-production", {**old, "cluster.enforcement": "warn"}) == {}
