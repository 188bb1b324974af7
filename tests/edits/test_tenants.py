"""Edits of tenants on one live stack. Each test has namespaces of its own."""

import json

import pytest

from tests.edits.live_stack import GPU, LAB, NAMESPACES, WAYS, LiveStack, delete, patch, tenant
from tests.examples import changed
from tests.lifecycle import gpu_pods, outcome
from tests.repeats import in_full
from tests.safety import old_release

pytestmark = pytest.mark.engine

P, G = {"protect": False}, {"create": False}
TENANTS = {
    "a": tenant(**P),
    "b": tenant(**P),
    "c": tenant(**G, **P),
    "e": tenant(),
    "s1": tenant(1, **G, **P),
    "s2": tenant(3, **G, **P),
    "kept": tenant(3, enforcement="warn"),
    "given": tenant(**G),
    "hand": tenant(),
}
STACK = changed(LAB, {"tenants": TENANTS})
RENAMES = {
    "tenants.a": None,
    "tenants.a2": tenant(namespace="a", **P),
    "tenants.b": None,
    "tenants.b2": tenant(namespace="b", **G),
    "tenants.c": None,
    "tenants.c2": tenant(namespace="c", **G, **P),
    "tenants.s1.namespace": "s2",
    "tenants.s2.namespace": "s1",
}


@pytest.fixture(scope="module", params=in_full(["resources", "batches"], but=["resources"]))
def stack(rehearse_for_module, request):
    sections = changed(STACK, WAYS[request.param])
    rehearsal = rehearse_for_module(sections, name="lab")
    rehearsal.up()
    return LiveStack(rehearsal, sections)


def running(stack, namespace, count=7):
    result = outcome(stack.rehearsal, namespace, gpu_pods(count))
    stack.rehearsal.clear_workloads()
    return result.get("running", 0)


def test_renames_and_swaps_keep_everything(stack):
    assert stack.edit(RENAMES)
    assert "delete" not in stack.output
    assert {each.impact for each in stack.changes} == {"in-place"}
    assert [running(stack, name) for name in ("c", "s1", "s2")] == [2, 3, 1]
    stack.assert_settled()


def test_a_move_cannot_lift_its_own_protection(stack):
    assert not stack.edit({"tenants.e.namespace": "e2", "tenants.e.protect": False})
    assert "protect refuses" in stack.changes[0].message
    assert "protect" in stack.output
    assert not stack.kube.find(f"{NAMESPACES}/e2")


def test_a_namespace_that_exists_is_not_taken_over(stack):
    stack.kube.create(NAMESPACES, {"metadata": {"name": "theirs"}})
    assert not stack.edit({"tenants.new": tenant(namespace="theirs")})
    assert "write create: false" in stack.output

    before = stack.data()
    stack.rehearsal.change(changed(stack.sections, {"tenants.new": tenant(namespace="theirs")}))
    assert "write create: false" in stack.rehearsal.up(check=False).output
    stack.rehearsal.change(stack.sections)
    assert stack.data() == before
    stack.assert_marks_and_quotas()


def test_a_tenant_that_leaves_its_namespace_leaves_no_marks(stack):
    handed = {"tenants.kept": tenant(3, **G, **P)}
    assert stack.edit(handed)
    assert stack.edit({"tenants.kept": None})
    assert running(stack, "kept") == 0
    # It was gpustack's once, and is not now.
    assert not stack.edit({"tenants.kept": tenant()})
    assert "write create: false" in stack.output


def test_a_namespaces_own_fields_are_no_drift(stack):
    """Where no writer is on record, the first apply gives them to `before-first-apply`."""
    stack.kube.create(NAMESPACES, {"metadata": {"name": "unsigned"}})
    stack.kube.patch(f"{NAMESPACES}/unsigned", {"metadata": {"managedFields": [{}]}})
    assert stack.edit({"tenants.unsigned": tenant(**G)})
    writers = stack.kube.get(f"{NAMESPACES}/unsigned")["metadata"]["managedFields"]
    assert "before-first-apply" in [each["manager"] for each in writers]
    assert stack.drift() == []


def test_create_cannot_be_turned_on(stack):
    assert not stack.edit({"tenants.given.create": None})
    assert "keep create: false" in stack.changes[0].message
    assert "keep create: false" in stack.output


