import json

import pytest
import yaml

from gpustack import Grant, RequestError
from tests.cli.commands import gpustack
from tests.examples import example, found, report

VCUDA = "tencent.com/vcuda-"
QGPU = "tke.cloud.tencent.com/qgpu-"


def settings(stack, tenant, changes=None, **request):
    plan = report(example(stack, changes)).plan
    return plan.pod_settings(tenant, request=Grant(**request) if request else None)


@pytest.mark.parametrize(
    ("stack", "tenant", "asked", "limits"),
    [
        ("gke-timesharing", "tenant-a", {}, {"nvidia.com/gpu": 1}),
        ("gke-production", "research", {"shares": 8}, {"nvidia.com/gpu": 8}),
        (
            "gke-vcuda",
            "tenant-a",
            {"gpuPercent": 20, "gpuMemory": "2560Mi"},
            {f"{VCUDA}core": 20, f"{VCUDA}memory": 10},
        ),
        ("tke-qgpu", "tenant-a", {"gpuPercent": 30}, {f"{QGPU}core": 30, f"{QGPU}memory": 4}),
        ("tke-qgpu", "tenant-b", {"gpuPercent": 200}, {f"{QGPU}core": 200}),
        (
            "existing-hami",
            "tenant-a",
            {"gpuPercent": 200, "gpuMemory": "20Gi"},
            {"nvidia.com/gpu": 2, "nvidia.com/gpucores": 100, "nvidia.com/gpumem": 10240},
        ),
    ],
)
def test_a_request_in_the_pools_own_units(stack, tenant, asked, limits):
    given = settings(stack, tenant, **asked).resources["limits"]
    assert {name: int(amount) for name, amount in given.items()} == limits


@pytest.mark.parametrize(
    ("stack", "tenant", "asked", "nearest"),
    [
        ("gke-timesharing", "tenant-b", {"shares": 2}, "1 share"),
        ("gke-production", "research", {"shares": 9}, "8 shares"),
        ("gke-production", "speech", {"shares": 5}, "4 shares"),
        ("tke-qgpu", "tenant-a", {"gpuPercent": 33}, "35"),
        ("tke-qgpu", "tenant-b", {"gpuPercent": 160}, "200"),
        ("tke-qgpu", "tenant-a", {"gpuPercent": 30, "gpuMemory": "2900Mi"}, "3Gi"),
        ("tke-qgpu", "tenant-b", {"gpuPercent": 30, "gpuMemory": "16Gi"}, "14Gi"),
        ("gke-vcuda", "tenant-b", {"gpuPercent": 50, "gpuMemory": "1Gi"}, "40%"),
    ],
)
def test_an_impossible_request_gets_the_nearest(stack, tenant, asked, nearest):
    with pytest.raises(RequestError, match=f"the nearest is {nearest}$"):
        settings(stack, tenant, **asked)


def test_a_pod_is_asked_for_no_more_than_its_pool_needs():
    assert set(settings("gke-timesharing", "tenant-a").pod) == {"tolerations"}
    assert settings("gke-production", "vision").pod["nodeSelector"] == {"gpustack/pool": "l4"}
    assert settings("gke-vcuda", "tenant-a").pod["schedulerName"] == "gpu-scheduler"
    assert settings("gke-timesharing", "tenant-a", {"pools.t4.sharing.mode": "mps"}).pod["hostIPC"]


@pytest.mark.parametrize(
    ("grant", "key", "code"),
    [
        ({"gpuPercent": 33}, "gpuPercent", "grant"),
        ({"gpuPercent": 5}, "gpuMemory", "grant"),
        ({"gpuPercent": 50, "gpuMemory": "1500Mi"}, "gpuMemory", "unusable-grant"),
        ({"shares": 1}, "shares", "grant"),
    ],
)
def test_a_grant_must_suit_the_pools_units(grant, key, code):
    path = "tenants.tenant-a.pools.t4"
    assert found("tke-qgpu", {path: grant}) == {f"{path}.{key}": code}


@pytest.mark.slow
def test_the_command_prints_what_to_paste():
    printed = yaml.safe_load(gpustack("pod", "gke-production", "research", "l4").stdout)["spec"]
    assert printed["nodeSelector"] == {"gpustack/pool": "l4"}
    assert printed["containers"][0]["resources"] == {"limits": {"nvidia.com/gpu": "1"}}

    result = gpustack("pod", "gke-production", "research", "--shares", 4, "--format", "json")
    assert json.loads(result.stdout)["resources"]["limits"] == {"nvidia.com/gpu": "4"}

    refused = gpustack("pod", "gke-production", "vision", "h100")
    assert (refused.returncode, refused.stdout) == (1, "")
    assert "write l4" in refused.stderr
