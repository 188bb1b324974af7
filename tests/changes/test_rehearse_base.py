"""The impacts of `plan --base`, held against what the real engine does."""

import json
import subprocess

import pytest
import yaml

from tests.cli.commands import gpustack
from tests.examples import changed, example, write_stack
from tests.lifecycle import gpu_pods

T4 = {"machineType": "n1-standard-4", "gpu": "T4", "nodes": 1}
SLICED = T4 | {"sharing": {"mode": "time-slicing", "clients": 4}}


def edited(folder, base, head):
    """A stack file that is `base` in the last commit, and `head` in the working copy."""
    write_stack(folder, base)
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Base"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True, timeout=60)
    return write_stack(folder, head)


def rehearsed(stack, *arguments, status=0):
    result = gpustack("rehearse", stack, "--base", "HEAD", "--format", "json", *arguments)
    assert result.returncode == status, result.stderr
    return json.loads(result.stdout), result.stderr


def having(impact, document):
    """The pools and tenants for which the plan foretold an impact."""
    paths = [change["path"] for change in document["changes"] if change["impact"] == impact]
    return {path.split(".")[1] for path in paths}


def namespaces(resources):
    return {each["name"] for each in resources if each["type"].endswith(":Namespace")}


@pytest.mark.engine
@pytest.mark.forks
def test_the_impacts_are_what_the_engine_does(tmp_path):
    pools = {"split": SLICED, "spot": T4, "grown": T4, "taint": T4}
    tenants = {f"on-{pool}": {"pools": {pool: {"shares": 1}}} for pool in pools}
    tenants |= {"leaver": {"protect": False, "pools": {}}, "moved": tenants["on-grown"]}
    base = example("gke-timesharing", {"pools": pools, "tenants": json.loads(json.dumps(tenants))})
    edits = {
        "pools.split.sharing.clients": 2,
        "pools.spot": T4 | {"spot": True},
        "pools.grown": T4 | {"nodes": 2, "labels": {"team": "a"}},
        "pools.taint": T4 | {"taints": [{"key": "own", "effect": "NoSchedule"}]},
        "tenants.on-grown.pools.grown.shares": 2,
        "tenants.moved.pools": {"spot": {"shares": 1}},
        "tenants.leaver": None,
        "tenants.newcomer": {"pools": {}},
    }
    stack = edited(tmp_path, base, changed(base, edits))
    old_manifests = []
    for name, tenant in tenants.items():
        for pool in tenant["pools"]:
            file = tmp_path / f"{name}.manifest"
            file.write_text(yaml.safe_dump(gpu_pods(1, nodeSelector={"gpustack/pool": pool})))
            old_manifests += ["--apply", f"{name}={file}"]

    document, progress = rehearsed(stack, *old_manifests)

    update = document["update"]
    planned = json.loads(gpustack("plan", stack, "--base", "HEAD", "--format", "json").stdout)
    assert document["changes"] == planned["stacks"][0]["changes"]
    went, came = (
        {pool for pool in pools if any(pool in node for node in update["nodes"][verb])}
        for verb in ("went", "came")
    )
    assert having("replaces-nodes", document) == went == {"split", "spot"}
    assert came == went | {"grown"}
    assert [each["type"] for each in update["replaced"]].count(
        "gcp:container/nodePool:NodePool"
    ) == 2
    (deleted,), (created,) = namespaces(update["deleted"]), namespaces(update["created"])
    assert having("deletes-data", document) == {"leaver"}
    assert deleted.endswith("leaver")
    assert created.endswith("newcomer")
    assert len(document["workloads"]) == len(old_manifests) / 2
    stopped = {each["namespace"] for each in document["workloads"] if not each["running"]}
    assert having("pods-must-change", document) == stopped == {"moved", "on-taint"}
    assert update["failed"] == []
    assert "behind" not in progress


@pytest.mark.engine
@pytest.mark.forks
def test_an_update_that_protect_stops_fails_and_is_torn_down(tmp_path):
    base = example("vsphere-vms", {"cluster.vcenter.caFile": None, "pools.t4": None})
    stack = edited(tmp_path, base, changed(base, {"pools.a100.image": "/example-dc/vm/other"}))
    document, progress = rehearsed(stack, status=1)
    assert having("deletes-data", document) == {"a100"}
    assert "protect" in document["errors"][0]
    assert [each["type"] for each in document["update"]["failed"]] == [
        "gpustack-native:vsphere:Preflight"
    ]
    assert document["update"]["nodes"] == {"went": [], "came": []}
    assert "Destroying" in progress
    assert "warning:" not in progress.partition("Destroying")[2]


@pytest.mark.engine
@pytest.mark.full
def test_the_text_names_the_clones_that_went(tmp_path):
    base = example("vsphere-vms", {"cluster.vcenter.caFile": None, "cluster.protect": False})
    stack = edited(tmp_path, base, changed(base, {"pools.a100.nodes": 1, "pools.t4": None}))
    result = gpustack("rehearse", stack, "--base", "HEAD")
    assert result.returncode == 0, result.stderr
    rows = [" ".join(line.split()) for line in result.stdout.splitlines()]
    (deleting,) = [row for row in rows if row.startswith("deletes-data")]
    assert "pools.a100.nodes: 2 → 1" in deleting
    assert [row for row in rows if row.startswith("node ")] == ["node went gpu-lab-a100-2"]


@pytest.mark.engine
@pytest.mark.full
def test_a_project_that_moved_is_updated_and_not_made_anew(tmp_path):
    (tmp_path / "Pulumi.yaml").write_text("name: gpus\nruntime: python\n")
    base = example("gke-timesharing", {"tenants.tenant-b.protect": False})
    edited(tmp_path, base, changed(base, {"tenants.tenant-b": None}))
    (tmp_path / "infra").mkdir()
    for name in ("Pulumi.yaml", "Pulumi.test.yaml"):
        (tmp_path / name).rename(tmp_path / "infra" / name)
    document, _ = rehearsed(tmp_path / "infra/Pulumi.test.yaml")
    assert having("deletes-data", document) == {"tenant-b"}
    (deleted,) = namespaces(document["update"]["deleted"])
    assert deleted.endswith("tenant-b")
    assert document["update"]["created"] == []


@pytest.mark.parametrize(
    ("base", "status", "said"),
    [
        (example("gke-timesharing", {"pools.t4.nodes": "many"}), 1, "pools.t4.nodes"),
        (example("tke-qgpu"), 2, "needs one platform"),
    ],
)
def test_a_base_that_cannot_be_deployed_starts_nothing(tmp_path, base, status, said):
    stack = edited(tmp_path, base, example("gke-timesharing"))
    document, progress = rehearsed(stack, status=status)
    assert said in " ".join(document["errors"])
    assert said in progress
    assert "Starting" not in progress


@pytest.mark.engine
@pytest.mark.full
def test_an_upgrade_can_bring_the_admission_policies(tmp_path):
    head = example("vks-timeslicing")
    stack = edited(tmp_path, changed(head, {"cluster.kubernetesVersion": "1.29"}), head)
    document, _ = rehearsed(stack)
    created = {each["type"].rpartition(":")[2] for each in document["update"]["created"]}
    assert "ValidatingAdmissionPolicy" in created
