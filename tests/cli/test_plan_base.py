"""`plan --base` follows a stack as Pulumi knows it: by names, wherever its files are."""

import json
import shutil
import subprocess

import pytest

from gpustack.changes.change import Change
from gpustack.cli.plan_markdown import markdown
from gpustack.cli.plan_text import print_reports
from gpustack.cli.planned import Stack
from gpustack.cli.rehearse_input import read_base, read_stack
from gpustack.cli.rehearse_output import Format, Printer
from gpustack.core.errors import UsageError
from gpustack.core.impacts import Impact
from gpustack.stack.files import find_stack
from tests.cli.commands import in_process
from tests.examples import example, report, write_stack

LOST = [("tenants.lost", "deletes-data")]
ORPHANED = [("stack", "deletes-data")]


class Repository:
    def __init__(self, top):
        self.top = top

    def project(self, root, name="gpus", stacks=("dev",), more=""):
        """With `name` None, lone files."""
        folder = self.top / root
        (folder / "tenants").mkdir(parents=True)
        if name:
            (folder / "Pulumi.yaml").write_text(f"name: {name}\nruntime: python\n{more}")
        for tenant in ("kept", "lost"):
            text = f"{tenant}: {{protect: false, pools: {{t4: {{shares: 1}}}}}}"
            (folder / "tenants" / f"{tenant}.yaml").write_text(text)
        for stack in stacks:
            cluster = "-".join(["c", *filter(str.isalpha, root.split("/")), stack])
            edits = {"tenants": None, "tenantFiles": ["tenants/*.yaml"], "cluster.name": cluster}
            write_stack(folder, example("gke-timesharing", edits), stack)

    def commit(self):
        git = ["git", "-C", self.top, "-c", "user.name=t", "-c", "user.email=t@example.com"]
        for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Base"]):
            subprocess.run([*git, *arguments], check=True, capture_output=True, timeout=60)

    def move(self, old, new):
        """Moves a project, which loses a tenant on the way."""
        old, new = self.top / old, self.top / new
        paths = [*old.glob("Pulumi.*"), old / "tenants"]
        new.mkdir(parents=True, exist_ok=True)
        for path in paths:
            path.rename(new / path.name)
        (new / "tenants/lost.yaml").unlink()

    def plan(self, root, *arguments):
        result = in_process("plan", "--base", "HEAD", *arguments, cwd=self.top / root)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def stacks(self, root, *arguments):
        return json.loads(self.plan(root, "--format", "json", *arguments))["stacks"]

    def changes(self, root, *arguments):
        return {
            stack["name"]: [(each["path"], each["impact"]) for each in stack["changes"]]
            for stack in self.stacks(root, *arguments)
        }

    def is_new(self, root, *arguments):
        (stack,) = self.stacks(root, *arguments)
        return stack["changes"][0]["message"].startswith("a new stack")


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path)


@pytest.mark.parametrize(("old", "new"), [(".", "infra/gpus"), ("infra", "."), ("a [1]", "b")])
@pytest.mark.parametrize("name", ["gpus", None])
def test_a_project_or_lone_file_that_moved_is_followed(repo, old, new, name):
    repo.project(old, name)
    repo.commit()
    repo.move(old, new)
    assert repo.changes(new, *([] if name else ["Pulumi.dev.yaml"])) == {"dev": LOST}


def test_a_lone_file_may_have_any_name(repo):
    repo.project("a", None)
    (repo.top / "a/Pulumi.dev.yaml").rename(repo.top / "a/gpus.yaml")
    repo.commit()
    (repo.top / "a").rename(repo.top / "b")
    assert repo.changes(".", "b/gpus.yaml") == {"gpus": []}
    with pytest.raises(UsageError, match=r"has moved to b/gpus\.yaml"):
        repo.plan(".", "a/gpus.yaml")
    shutil.rmtree(repo.top / "b")
    assert repo.changes(".", "a/gpus.yaml") == {"gpus": ORPHANED}


