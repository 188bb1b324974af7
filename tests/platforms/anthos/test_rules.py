import pytest

from tests.examples import found

GKECTL = {"config": "user.yaml", "adminKubeconfig": "admin"}
NO_API = {"cluster.project": None, "cluster.location": None}
BY_GKECTL = {**NO_API, "cluster.gkectl": GKECTL}


def findings(changes):
    return found("anthos-passthrough", {"pools.p4.nodes": 3, **changes})


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {**BY_GKECTL, "pools.p4.nodes": 1, "pools.p4.maxSurge": 2},
        {**NO_API, "pools.p4.create": False, "pools.p4.cpu": None, "pools.p4.memory": None},
        {"pools.p4.overrides": {"config": {"enableLoadBalancer": True}}},
    ],
)
def test_accepted(changes):
    assert findings(changes) == {}


@pytest.mark.parametrize(
    ("changes", "path", "code"),
    [
        ({"cluster.project": None}, "cluster.project", "missing"),
        ({"cluster.location": "us-west1-a"}, "cluster.location", "invalid"),
        ({**BY_GKECTL, "cluster.project": "p"}, "cluster.project", "no-effect"),
        ({"pools.p4.nodes": {"min": 1, "max": 3}}, "pools.p4.nodes", "invalid"),
        ({"pools.p4.nodes": 0}, "pools.p4.nodes", "invalid"),
        ({"pools.p4.nodes": 2}, "pools.p4.nodes", "small-pool"),
        ({"pools.p4.memory": "9G"}, "pools.p4.memory", "invalid"),
        ({"pools.p4.cpu": 2}, "pools.p4.cpu", "small-pool"),
        ({"pools.p4.disk.size": "20Gi"}, "pools.p4.disk.size", "machine"),
        ({"pools.p4.labels": {"k8s.io/a": "b"}}, "pools.p4.labels.k8s.io/a", "reserved"),
        ({"pools.p4.maxSurge": 2}, "pools.p4.maxSurge", "no-effect"),
        ({"pools.p4.create": False}, "pools.p4.cpu", "no-effect"),
        ({"pools.p4.overrides.config.cpus": 8}, "pools.p4.overrides.config.cpus", "derived"),
        ({**BY_GKECTL, "pools.p4.overrides.displayName": "a"}, "pools.p4.overrides", "conflict"),
        (
            {"cluster.kubernetesVersion": "1.35", "pools.p4.image": "ubuntu_containerd"},
            "pools.p4.image",
            "invalid",
        ),
    ],
)
def test_reported(changes, path, code):
    assert findings(changes).get(path) == code
