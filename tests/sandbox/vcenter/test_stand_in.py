from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from gpustack.cli import app
from gpustack.sandbox.errors import SandboxError

STACK = Path(__file__).parents[3] / "stacks" / "Pulumi.vsphere-vms.yaml"


@pytest.mark.engine
def test_the_hardware_comes_from_the_description(rehearse):
    config = yaml.safe_load(STACK.read_text())["config"]
    spec = {key.removeprefix("gpustack:"): value for key, value in config.items()}
    rehearsal = rehearse(spec, program="")
    vcenter = rehearsal.platform.vcenter
    rehearsal.change(spec)
    assert [len(vcenter.host(f"esxi-0{n}.example.com").gpus) for n in (1, 2, 3)] == [2, 2, 2]
    assert vcenter.vm(spec["pools"]["a100"]["image"]).template
    assert rehearsal.platform.machines() == {"render-01": [], "render-02": []}
    assert rehearsal.leftovers() == []
    with pytest.raises(SandboxError, match="no Kubernetes"):
        rehearsal.nodes()

    vm = vcenter.vm("render-01")
    vcenter.add_device(vm, vm.host.gpus[0])
    assert rehearsal.platform.machines()["render-01"] == ["Tesla T4"]
    assert "a PCI device of VM render-01" in rehearsal.leftovers()


def test_manifests_are_refused(tmp_path):
    manifest = tmp_path / "map.yaml"
    manifest.write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
    result = CliRunner().invoke(app, ["rehearse", str(STACK), "--apply", f"a={manifest}"])
    assert "--apply needs Kubernetes" in result.output + str(result.exception)
