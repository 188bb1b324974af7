import json
import subprocess

import pytest

from gpustack.changes.compare import compare
from tests.cli.commands import gpustack
from tests.examples import ROOT, STACKS, example, report, write_stack

T4 = example("gke-timesharing")["pools"]["t4"]


def changes(stack, edits):
    after = report(example(stack, edits))
    assert not after.has_errors, after.findings
    return compare(report(example(stack)), after)


@pytest.mark.parametrize("stack", STACKS)
def test_an_unchanged_stack_has_no_changes_and_a_new_one_harms_nothing(stack):
    assert changes(stack, {}) == []
    impacts = {change.impact for change in compare(None, report(example(stack)))}
    assert impacts
    assert impacts <= {"in-place", "restarts"}


def test_another_spelling_is_no_change():
    same = {
        "pools.t4.gpu": "nvidia-tesla-t4",
        "pools.t4.gpusPerNode": 1,
        "pools.t4.sharing.mode": "TIME_SHARING",
        "pools.t4.accept": None,
        "cluster.protect": True,
        "tenants.tenant-a.namespace": "tenant-a",
    }
    assert changes("gke-timesharing", same) == []


@pytest.mark.parametrize(
    ("stack", "edits", "impact", "said"),
    [
        (
            "gke-timesharing",
            {"tenants.tenant-a.pools.t4.shares": 2},
            "in-place",
            "1 share → 2 shares",
        ),
        ("gke-timesharing", {"pools.t4.nodes": 2}, "in-place", "capacity 8 shares → 16 shares"),
        ("gke-timesharing", {"pools.t4.sharing.clients": 4}, "replaces-nodes", "clients 4"),
        ("gke-timesharing", {"software.operator": {}}, "replaces-nodes", "by software"),
        ("gke-timesharing", {"cluster.network": "other"}, "deletes-data", "protect refuses"),
        ("gke-timesharing", {"tenants.tenant-a": None}, "deletes-data", "volume claims"),
        ("gke-timesharing", {"tenants.tenant-a.namespace": "a"}, "deletes-data", "tenant-a → a"),
        (
            "gke-timesharing",
            {"tenants.tenant-a": None, "tenants.c": {}},
            "deletes-data",
            "a rename?",
        ),
        ("gke-timesharing", {"pools.more": T4}, "pods-must-change", "set nodeSelector"),
        (
            "gke-timesharing",
            {"pools.t4.taints": ["a:NoSchedule"]},
            "pods-must-change",
            "tolerate a",
        ),
        ("gke-timesharing", {"tenants.tenant-a.pools": {}}, "pods-must-change", "→ nothing"),
        (
            "gke-production",
            {"tenants.research.defaultPool": "l4"},
            "pods-must-change",
            "gpustack-h100",
        ),
        ("gke-production", {"pools.l4.nodes.max": 6}, "restarts", "0 to 12 → 0 to 6"),
        (
            "vks-timeslicing",
            {"pools.rtx-2080ti.sharing.clients": 8},
            "restarts",
            "no node is replaced",
        ),
        (
            "vks-timeslicing",
            {"pools.rtx-2080ti.sharing.rename": True},
            "pods-must-change",
            "gpu.shared",
        ),
        ("vks-mixed", {"pools.rtx-4090.disk.size": "300Gi"}, "replaces-nodes", "300Gi"),
        ("tke-qgpu", {"pools.t4.sharing.isolation": "burst-share"}, "in-place", "burst-share"),
        ("existing-hami", {"tenants.tenant-b.enforcement": None}, "pods-must-change", "refused"),
        ("anthos-passthrough", {"pools.p4.hosts": ["esxi-02.example.com"]}, "restarts", "reboot"),
        ("anthos-passthrough", {"pools.p4.labels": {}}, "replaces-nodes", "gpu → unset"),
        ("vsphere-vms", {"pools.a100.nodes": 1}, "deletes-data", "disks"),
        ("vsphere-vms", {"pools.t4": None}, "restarts", "stays"),
    ],
)
def test_the_most_dangerous_change_comes_first(stack, edits, impact, said):
    found = changes(stack, edits)
    assert found[0].impact == impact
    assert [each for each in found if each.impact == impact and said in each.message]


@pytest.mark.slow
def test_the_command_reads_the_base_and_its_tenant_files_from_git(tmp_path):
    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], cwd=tmp_path, check=True, timeout=60)

    project = tmp_path / "infra"
    (project / "stacks").mkdir(parents=True)
    (project / "Pulumi.yaml").write_text((ROOT / "Pulumi.yaml").read_text())
    write_stack(project / "stacks", example("gke-timesharing", {"tenantFiles": ["../*.yml"]}))
    (tmp_path / "team.yml").write_text("c: {pools: {t4: {shares: 1}}}")
    git("init", "-q")
    git("add", ".")
    git("commit", "-qm", "base")
    (tmp_path / "team.yml").write_text("c: {pools: {t4: {shares: 3}}}")
    write_stack(project / "stacks", example("gke-production"), "new")

    result = gpustack("plan", "--base", "HEAD", "--format", "json", cwd=project)
    new, old = (stack["changes"] for stack in json.loads(result.stdout)["stacks"])
    assert old == [
        {"path": "tenants.c.pools.t4", "impact": "in-place", "message": "1 share → 3 shares"}
    ]
    assert new[0]["message"].startswith("a new stack")
    assert "1 share → 3 shares" in gpustack("plan", "test", "--base", "HEAD", cwd=project).stdout

    wrong = gpustack("plan", "--base=--output=x", cwd=project)
    assert (wrong.returncode, wrong.stdout) == (2, "")
    assert "knows no revision" in wrong.stderr
