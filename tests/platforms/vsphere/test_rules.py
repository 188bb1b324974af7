import pytest

from tests.examples import example, found, report

STACK = "vsphere-vms"


def test_the_example_offers_whole_cards_and_needs_no_software():
    plan = report(example(STACK)).plan
    assert plan.findings == ()
    assert {name: pool.offer.capacity for name, pool in plan.pools.items()} == {
        "a100": {"nvidia.com/gpu": 4},
        "t4": {"nvidia.com/gpu": 2},
    }
    assert not plan.software


@pytest.mark.parametrize(
    ("changes", "path", "code"),
    [
        ({"tenants.a": {"pools": {"t4": {"shares": 9}}}}, "tenants", "conflict"),
        ({"software.operator": {"driver": "580.126.20"}}, "software", "conflict"),
        ({"pools.t4.sharing": {"mode": "mps"}}, "pools.t4.sharing", "unknown-key"),
        ({"pools.a100.image": None}, "pools.a100.image", "missing"),
        ({"pools.t4.image": "ubuntu"}, "pools.t4.image", "conflict"),
        ({"pools.t4.nodes": 2}, "pools.t4.nodes", "conflict"),
        ({"pools.t4.cpu": 2}, "pools.t4.cpu", "no-effect"),
        ({"pools.t4.nodeNames": ["a", "a"]}, "pools.t4.nodeNames.1", "duplicate"),
        ({"pools.t4.nodeNames": ["gpu-lab-a100-2"]}, "cluster.name", "duplicate"),
        ({"pools.a100.memory": "10G"}, "pools.a100.memory", "invalid"),
        ({"cluster.name": "x" * 60}, "pools.a100", "invalid"),
        ({"pools.a100.cloudInit": {}}, "pools.a100.cloudInit", "missing"),
        (
            {"pools.a100.cloudInit": {"file": "a", "configKey": "a:b"}},
            "pools.a100.cloudInit",
            "conflict",
        ),
    ],
)
def test_one_mistake_gives_one_finding(changes, path, code):
    assert found(STACK, changes) == {path: code}


def test_inline_cloud_init_is_refused_and_not_quoted():
    (finding,) = report(example(STACK, {"pools.a100.cloudInit": "password: hunter2"})).findings
    assert finding.code == "secret-in-spec"
    assert "hunter2" not in str(finding)