def test_the_cluster_cannot_be_renamed_in_place(stack):
    stack.rehearsal.change(changed(stack.sections, {"cluster.name": "lab2"}))
    preview = stack.rehearsal.pulumi("preview", check=False)
    stack.rehearsal.change(stack.sections)
    assert preview.status
    assert "the kubeconfig leads to the one that is deployed" in preview.output


def test_hand_edits_are_reported_and_repaired(stack):
    others = {"scopeName": "PriorityClass", "operator": "In", "values": ["none"]}
    nobody = {"objectSelector": {"matchLabels": {"never": "so"}}}
    warn = {"metadata": {"labels": {"gpustack/enforcement": "warn"}}}
    scoped = patch(
        "ResourceQuota",
        "e",
        "gpustack",
        {"spec": {"scopeSelector": {"matchExpressions": [others]}}},
    )
    edits = [
        patch("ResourceQuota", "hand", "gpustack", {"spec": {"hard": {f"requests.{GPU}": "8"}}}),
        # Pulumi's provider takes back what kubectl wrote, but not another tool's.
        (*scoped, "--field-manager=k9s"),
        patch("Namespace", None, "hand", warn),
        patch("Namespace", None, "given", warn),
        delete("RoleBinding", "hand", "gpustack-edit"),
        delete("ResourceQuota", "given", "gpustack"),
        delete("ValidatingAdmissionPolicyBinding", None, "gpustack-other-pods-deny"),
        patch(
            "ValidatingAdmissionPolicyBinding",
            None,
            "gpustack-tenant-pods-deny",
            {"spec": {"matchResources": nobody}},
        ),
        patch("Node", None, "n1", {"metadata": {"labels": {"gpustack/pool": None}}}),
        patch("ClusterPolicy", None, "cluster-policy", {"spec": {"gfd": {"enabled": False}}}),
    ]
    stack.run("kubectl", *edits[0][1:]).check_returncode()
    text = stack.run("gpustack", "status", "lab").stdout
    assert f"ResourceQuota hand/gpustack: spec.hard.requests.{GPU} is " in text
    assert "run `pulumi up --refresh`" in text
    document = json.loads(stack.run("gpustack", "status", "lab", "--format=json").stdout)
    assert [each["namespace"] for each in document["drift"]] == ["hand"]

    stack.edit_by_hand(*edits)
    assert stack.kube.get("/apis/nvidia.com/v1/clusterpolicies/cluster-policy")["spec"]["gfd"][
        "enabled"
    ]
    assert [running(stack, name) for name in ("hand", "e", "default")] == [2, 2, 0]
    [refused] = stack.rehearsal.apply("hand", gpu_pods(1, nodeName="n1"))
    assert "nodeName goes round" in refused.reasons[0]
    stack.assert_settled()


@pytest.mark.parametrize("upsert", ["false", "true"], ids=["post", "apply"])
@pytest.mark.full
def test_the_first_releases_tenants_come_through_edits_made_with_the_upgrade(rehearse, upsert):
    """Its resources are named for tenants, and its fields have owners with random names."""
    first = changed(
        STACK,
        {
            "pools": None,
            "tenants.x": tenant(namespace="y", **P),
            "tenants.y": tenant(namespace="x", **P),
            "tenants.gone": tenant(enforcement="warn", **P),
            "tenants.late": tenant(enforcement="warn", **P),
        },
    )
    first["pools"] = {"t4": {"gpu": "T4", "nodes": 1}}
    first["software"] = {"operator": {"create": False}}
    rehearsal = rehearse(first)
    environment = rehearsal.world.environment
    with old_release.running(rehearsal):
        environment["PULUMI_K8S_UPSERT_EXISTING_OBJECTS"] = upsert
        rehearsal.up()
        del environment["PULUMI_K8S_UPSERT_EXISTING_OBJECTS"]
        handed = {f"tenants.{name}": tenant(**G, **P) for name in ("gone", "late")}
        rehearsal.change(first := changed(first, handed))
        rehearsal.up()
    stack = LiveStack(rehearsal, first)
    untangled = {"tenants.x.namespace": None, "tenants.y.namespace": None}
    assert stack.edit(RENAMES | untangled | {"tenants.gone": None})
    stack.assert_settled()
    assert stack.edit({"tenants.late": None, "tenants.b2.protect": False})

    data = stack.data()
    rehearsal.teardown()
    stack.sections = changed(stack.sections, {"tenants": None})
    stack.assert_marks_and_quotas()
    kept = ("b", "c", "s1", "s2", "given", "gone", "late")
    assert stack.data() == {name: data[name] for name in kept}
