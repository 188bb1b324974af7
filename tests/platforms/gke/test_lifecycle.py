import json

import pytest

from tests.cli.test_plan import THREE_MISTAKES
from tests.examples import example
from tests.lifecycle import (
    advertised,
    assert_as_planned,
    assert_clean_end,
    assert_settled,
    gpu_pods,
    outcome,
)

pytestmark = pytest.mark.engine


def test_time_sharing(rehearse):
    spec = example("gke-timesharing")
    rehearsal = rehearse(example("gke-timesharing", THREE_MISTAKES))
    refused = rehearsal.pulumi("preview", check=False)
    output = refused.stdout + refused.stderr
    assert refused.status
    assert all(f"{path} [" in output for path in THREE_MISTAKES)
    assert "Traceback" not in output
    assert "gpustack:index" not in output

    rehearsal.change(spec)
    rehearsal.up()
    assert advertised(rehearsal) == {"t4": {"nvidia.com/gpu": 8}}
    assert outcome(rehearsal, "tenant-a", gpu_pods(4)) == {"running": 1, "refused": 3}
    assert outcome(rehearsal, "tenant-b", gpu_pods(4)) == {"running": 4}
    assert_settled(rehearsal)

    outputs = rehearsal.outputs()
    assert outputs["plan"]["pools"]["t4"]["capacity"] == {"nvidia.com/gpu": 8}
    assert "gke-gcloud-auth-plugin" in outputs["kubeconfig"]
    assert "gke-gcloud-auth-plugin" not in json.dumps(rehearsal.state())

    # Unprotecting the cluster is all that `destroy` needs.
    assert rehearsal.pulumi("destroy", "--yes", check=False).status
    assert advertised(rehearsal) == {"t4": {"nvidia.com/gpu": 8}}
    rehearsal.change(example("gke-timesharing", {"cluster.protect": False}))
    rehearsal.up()
    rehearsal.destroy()
    assert rehearsal.resources() == []
    assert rehearsal.leftovers() == []


@pytest.mark.full
def test_production(rehearse):
    spec = example("gke-production")
    rehearsal = rehearse(spec)
    assert {step["op"] for step in rehearsal.preview().changes} == {"create"}
    rehearsal.up()
    assert_as_planned(rehearsal, spec)
    assert_settled(rehearsal)

    pods = gpu_pods(1, nodeSelector={"gpustack/pool": "a100"})
    viewer = outcome(rehearsal, "serving", pods, groups=["oncall@example.com"])
    editor = outcome(rehearsal, "speech", pods, groups=["speech@example.com"])
    assert (viewer, editor) == ({"refused": 1}, {"running": 1})

    rehearsal.platform.autoscale("l4", 3)
    rehearsal.refresh()
    assert rehearsal.preview().changes == []
    assert_clean_end(rehearsal)


@pytest.mark.full
def test_what_exists_is_used_and_kept(rehearse):
    changes = {
        "cluster.create": False,
        "cluster.releaseChannel": None,
        "cluster.protect": False,
        "tenants.tenant-a.create": False,
    }
    rehearsal = rehearse(example("gke-timesharing", changes))
    rehearsal.up()
    assert outcome(rehearsal, "tenant-a", gpu_pods(2)) == {"running": 1, "refused": 1}

    # Turning `create` off hands a namespace over.
    rehearsal.change(example("gke-timesharing", {**changes, "tenants.tenant-b.create": False}))
    rehearsal.up()
    rehearsal.destroy()
    assert len(rehearsal.platform.api.clusters) == 1
    for name in ("tenant-a", "tenant-b"):
        assert rehearsal.kube.get(f"/api/v1/namespaces/{name}")["status"]["phase"] == "Active"
        assert rehearsal.kube.items(f"/api/v1/namespaces/{name}/resourcequotas") == []
