"""Ctrl-C can leave an object in the cluster that Pulumi never learnt of."""

import json

import pytest

from tests.edits.live_stack import LiveStack, tenant
from tests.examples import example
from tests.lifecycle import assert_clean_end
from tests.safety.interruptions import at_object, ctrl_c, interrupted

pytestmark = pytest.mark.engine

TENANTS = {"a": tenant(), "b": tenant(create=False), "c": tenant()}
STACK = example("gke-timesharing", {"tenants": TENANTS})
WITH_NOTEBOOK = """
import gpustack, pulumi

cluster = gpustack.run()
gpustack.Notebook(
    "lab",
    gpustack.NotebookSpec(image="example.com/lab:1", storage="1Gi", timeout=120),
    tenant=cluster.tenants["tenant-a"],
    opts=pulumi.ResourceOptions(depends_on=[cluster]),
)
"""
# Each run adds a tenant, so that no earlier run can have made the object that it stops at.
POINTS = {
    "a": at_object("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies"),
    "ab": at_object("/api/v1/namespaces/b/resourcequotas"),
    "abc": at_object("/apis/rbac.authorization.k8s.io/v1/namespaces/c/rolebindings"),
}


def forget_objects(rehearsal):
    """The state at its worst: every create reached the cluster, and none returned."""
    state = rehearsal.state()
    resources = state["deployment"]["resources"]
    lost = {
        each["urn"]
        for each in resources
        if each["type"].startswith("kubernetes:")
        and not each.get("external")
        and not each["type"].endswith(":Release")
        and not each["outputs"]["metadata"].get("annotations", {}).get("pulumi.com/autonamed")
    }
    resources[:] = [each for each in resources if each["urn"] not in lost]
    for each in resources:
        each["dependencies"] = [urn for urn in each.get("dependencies", ()) if urn not in lost]
        each.pop("propertyDependencies", None)
    file = rehearsal.world.folder / "forgotten.json"
    file.write_text(json.dumps(state))
    rehearsal.pulumi("stack", "import", "--file", str(file))
    return lost


def provide_storage(kube):
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    kube.create(
        "/apis/storage.k8s.io/v1/storageclasses",
        {"metadata": {"name": "disks", "annotations": default}, "provisioner": "example.com/none"},
    )
    volume = {
        "storageClassName": "disks",
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "hostPath": {"path": "/disk"},
    }
    kube.create("/api/v1/persistentvolumes", {"metadata": {"name": "disk"}, "spec": volume})


def test_the_rerun_works(rehearse):
    rehearsal = rehearse(STACK)
    for names, point in POINTS.items():
        rehearsal.change({**STACK, "tenants": {name: TENANTS[name] for name in names}})
        interrupted(rehearsal, rehearsal.up, point, ctrl_c, forks=True)
    stack = LiveStack(rehearsal, STACK)
    assert stack.edit(STACK)

    # The moment between a write and its answer is too short to hit at will.
    lost = forget_objects(rehearsal)
    assert stack.edit(STACK)
    assert lost <= {each["urn"] for each in rehearsal.resources()}
    stack.assert_settled()
    assert stack.edit({"tenants.a.pools.t4.shares": 1})


@pytest.mark.full
def test_it_works_for_every_kind_that_the_software_makes(rehearse):
    sections = example("gke-vcuda", {"software.smokeTest": True})
    rehearsal = rehearse(sections, program=WITH_NOTEBOOK)
    provide_storage(rehearsal.kube)
    rehearsal.up()
    claim = "/api/v1/namespaces/tenant-a/persistentvolumeclaims/lab-work"
    bound = rehearsal.kube.get(claim)
    assert (bound["spec"]["storageClassName"], bound["spec"]["volumeName"]) == ("disks", "disk")
    lost = forget_objects(rehearsal)
    assert {"Job", "DaemonSet", "ConfigMap", "Service"} <= {urn.split(":")[-3] for urn in lost}
    rehearsal.pulumi("up", "--yes")
    assert [(each["op"], each["urn"]) for each in rehearsal.preview().changes] == []
    assert rehearsal.kube.get(claim)["metadata"]["uid"] == bound["metadata"]["uid"]
    assert_clean_end(rehearsal)
