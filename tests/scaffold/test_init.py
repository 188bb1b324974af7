import json

import pytest
import yaml

from gpustack.cli.init import init
from gpustack.core.errors import UsageError
from gpustack.platforms import PLATFORMS
from gpustack.scaffold.project import project_name
from gpustack.stack.files import find_stack
from gpustack.stack.report import report_on
from gpustack.stack.schema import stack_schema
from tests.cli.commands import gpustack


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_new_project_has_no_finding_and_points_editors_at_the_schema(tmp_path, platform):
    init(str(tmp_path), platform.upper())
    stack = tmp_path / "stacks/Pulumi.dev.yaml"
    report = report_on(find_stack(str(stack)))
    assert not report.findings
    assert report.spec.cluster.platform == platform
    assert "# replace" in stack.read_text()
    schema = stack.read_text().splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    assert json.loads((stack.parent / schema).read_text()) == stack_schema()


def test_the_steps_quote_the_folder_and_say_where_a_workflow_must_be(tmp_path):
    (tmp_path / ".git").mkdir()
    said = gpustack("init", "a b/null", "--platform", "gke", cwd=tmp_path).stdout
    assert "  cd 'a b/null'\n  gpustack plan\n" in said
    assert f"only the workflows in {tmp_path}/.github" in said
    project = tmp_path / "a b/null"
    assert yaml.safe_load((project / "Pulumi.yaml").read_text())["name"] == "null"
    assert yaml.safe_load((project / ".github/workflows/gpustack.yml").read_text())["jobs"]


@pytest.mark.parametrize(
    ("folder", "name"),
    [("My GPUs: $x", "My-GPUs-x"), ("显卡", "gpus"), ("gcp", "gcp-gpus"), ("a" * 200, "a" * 100)],
)
def test_the_project_takes_the_nearest_name_that_pulumi_allows(folder, name):
    assert project_name(folder) == name


@pytest.mark.parametrize(
    ("obstacle", "folder", "message"),
    [
        (".gitignore", ".", "already has .gitignore"),
        ("Pulumi.yml", ".", "already has Pulumi.yml"),
        (".github", ".", "cannot write .*workflows: not a directory"),
        ("file", "file", "not a directory"),
        ("file", "new/" + "a" * 300, "too long"),
        ("file", "", "DIR is empty"),
    ],
    ids=["taken", "other-ending", "fails-halfway", "a-file", "too-long", "empty"],
)
def test_a_refusal_changes_nothing(tmp_path, monkeypatch, obstacle, folder, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / obstacle).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(UsageError, match=message):
        init(folder, "gke")
    assert contents(tmp_path) == before


def test_a_dangling_link_is_not_written_through(tmp_path):
    (tmp_path / "__main__.py").symlink_to("elsewhere")
    with pytest.raises(UsageError, match="already has __main__"):
        init(str(tmp_path), "gke")
    assert not (tmp_path / "elsewhere").exists()


def test_an_unknown_platform_is_a_wrong_call(tmp_path):
    result = gpustack("init", "new", "--platform", "vspere", cwd=tmp_path)
    assert result.returncode == 2
    assert "write vsphere" in result.stderr
    assert not contents(tmp_path)
