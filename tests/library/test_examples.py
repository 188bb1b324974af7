"""Each program in examples/, as it is written."""

import json
import runpy
import subprocess
import sys

import pytest

from gpustack.sandbox.vcenter import VCenter
from tests.examples import ROOT

pytestmark = pytest.mark.engine

EXAMPLES = ROOT / "examples"
PODS = EXAMPLES / "manifests" / "cuda-simple.yaml"
# As docs/library.md has it.
DEFAULTS = {"pulumi:disable-default-providers": ["kubernetes"]}


def outcome(rehearsal, namespace):
    (workload,) = rehearsal.apply(namespace, PODS)
    return workload.running, workload.refused


@pytest.fixture(scope="module")
def gke(rehearse_for_module):
    cluster = {"platform": "gke", "name": "unused", "project": "example-project"}
    rehearsal = rehearse_for_module(
        {"cluster": cluster | {"location": "us-central1-a"}},
        program=(EXAMPLES / "gke_pool.py").read_text(),
        config=DEFAULTS | {"gcp:project": "example-project"},
    )
    preview = rehearsal.preview()
    rehearsal.up()
    return rehearsal, preview


def test_a_preview_shows_the_parts_of_a_cluster_that_does_not_exist_yet(gke):
    rehearsal, preview = gke
    planned = {step["urn"] for step in preview.changes}
    assert {each["urn"] for each in rehearsal.resources() if "gpustack:index" in each["urn"]} == {
        urn for urn in planned if "gpustack:index" in urn
    }
    assert any(urn.endswith(":ResourceQuota::vision") for urn in planned)


def test_the_quota_and_the_guards_hold_on_the_programs_own_cluster(gke):
    rehearsal, _ = gke
    assert outcome(rehearsal, rehearsal.outputs()["namespace"]) == (3, 1)
    assert outcome(rehearsal, "default") == (0, 4)


def test_a_tenant_in_a_second_stack(gke, tmp_path):
    rehearsal, _ = gke
    (tmp_path / "__main__.py").write_text((EXAMPLES / "second_stack.py").read_text())
    config = {key: {"value": value} for key, value in DEFAULTS.items()}
    config["clusterStack"] = {"value": "organization/gpustack/rehearsal"}
    project = {"name": "speech", "runtime": "python", "config": config}
    (tmp_path / "Pulumi.yaml").write_text(json.dumps(project))

    rehearsal.pulumi("--cwd", str(tmp_path), "stack", "init", "team")
    rehearsal.pulumi("--cwd", str(tmp_path), "up", "--yes")

    assert outcome(rehearsal, "speech") == (2, 2)


def test_the_operator_on_the_users_own_provider(rehearse):
    spec = {
        "cluster": {"platform": "existing", "name": "lab"},
        "pools": {"a10": {"gpu": "A10", "nodeNames": ["gpu-01"]}},
    }
    rehearsal = rehearse(spec, program=(EXAMPLES / "own_provider.py").read_text())
    (operator,) = [each for each in rehearsal.stand_ins if type(each).__name__ == "GpuOperator"]
    config = {"kubeconfig": str(rehearsal.kubeconfig), "node": "gpu-01", "chart": operator.url}
    rehearsal.project.write_config(DEFAULTS | {f"gpustack:{k}": v for k, v in config.items()})

    rehearsal.up()

    node = rehearsal.kube.find("/api/v1/nodes/gpu-01")
    assert node["status"]["allocatable"]["nvidia.com/gpu"] == "4"
    assert rehearsal.outputs() == {"capacity": {"nvidia.com/gpu": 4}}
    assert rehearsal.preview().changes == []


@pytest.mark.filterwarnings("ignore:gcp.compute.* has been deprecated")  # As that module loads.
def test_the_program_with_its_own_network_passes_its_own_tests(rehearse):
    tests = runpy.run_path(str(EXAMPLES / "own_network" / "test_program.py"))
    tests["test_the_cluster_is_in_our_network"]()
    tests["test_the_deployer_can_use_two_shares_and_no_more"](rehearse)


def test_vsphere_in_a_plain_script():
    with VCenter() as world:
        host = world.add_host("esxi-1", world.add_cluster(), cards=["T4"], needs_reboot=False)
        vm = world.add_vm("render", host)

        def run(name, *flags):
            script = [sys.executable, EXAMPLES / "attach_gpu.py", "--ca-file", world.ca_file]
            return subprocess.run(
                [*script, world.server, "esxi-1", name, *flags],
                env={"VSPHERE_USER": world.user, "VSPHERE_PASSWORD": world.password},
                capture_output=True,
                text=True,
                timeout=300,
            )

        assert "render" in run("render").stdout
        assert not vm.cards
        applied = run("render", "--apply")
        assert applied.returncode == 0, applied.stderr
        assert len(vm.cards) == 1
        assert run("render", "--apply").stdout == "Nothing to do\n"

        refused = run("absent")
        assert refused.returncode == 1
        assert "absent" in refused.stderr
        assert "Traceback" not in refused.stderr
        world.check()
