import pytest

from tests.examples import example, found, report

A100 = {"machineType": "a2-highgpu-1g", "gpu": None}


def pool(**keys):
    return {f"pools.t4.{key}": value for key, value in keys.items()}


def cluster(**keys):
    return {f"cluster.{key}": value for key, value in keys.items()}


@pytest.mark.parametrize(
    ("keys", "path", "code"),
    [
        ({"machineType": "n2-standard-8"}, "machineType", "machine"),
        ({"machineType": "n1-standard-3"}, "machineType", "machine"),
        ({"machineType": "n1-standard-64"}, "machineType", "machine"),
        ({"machineType": "g4-standard-6", "gpu": None}, "machineType", "machine"),
        ({"machineType": "g2-standard-8"}, "gpu", "machine"),
        ({"machineType": "g9-standard-8"}, "machineType", "unknown-machine"),
        ({**A100, "gpusPerNode": 2}, "gpusPerNode", "machine"),
        ({"machineType": "a3-highgpu-1g", "gpu": None}, "spot", "machine"),
        ({"gpusPerNode": 3}, "gpusPerNode", "machine"),
        ({"gpu": "L4"}, "machineType", "machine"),
        ({"gpu": "RTX 4090"}, "gpu", "machine"),
        ({"gpu": "T5"}, "gpu", "invalid"),
        ({"gpu": None}, "gpu", "missing"),
        ({"disk": {"type": "hyperdisk-balanced"}}, "disk.type", "machine"),
        ({"disk": {"size": "5Gi"}}, "disk.size", "invalid"),
        ({"sharing": {"mode": "mps", "clients": 1}}, "sharing.clients", "sharing"),
        ({"sharing.rename": True}, "sharing.rename", "sharing"),
        ({**A100, "sharing": {"mode": "mig", "profile": "4g.20gb"}}, "sharing.profile", "sharing"),
        (
            {**A100, "sharing": {"mode": "mig", "layout": {"1g.5gb": 2}}},
            "sharing.layout",
            "sharing",
        ),
        ({"image": "ubuntu", "driver": "latest"}, "driver", "driver"),
        ({"spot": True, "reservation": "mine"}, "reservation", "conflict"),
        ({"flexStart": True}, "nodes", "conflict"),
        ({"queuedProvisioning": True, "nodes": {"min": 1, "max": 2}}, "nodes", "conflict"),
        ({"zones": ["us-central1-a", "us-central1-b"]}, "nodes", "zones"),
        ({"zones": ["europe-west4-a"]}, "zones.0", "zones"),
        ({"taints": ["nvidia.com/gpu=present:NoSchedule"]}, "taints.0", "reserved"),
        ({"labels": {"x.gke.io/a": "b"}}, "labels.x.gke.io/a", "reserved"),
        ({"labels": {"gpustack/pool": "b"}}, "labels.gpustack/pool", "derived"),
        ({"overrides": {"node_config": {"SPOT": True}}}, "overrides.node_config.SPOT", "derived"),
        ({"overrides": {"nodeConfig": {"tag": []}}}, "overrides.nodeConfig.tag", "unknown-key"),
        ({"overrides": {"maxPodsPerNode": "many"}}, "overrides.maxPodsPerNode", "invalid"),
        ({"create": False, "maxSurge": 2}, "maxSurge", "no-effect"),
    ],
)
def test_a_pool_rule(keys, path, code):
    assert found("gke-timesharing", pool(**keys)) == {f"pools.t4.{path}": code}


@pytest.mark.parametrize(
    ("keys", "path", "code"),
    [
        ({"name": "1st"}, "name", "invalid"),
        ({"endpoint": "private"}, "privateNodes", "conflict"),
        ({"podRange": "pods"}, "subnets", "missing"),
        ({"podRange": "10.0.0.1/8"}, "podRange", "invalid"),
        ({"podRange": "10.0.0.0/8", "serviceRange": "10.1.0.0/20"}, "serviceRange", "conflict"),
        ({"subnets": ["a"]}, "network", "missing"),
        ({"network": "n", "subnets": ["regions/us-east1/subnetworks/a"]}, "subnets", "conflict"),
        ({"rbacGroup": "teams@example.com"}, "rbacGroup", "invalid"),
        ({"systemPool": {"nodes": 0}}, "systemPool.nodes", "invalid"),
        ({"systemPool": {"machineType": "g2-standard-4"}}, "systemPool.machineType", "machine"),
        ({"tags": {"Team": "a"}}, "tags.Team", "invalid"),
        ({"overrides": {"deletionProtection": False}}, "overrides.deletionProtection", "derived"),
        ({"create": False}, "releaseChannel", "no-effect"),
    ],
)
def test_a_cluster_rule(keys, path, code):
    assert found("gke-timesharing", cluster(**keys)) == {f"cluster.{path}": code}


@pytest.mark.parametrize(
    ("keys", "per_node"),
    [
        ({"sharing": None, "gpusPerNode": 4}, 4),
        ({"gpu": "V100", "sharing.mode": "TIME_SHARING"}, 8),
        ({"gpu": "nvidia-tesla-t4", "machineType": "custom-6-24576"}, 8),
        ({"machineType": "g2-standard-24", "gpu": None}, 16),
        ({"machineType": "g2-standard-32", "gpu": "l4"}, 8),
        ({**A100, "sharing": {"mode": "mig", "profile": "2g.10gb", "clients": 2}}, 6),
    ],
)
def test_what_a_node_offers(keys, per_node):
    plan = report(example("gke-timesharing", pool(**keys))).plan
    assert not plan.findings
    assert plan.pools["t4"].offer.per_node == {"nvidia.com/gpu": per_node}