def test_a_new_stack_config_dir_is_followed_only_with_its_files(repo):
    repo.project(".")
    repo.commit()
    (repo.top / "Pulumi.yaml").write_text("name: gpus\nstackConfigDir: stacks\n")
    assert repo.changes(".") == {"dev": ORPHANED}
    (repo.top / "stacks").mkdir()
    (repo.top / "Pulumi.dev.yaml").rename(repo.top / "stacks/Pulumi.dev.yml")
    (repo.top / "tenants/lost.yaml").unlink()
    assert repo.changes(".") == {"dev": LOST}


def test_projects_that_swap_folders_keep_their_own_stacks(repo):
    repo.project("a", "one", ["dev"])
    repo.project("b", "two", ["dev", "prod"])
    (repo.top / "broken").mkdir()
    (repo.top / "broken/Pulumi.yaml").write_text("name: [")
    repo.commit()
    for old, new in ("ac", "ba", "cb"):
        (repo.top / old).rename(repo.top / new)
    (repo.top / "a/Pulumi.prod.yaml").unlink()
    assert repo.changes("a") == {"dev": [], "prod": ORPHANED}
    assert repo.changes("b") == {"dev": []}


def test_projects_of_one_name_are_told_apart(repo):
    repo.project("a")
    repo.project("b")
    repo.commit()
    repo.move("a", "y")
    repo.move("b", "x")
    assert repo.changes("x") == repo.changes("y") == {"dev": LOST}


def test_another_projects_stack_of_the_same_name_is_no_base(repo):
    repo.project("a", "one")
    repo.commit()
    repo.project("b", "two")
    repo.project("c", None)
    assert repo.is_new("b")
    assert repo.is_new("c", "Pulumi.dev.yaml")
    shutil.rmtree(repo.top / "a")
    assert repo.is_new("b")


def test_a_copy_of_a_project_is_the_same_deployment_unless_its_backend_differs(repo):
    repo.project("a")
    repo.commit()
    shutil.copytree(repo.top / "a", repo.top / "b")
    (repo.top / "b/tenants/lost.yaml").unlink()
    assert repo.changes("b") == {"dev": [*LOST, ("stack", "in-place")]}
    (repo.top / "b/Pulumi.yaml").write_text("name: gpus\nbackend: {url: 'file://state'}\n")
    assert repo.is_new("b")


@pytest.mark.parametrize("new", ["a", "b"])
def test_a_new_project_name_orphans_the_deployment(repo, new):
    repo.project("a", stacks=["dev", "prod"])
    repo.commit()
    repo.move("a", new)
    (repo.top / new / "Pulumi.yaml").write_text("name: other\n")
    (repo.top / new / "Pulumi.prod.yaml").unlink()
    assert repo.changes(new) == {"dev": ORPHANED + LOST, "prod": ORPHANED}
    assert "pulumi stack rename ORGANIZATION/other/dev" in repo.plan(new)


def test_a_renamed_stack_is_reported_under_both_names_and_counted_once(repo):
    repo.project(".")
    repo.commit()
    (repo.top / "Pulumi.dev.yaml").rename(repo.top / "Pulumi.test.yaml")
    (repo.top / "tenants/lost.yaml").unlink()
    assert repo.changes(".") == {"test": ORPHANED + LOST, "dev": ORPHANED}
    assert repo.changes(".", "test") == {"test": ORPHANED + LOST}
    assert "| `kept` | T4 | 0.125 cards |" in repo.plan(".", "--format", "markdown")


@pytest.mark.parametrize(
    "named", [[], ["dev"], ["acme/gpus/dev"], ["Pulumi.dev.yaml"], ["dev", "Pulumi.dev.yaml"]]
)
def test_the_only_stack_is_gone(repo, named):
    repo.project(".")
    repo.commit()
    # Out of its project, Pulumi does not read it.
    (repo.top / "Pulumi.dev.yaml").rename(repo.top / "tenants/Pulumi.dev.yaml")
    (stack,) = repo.stacks(".", *named)
    assert (stack["gone"], stack["platform"], stack["tenants"]) == (True, "gke", {})
    assert list(stack["held"]["tenants"]) == ["kept", "lost"]
    (change,) = stack["changes"]
    assert change["impact"] == "deletes-data"
    for words in ("destroys nothing", "pulumi destroy", "the pool t4", "tenants kept and lost"):
        assert words in change["message"]
    assert f"deletes-data      stack: {change['message']}" in repo.plan(".", *named)
    comment = repo.plan(".", "--format", "markdown", *named)
    assert comment.startswith("## ⚠️ gpustack: 1 disruptive change (worst: deletes-data)")
    assert "in c-dev\n" in comment
    assert "| `lost` | `t4` | 1 share |" in comment


