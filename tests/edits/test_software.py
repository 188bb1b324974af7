"""Edits of the operator and of pools whose nodes stay, on one live stack, in order."""

import pytest

from gpustack.changes.compare import compare
from tests.edits.live_stack import LAB, NAMESPACES, LiveStack, tenant
from tests.examples import changed, report
from tests.lifecycle import gpu_pods, outcome

pytestmark = pytest.mark.engine

SLICED = {"mode": "time-slicing", "clients": 2}
STACK = changed(
    LAB,
    {
        "pools.t4": {"gpu": "T4", "nodeNames": ["n1", "n2"], "sharing": SLICED},
        "pools.old": {"gpu": "T4", "gpusPerNode": 4, "nodeNames": ["n3"]},
        "pools.scaled": {"gpu": "T4", "gpusPerNode": 4, "nodes": 1},
        "tenants.a": tenant(9),
    },
)
POLICY = "/apis/nvidia.com/v1/clusterpolicies/cluster-policy"
ON_T4 = {"nodeSelector": {"gpustack/pool": "t4"}}


def start(rehearse, sections):
    labels = {name: pool.needs.labels for name, pool in report(sections).plan.pools.items()}
    # On the plugin's default config, its nodes go on offering GPUs once the pool is gone.
    labels.pop("scaled", None)
    return LiveStack(rehearse(sections, node_labels=labels), sections)


def nodes_of_pods(stack, **pod):
    outcome(stack.rehearsal, "a", gpu_pods(9, tolerations=[{"operator": "Exists"}], **pod))
    pods = stack.kube.items(f"{NAMESPACES}/a/pods")
    stack.rehearsal.clear_workloads()
    return {each["spec"].get("nodeName") for each in pods} - {None}


def is_refused(stack, edits, words):
    """For edits that `LiveStack.edit` has no rule for. The plan's changes are returned."""
    new = changed(stack.sections, edits)
    stack.rehearsal.change(new)
    preview = stack.rehearsal.pulumi("preview", check=False)
    stack.rehearsal.change(stack.sections)
    assert preview.status, preview.output
    assert words in preview.output, preview.output
    assert "Traceback" not in preview.output
    return compare(report(stack.sections), report(new))


def is_planned(changes, words):
    return any(each.refused and words in each.message for each in changes)


def test_pools_leave_and_the_operator_is_handed_over(rehearse):
    stack = start(rehearse, STACK)
    rehearsal, kube = stack.rehearsal, stack.kube
    kube.create(NAMESPACES, {"metadata": {"name": "theirs"}})
    data = stack.data()
    is_refused(stack, {"software.operator.namespace": "theirs"}, "write create: false")
    rehearsal.up()

    # A template's nodes keep their label and their GPUs, so pods must say where they go.
    assert stack.edit({"pools.scaled": None, "pools.old": None})
    assert any("must select its pool" in each.message for each in stack.changes)
    assert stack.offering_nodes({"n1", "n2", "scaled-node-1"}) == {"n1", "n2", "scaled-node-1"}
    assert nodes_of_pods(stack) == set()
    assert nodes_of_pods(stack, nodeSelector={"gpustack/pool": "scaled"}) == set()
    assert nodes_of_pods(stack, **ON_T4) == {"n1", "n2"}
    assert rehearsal.outputs()["podSettings"]["a"]["t4"]["nodeSelector"] == ON_T4["nodeSelector"]
    stack.assert_settled()

    # Named nodes stop offering theirs, so ordinary manifests run again once the other has gone.
    rehearsal.world.kubelet.leave("scaled-node-1")
    assert stack.edit({"pools.t4.nodeNames": ["n1"]})
    assert stack.offering_nodes({"n1"}) == {"n1"}
    assert nodes_of_pods(stack) == {"n1"}
    assert stack.edit({"pools.t4.nodeNames": ["n1", "n2"]})
    assert stack.offering_nodes({"n1", "n2"}) == {"n1", "n2"}

    kube.create(f"{NAMESPACES}/gpu-operator/configmaps", {"metadata": {"name": "notes"}})
    policy = kube.get(POLICY)["metadata"]["uid"]
    given = {"software.operator.create": False}
    for slip in ({"software.operator.namespace": "theirs"}, {"pools": None, "tenants.a.pools": {}}):
        changes = is_refused(stack, given | slip, "deploy create: false first")
        assert is_planned(changes, "deploy create: false first")
    assert stack.edit(given)
    assert {each.impact for each in stack.changes} == {"in-place"}
    assert "deleted" not in stack.output
    stack.assert_settled()
    changes = is_refused(stack, {"software.operator.create": None}, "keep create: false")
    assert is_planned(changes, "keep create: false")

    # With the user's operator, gpustack cannot stop the plugin on a node that leaves.
    assert stack.edit({"pools.t4.sharing.clients": 3, "pools.t4.nodeNames": ["n1"]})
    assert any("must select its pool" in each.message for each in stack.changes)
    assert nodes_of_pods(stack) == set()
    assert outcome(rehearsal, "a", gpu_pods(9, **ON_T4)) == {"running": 3, "pending": 6}

    rehearsal.teardown()
    assert kube.get(POLICY)["metadata"]["uid"] == policy
    assert kube.get(f"{NAMESPACES}/gpu-operator/configmaps/notes")
    assert stack.data() == data
    labels = [key for node in rehearsal.nodes() for key in node.labels]
    assert [key for key in labels if key.startswith("gpustack/")] == []


def test_an_operator_that_was_there_is_not_taken_over(rehearse):
    sections = changed(LAB, {"software.operator.create": False, "tenants.a": tenant()})
    stack = start(rehearse, sections)
    is_refused(stack, {"software.operator": {"namespace": "nvidia"}}, "write create: false")
    layout = {"mode": "mig", "layout": {"1g.5gb": 7}}
    mixed = {"pools.t4.gpu": "A100-40GB", "pools.t4.sharing": layout, "tenants": None}
    is_refused(stack, mixed, "the pools need mixed as the ClusterPolicy's spec.mig.strategy")
    stack.rehearsal.up()
    changes = is_refused(stack, {"software.operator.create": None}, "keep create: false")
    assert is_planned(changes, "keep create: false")


@pytest.mark.full
def test_an_operator_with_mig_is_handed_over_by_the_steps_that_the_preview_gives(rehearse):
    mig = {"gpu": "A100-40GB", "nodeNames": ["n1"], "sharing": {"mode": "mig", "profile": "1g.5gb"}}
    stack = start(rehearse, changed(LAB, {"pools.t4": mig, "tenants.a": tenant()}))
    stack.rehearsal.up()
    given, words = {"software.operator.create": False}, "copy the entry t4 as all-1g.5gb"
    assert is_planned(is_refused(stack, given, words), words)
    name = stack.kube.get(POLICY)["spec"]["migManager"]["config"]["name"]
    path = f"{NAMESPACES}/gpu-operator/configmaps/{name}"
    text = stack.kube.get(path)["data"]["config.yaml"]
    copied = text.replace("  t4:\n", "  t4: &t4\n").replace(
        "version:", "  all-1g.5gb: *t4\nversion:"
    )
    stack.kube.patch(path, {"data": {"config.yaml": copied}})
    stack.rehearsal.change(changed(stack.sections, given))
    stack.rehearsal.up()
    assert outcome(stack.rehearsal, "a", gpu_pods(3)) == {"running": 2, "refused": 1}
