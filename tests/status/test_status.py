import json
import subprocess
import sys

import pytest

from gpustack.cli.status_text import status_lines
from gpustack.core.cluster import ReachedClusterSpec
from gpustack.core.errors import UsageError
from gpustack.kube.client import Verdict
from gpustack.status.survey import survey
from gpustack.status.target import choose
from tests.cli.commands import in_process
from tests.examples import ROOT, STACKS, example, report

GPU = "nvidia.com/gpu"


class Cluster:
    def __init__(self, **lists):
        self.lists, self.listed, self.tried = lists, 0, []

    def pages(self, path, **query):
        self.listed += 1
        yield self.lists.get(path.rpartition("/")[2], [])

    def dry_run(self, path, body):
        self.tried.append(path)
        return Verdict(403, 'pods "x" is forbidden: no', [])


def plan(changes=None, stack="gke-timesharing"):
    return report(example(stack, changes)).plan


def node(shares, ready="True"):
    status = {"allocatable": {GPU: shares}, "conditions": [{"type": "Ready", "status": ready}]}
    return {"metadata": {"name": "n", "labels": {"gpustack/pool": "t4"}}, "status": status}


def pod(name, namespace, limits, **status):
    return {
        "metadata": {"name": name, "uid": name, "namespace": namespace},
        "spec": {"containers": [{"resources": {"limits": limits}}]},
        "status": {"phase": "Running", **status},
    }


def kubeconfig(name):
    return json.dumps(
        {
            "clusters": [{"name": name, "cluster": {"server": "https://me:secret@127.0.0.1:1"}}],
            "contexts": [{"name": name, "context": {"cluster": name}}],
            "current-context": name,
        }
    )


@pytest.mark.parametrize(
    ("nodes", "missing"),
    [
        ([node("8")], False),
        ([node("8"), node("0", "False")], False),
        ([], True),
        ([node("8", "False")], True),
        ([node("8"), node("1")], True),
    ],
)
def test_gpus_are_missing_below_the_least_size_or_the_planned_offer(nodes, missing):
    assert survey(Cluster(nodes=nodes), plan()).gpus_missing is missing


def test_outside_tenants_only_distinct_device_users_are_tried():
    pods = [pod("a", "x", {GPU: "1"}), pod("b", "x", {GPU: "1"}), pod("c", "y", {"cpu": "1"})]
    cluster = Cluster(pods=pods)
    refused = survey(cluster, plan()).refused
    assert [(each.name, each.reason) for each in refused] == [("a", "no"), ("b", "no")]
    assert cluster.tried == ["/api/v1/namespaces/x/pods"]


def test_the_pods_of_another_kind_of_controller_are_one_entry():
    pods = [pod(name, "x", {GPU: "1"}) for name in "ab"]
    for each in pods:
        owner = {"kind": "RayCluster", "name": "ray", "uid": "r", "controller": True}
        each["metadata"]["ownerReferences"] = [owner]
    [refused] = survey(Cluster(pods=pods), plan()).refused
    assert (refused.kind, refused.name, refused.pods) == ("RayCluster", "ray", 2)


def test_a_pending_pod_has_the_schedulers_reason():
    conditions = [{"type": "PodScheduled", "status": "False", "message": "Insufficient"}]
    pods = [pod("a", "tenant-a", {}, phase="Pending", conditions=conditions)]
    assert [each.reason for each in survey(Cluster(pods=pods), plan()).waiting] == ["Insufficient"]


def test_use_is_read_from_each_pools_own_quota():
    planned = plan(stack="gke-production")
    tenant = planned.tenants["research"]
    used = {pool: n for n, pool in enumerate(tenant.pool_quotas(planned.offers()), 1)}
    quotas = [
        {
            "metadata": {"name": f"gpustack-{pool}", "namespace": tenant.namespace},
            "status": {"used": {f"requests.{GPU}": str(n)}},
        }
        for pool, n in used.items()
    ]
    pools = survey(Cluster(resourcequotas=quotas), planned).tenants["research"].pools
    assert [pools[pool][GPU].used for pool in used] == [1, 2]


def test_the_text_says_how_a_pool_falls_short():
    found = survey(Cluster(nodes=[node("4"), node("8", ready="False")]), plan())
    assert list(status_lines(found))[2:5] == [
        "  t4  The pool has 1 ready node, and should have 1. 1 node is not ready.",
        "    It advertises 4 nvidia.com/gpu, and should advertise 8.",
        "    GPUs are missing: n offers 4 nvidia.com/gpu, not 8 nvidia.com/gpu.",
    ]


def test_many_tenants_are_summed_up_and_cost_no_more_lists():
    few, many = Cluster(), Cluster()
    survey(few, plan())
    tenants = {f"t{n}": {"pools": {"t4": {"shares": 1}}} for n in range(100)}
    found = survey(many, plan({"tenants": tenants}))
    assert many.listed == few.listed
    text = "\n".join(status_lines(found))
    assert "100 tenants on t4: 100 shares granted" in text
    assert "t99" not in text
    assert "t99" in "\n".join(status_lines(found, everyone=True))


def test_the_order_in_which_a_cluster_is_chosen(tmp_path, monkeypatch):
    for name in ("option", "spec", "variable"):
        (tmp_path / name).write_text(kubeconfig(name))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "variable"))
    monkeypatch.setenv("PATH", str(tmp_path))
    reached = ReachedClusterSpec.model_construct(kubeconfig="spec", context=None)

    def chosen(cluster=None, option=None):
        described = choose("dev", tmp_path, cluster, option, None).to_json()
        assert "secret" not in described["server"]
        return described["context"]

    assert chosen(reached, str(tmp_path / "option")) == "option"
    assert chosen(reached) == "spec"
    assert chosen() == "variable"
    monkeypatch.delenv("KUBECONFIG")
    with pytest.raises(UsageError, match="pulumi is not on PATH; give --kubeconfig"):
        chosen()
    (tmp_path / "pulumi").write_text(f"#!/bin/sh\necho '{kubeconfig('output')}'\n")
    (tmp_path / "pulumi").chmod(0o700)
    assert chosen() == "output"


@pytest.mark.parametrize(
    ("stack", "said"),
    [
        ("nowhere", "no stack"),
        ("gke-timesharing", "cannot read"),
        *((name, "vsphere has none") for name in STACKS if name.startswith("vsphere")),
    ],
)
def test_a_wrong_call_gives_one_document(stack, said, tmp_path):
    arguments = ["status", stack, "--format", "json", "--kubeconfig", str(tmp_path / "none")]
    result = in_process(*arguments)
    assert result.returncode == 2
    assert said in json.loads(result.stdout)["errors"][0]


def test_it_never_imports_pulumi(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "gpustack", "status", "gke-timesharing"]
    command += ["--kubeconfig", tmp_path / "none"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert "gpustack.status.survey" in result.stderr
    assert " pulumi" not in result.stderr
