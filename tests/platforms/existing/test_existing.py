import pytest

from tests.examples import changed, report
from tests.lifecycle import advertised, assert_settled

LAB = {
    "cluster": {"platform": "existing", "name": "lab", "context": "lab", "protect": False},
    "pools": {
        "a": {"gpu": "T4", "nodeNames": ["n1", "n2"], "labels": {"team": "a"}},
        "b": {"gpu": "T4", "nodeNames": ["n3"], "taints": ["dedicated=b:NoSchedule"]},
    },
}


@pytest.mark.parametrize(
    ("changes", "path", "code"),
    [
        ({"pools.a.nodeNames": None}, "pools.a.nodeNames", "missing"),
        ({"pools.a.nodes": 2}, "pools.a.nodes", "conflict"),
        ({"pools.b.nodeNames": ["n1"]}, "pools.b.nodeNames.0", "duplicate"),
        ({"pools.a.gpu": None}, "pools.a.gpu", "missing"),
        ({"pools.a.sharing": {"mode": "qgpu"}}, "pools.a.sharing.mode", "sharing"),
        ({"cluster.kubeconfig": "users:\n- hunter2"}, "cluster.kubeconfig", "secret-in-spec"),
    ],
)
def test_a_rule(changes, path, code):
    (finding,) = report(changed(LAB, changes)).findings
    assert (finding.path, finding.code) == (path, code)
    assert "hunter2" not in str(finding)


@pytest.mark.engine
def test_nodes_are_labelled_moved_repaired_and_left_as_they_were(rehearse):
    rehearsal = rehearse(LAB)
    theirs = {"key": "theirs", "effect": "PreferNoSchedule"}
    before = {"metadata": {"labels": {"team": "old"}}, "spec": {"taints": [theirs]}}
    rehearsal.kube.patch("/api/v1/nodes/n2", before)

    def n2():
        node = rehearsal.kube.get("/api/v1/nodes/n2")
        labels = node["metadata"]["labels"]
        return (
            labels.get("gpustack/pool"),
            labels["team"],
            {t["key"] for t in node["spec"]["taints"]},
        )

    rehearsal.up()
    assert n2() == ("a", "a", {"theirs"})

    rehearsal.change(changed(LAB, {"pools.a.nodeNames": ["n1"], "pools.b.nodeNames": ["n2", "n3"]}))
    rehearsal.up()
    assert n2() == ("b", "old", {"theirs", "dedicated"})
    assert advertised(rehearsal) == {"a": {"nvidia.com/gpu": 1}, "b": {"nvidia.com/gpu": 2}}
    assert_settled(rehearsal)

    rehearsal.kube.patch("/api/v1/nodes/n2", {"metadata": {"labels": {"gpustack/pool": None}}})
    rehearsal.up("--refresh")
    assert n2()[0] == "b"

    rehearsal.destroy()
    assert n2() == (None, "old", {"theirs"})
    assert rehearsal.leftovers() == []
