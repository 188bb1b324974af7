import pytest

from tests.examples import example, found, report

POOL = "pools.rtx-2080ti"
TWO_ZONES = {"cluster.zones": ["HCM03-1A", "HCM03-1B"], "cluster.subnets": ["sub-a", "sub-b"]}


@pytest.mark.parametrize(
    ("key", "value", "path", "code"),
    [
        ("cluster.name", "gpu", None, "invalid"),
        ("cluster.location", "SGN", None, "invalid"),
        ("cluster.location", "HAN", "cluster.zones.0", "zones"),
        ("cluster.kubernetesVersion", "1.28", None, "invalid"),
        ("cluster.network", None, None, "missing"),
        ("cluster.network", "my-vpc", None, "invalid"),
        ("cluster.sshKey", None, None, "missing"),
        ("cluster.subnets", ["sub-a", "sub-b"], "cluster.zones", "zones"),
        ("cluster.podRange", "10.0.0.1/8", None, "invalid"),
        ("cluster.networkType", "CILIUM_NATIVE_ROUTING", "cluster.podRange", "missing"),
        ("cluster.endpoint", "private", "cluster.privateNodes", "conflict"),
        ("cluster.disk", None, f"{POOL}.disk.type", "missing"),
        ("cluster.disk.size", "10Gi", None, "invalid"),
        ("cluster.overrides.vpcId", "net-a", None, "unknown-key"),
        ("cluster.systemPool.machineType", "g1-standard-4x16-1rtx2080ti", None, "machine"),
        (f"{POOL}.machineType", "s2-general-4x8", None, "machine"),
        (f"{POOL}.machineType", "g2-standard-4x16-3rtx4090", None, "unknown-machine"),
        (f"{POOL}.machineType", "g9-new", f"{POOL}.gpu", "missing"),
        (f"{POOL}.gpu", "T4", None, "machine"),
        (f"{POOL}.gpusPerNode", 2, None, "machine"),
        (f"{POOL}.nodes", 11, None, "invalid"),
        (f"{POOL}.nodes", {"min": 1, "max": 11}, None, "account-limit"),
        (f"{POOL}.nodes", {"min": 0, "max": 2}, "cluster.systemPool", "no-system-nodes"),
        (f"{POOL}.taints", ["a=b:NoSchedule"], "cluster.systemPool", "no-system-nodes"),
        (f"{POOL}.taints", ["a:NoSchedule"], f"{POOL}.taints.0", "invalid"),
        (f"{POOL}.labels", {"k8s.io/a": "b"}, f"{POOL}.labels.k8s.io/a", "reserved"),
        (f"{POOL}.zones", ["HCM03-1B"], None, "zones"),
        (f"{POOL}.create", False, None, "conflict"),
        ("pools.gpu", {"machineType": "g2-standard-16x64-1rtx4090"}, None, "invalid"),
    ],
)
def test_a_mistake_is_found(key, value, path, code):
    assert found("vks-timeslicing", {key: value}).get(path or key) == code


def test_a_pool_chooses_among_several_zones():
    assert found("vks-timeslicing", TWO_ZONES) == {f"{POOL}.zones": "zones"}
    assert found("vks-timeslicing", TWO_ZONES | {f"{POOL}.zones": ["HCM03-1B"]}) == {}


def test_cards_come_from_the_flavor():
    spec = example("vks-timeslicing", {f"{POOL}.machineType": "g2-standard-32x128-4rtx4090"})
    assert report(spec).plan.pools["rtx-2080ti"].offer.capacity == {"nvidia.com/gpu": 16}
