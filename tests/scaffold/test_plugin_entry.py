"""A rehearsal has a plugin entry of its own. These tests swap in the one that users deploy with."""

import shutil
import sys

import pytest
import yaml

from gpustack.cli.init import init
from tests.examples import ROOT
from tests.repeats import in_full

pytestmark = [pytest.mark.engine, pytest.mark.xdist_group("plugin-entry")]


@pytest.fixture(scope="module")
def scaffolded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("new") / "my gpus"
    init(str(folder), "vsphere")
    return folder


@pytest.fixture(scope="module")
def rehearsal(scaffolded, rehearse_for_module):
    config = yaml.safe_load((scaffolded / "stacks/Pulumi.dev.yaml").read_text())["config"]
    spec = {key.removeprefix("gpustack:"): value for key, value in config.items()}
    rehearsal = rehearse_for_module(spec, name="dev")
    folder = rehearsal.project.folder
    shutil.rmtree(folder / "plugin")
    (folder / "stacks").mkdir()
    rehearsal.project.stack_file.rename(folder / "stacks/Pulumi.dev.yaml")
    (folder / ".venv").symlink_to(sys.prefix)
    # As on a user's machine, where the engine also searches its own PATH.
    del rehearsal.world.environment["PULUMI_IGNORE_AMBIENT_PLUGINS"]
    return rehearsal


def use(project, rehearsal):
    folder = rehearsal.project.folder
    for name in ("Pulumi.yaml", "__main__.py"):
        shutil.copy(project / name, folder)
    shutil.rmtree(folder / "stacks/plugin", ignore_errors=True)
    shutil.copytree(project / "stacks/plugin", folder / "stacks/plugin")
    rehearsal.pulumi("stack", "select", "--create", "dev")
    return folder / "Pulumi.yaml"


@pytest.mark.parametrize("project", in_full(["scaffolded", "ours"], but=["ours"]))
def test_the_engine_starts_the_plugin_from_the_launcher_folder(scaffolded, rehearsal, project):
    use(ROOT if project == "ours" else scaffolded, rehearsal)
    rehearsal.up()
    assert list(rehearsal.platform.machines()) == ["gpu-dev-t4-1"]
    rehearsal.teardown()
    assert not rehearsal.platform.machines()


def test_a_missing_entry_gets_one_line_whose_advice_works(scaffolded, rehearsal):
    file = use(scaffolded, rehearsal)
    settings = yaml.safe_load(file.read_text())
    del settings["plugins"]
    file.write_text(yaml.safe_dump(settings))

    failed = rehearsal.pulumi("preview", check=False)
    said = failed.stdout + failed.stderr
    assert "Traceback" not in said
    (line,) = {line.partition("error: ")[2] for line in said.splitlines() if "plugins:" in line}
    advice, _, addition = line.partition("add this line: ")
    assert advice == "Pulumi cannot find gpustack's plugin. In Pulumi.yaml, "

    file.write_text(f"{file.read_text()}{addition}\n")
    assert "gpustack-native:vsphere:Vms" in rehearsal.pulumi("preview").stdout