def test_a_gone_stack_that_had_errors_is_still_reported(repo):
    repo.project(".")
    (repo.top / "Pulumi.bad.yaml").write_text("config: [")
    repo.commit()
    (repo.top / "Pulumi.bad.yaml").unlink()
    assert repo.changes(".") == {"dev": [], "bad": ORPHANED}
    assert repo.changes(".", "dev") == {"dev": []}
    for output in ("text", "markdown"):
        assert "what it holds is not known" in repo.plan(".", "--format", output)


def test_where_the_project_was(repo):
    repo.project(".")
    repo.commit()
    repo.move(".", "infra")
    with pytest.raises(UsageError, match="has moved to infra"):
        repo.plan(".")
    shutil.rmtree(repo.top / "infra")
    assert repo.changes(".") == {"dev": ORPHANED}


@pytest.mark.parametrize("name", ["nope", "nope.yaml", "tenants/lost.yaml", "x" * 5000 + ".yaml"])
def test_what_never_was_a_stack_is_still_a_mistake(repo, name):
    repo.project(".")
    repo.commit()
    (repo.top / "tenants/lost.yaml").unlink()
    with pytest.raises(UsageError, match=r"no (stack|file)"):
        repo.plan(".", name)


def test_a_project_file_that_was_broken_at_the_base(repo):
    repo.project(".", more="description: [")
    repo.commit()
    (repo.top / "Pulumi.yaml").write_text("name: gpus\n")
    assert repo.changes(".") == {"dev": []}


@pytest.mark.parametrize("chart", ["chart", "infra/chart"])
def test_rehearse_finds_the_bases_chart_whether_it_moved_or_stayed(repo, chart):
    repo.project(".", stacks=[])
    write_stack(repo.top, example("vks-timeslicing", {"software.operator.chart": "./chart"}))
    repo.commit()
    repo.move(".", "infra")
    (repo.top / chart).mkdir()
    file, printer = find_stack(str(repo.top / "infra/Pulumi.test.yaml")), Printer(Format.TEXT)
    old = read_base("HEAD", file, read_stack(file, printer), printer)
    assert old.spec["software"]["operator"]["chart"] == str(repo.top / chart)


def test_refused_changes_lead_and_are_not_counted_as_happening(capsys):
    plan = report(example("gke-timesharing"))
    changes = [
        Change(("tenants", "a"), Impact.DELETES_DATA, "removed", refused=True),
        *(Change(("pools", f"p{n}"), Impact.RESTARTS, "smaller") for n in range(50)),
        Change(("cluster", "create"), Impact.IN_PLACE, "taken over", refused=True),
    ]
    comment = markdown([Stack(plan, changes, plan)])
    assert comment.split("\n\n")[:3] == [
        "## ⛔ gpustack: 2 changes that the preview refuses, "
        "50 disruptive changes (worst: restarts)",
        "### Refused changes",
        "- **refused, deletes-data** `test` `tenants.a`: removed\n"
        "- **refused** `test` `cluster.create`: taken over",
    ]
    assert "in place" not in comment
    print_reports([Stack(plan, changes, plan)])
    text = capsys.readouterr().out
    assert "in-place          REFUSED  cluster.create: taken over" in text
    assert "pulumi preview will stop at 2 refused changes." in text


def test_a_refused_change_leaves_the_exit_status_alone(repo):
    write_stack(repo.top, example("gke-timesharing"))
    repo.commit()
    write_stack(repo.top, example("gke-timesharing", {"cluster.name": "other"}))
    assert "REFUSED" in repo.plan(".", "Pulumi.test.yaml", "--strict")
