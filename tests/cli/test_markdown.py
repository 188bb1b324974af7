import json
import os
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from gpustack.changes.compare import compare
from gpustack.cli.plan_markdown import MOST_BYTES, Stack, markdown
from gpustack.cli.plan_markup import code, prose, table
from gpustack.core.findings import Finding
from tests.cli.commands import gpustack
from tests.examples import example, report, write_stack

GKE = "gke-timesharing"
OPEN = {"cluster.protect": False}
IN_ACTIONS = {**os.environ, "GITHUB_ACTIONS": "true"}


def stack(changes=None, name="prod", of=GKE, start=None):
    base = report(example(of, start))
    head = replace(report(example(of, {**(start or {}), **(changes or {})})), name=name)
    return Stack(head, compare(base, head), base)


def test_the_verdict_leads_then_the_worst_change_of_any_stack():
    text = markdown(
        [
            stack(name="calm"),
            stack({"pools.t4.nodes": 2, "pools.t4.machineType": "n1-standard-8"}, "dev"),
            stack({"tenants.tenant-a": None, "tenants.tenant-b.pools.t4.shares": 4}, start=OPEN),
        ]
    )
    assert text.startswith("## ⚠️ gpustack: 2 disruptive changes (worst: deletes-data)\n")
    assert text.index("**deletes-data** `prod`") < text.index("**replaces-nodes** `dev`")
    assert "| 1 x T4 → **2 x T4** | time-slicing | 8 shares → **16 shares** | 11 shares |" in text
    assert "| `tenant-b` | `t4` | 10 shares → **4 shares** |" in text
    assert [line for line in text.splitlines() if "calm" in line] == [
        "Unchanged: `calm`",
        "| Team | GPU | `calm` | `dev` | `prod` | Total |",
    ]
    assert "left out" not in text


def test_totals_add_up_cards_of_one_model_across_stacks():
    changed = stack({"tenants.tenant-a.pools.t4.shares": 4})
    text = markdown([changed, stack(of="gke-vcuda"), stack(of="vks-mixed")])
    shifts = "0.125 cards → **0.5 cards** | 0.6 cards | none | 0.725 cards → **1.1 cards**"
    assert f"| `tenant-a` | T4 | {shifts} |" in text
    assert "| `tenant-a` | RTX-2080-Ti | none | none | 1 card | 1 card |" in text


def test_verdicts():
    assert markdown([stack()]) == "## ✅ gpustack: no changes\n\nUnchanged: `prod`"
    assert markdown([stack({"tenants.tenant-a.cpu": 3})]).startswith("## ✅ gpustack: 1 change ")
    warned = [stack({"pools.t4.accept": None})]
    assert markdown(warned).startswith("## ⚠️ gpustack: no changes, 1 warning")
    assert markdown(warned, strict=True).startswith("## ❌")
    mended = stack({"pools.t4.nodes": 1}, start={"pools.t4.nodes": "x"})
    assert markdown([mended]).startswith("## ⚠️ gpustack: changes of unknown impact")


@pytest.mark.slow
@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize(("start", "noun"), [(OPEN, "disruptive"), ({}, "refused")])
def test_a_thousand_tenants_fit(count, start, noun):
    tenants = {f"team-{n}-{'x' * 40}": {"pools": {"t4": {"shares": 1}}} for n in range(1000)}
    text = markdown([stack({"tenants": {}}, start={**start, "tenants": tenants})] * count)
    assert len(text.encode()) < MOST_BYTES + 100
    rest = re.search(rf"_([\d,]+) more {noun} changes left out", text)[1]
    assert text.count("deletes-data** ") + int(rest.replace(",", "")) == 1000 * count


@pytest.mark.slow
def test_many_stacks_with_the_longest_text_fit():
    one, long = stack({"pools.t4.nodes": 2}), "<😀 " * 5000
    finding = Finding("warning", "overcommitted", (long,), long, long, long, 1)
    head = replace(one.report, name=long, plan=replace(one.report.plan, findings=(finding,)))
    text = markdown([replace(one, report=head), Stack(head, [], head)] * 200)
    assert len(text.encode()) < MOST_BYTES + 100
    assert "more stacks left out" in text
    assert text.count("<details>") == text.count("</details>")


class Rendered(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.inside, self.text, self.outside_code = [], None, "", ""
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(text))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.inside = tag

    def handle_endtag(self, tag):
        self.inside = None

    def handle_data(self, data):
        self.text += data
        self.outside_code += "" if self.inside == "code" else data


PIECES = [*"`|\\*_~ a&", "@octocat", "<img src=x>", "[a](b)", "#1", "GH-1", ":x:", "www.a.b", "$"]


@given(st.lists(st.sampled_from([*PIECES, "&lt;", "</code>"]), max_size=10).map("".join))
def test_a_users_text_stays_text(text):
    page = Rendered(table(["1", "2"], [[code(text), prose(text)]], 1))
    assert set(page.tags) <= {"table", "thead", "tbody", "tr", "th", "td", "code"}
    assert "".join(page.text.split()) == "12" + "".join(text.split()) * 2
    assert not re.search(r"[@#$]|\bGH-1|:x:|www\.", page.outside_code)


def test_findings_become_annotations_relative_to_the_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    (folder := tmp_path / "a,b:c").mkdir()
    path = write_stack(folder, example(GKE, {"pools.t4.nodes": "5%0A"}))
    line = path.read_text().splitlines().index("      nodes: 5%0A") + 1
    result = gpustack("plan", path.name, "--format", "markdown", cwd=folder, env=IN_ACTIONS)
    assert result.returncode == 1
    assert result.stdout.startswith("## ❌ gpustack: 1 error\n")
    assert f"`Pulumi.test.yaml:{line}` `pools.t4.nodes`" in result.stdout
    assert "**Fix:** " in result.stdout
    [annotation] = result.stderr.splitlines()
    assert annotation.startswith(f"::error file=a%2Cb%3Ac/Pulumi.test.yaml,line={line},title=")
    assert "5%250A" in annotation
    assert not gpustack("plan", path, env={**os.environ, "GITHUB_ACTIONS": ""}).stderr


@pytest.mark.parametrize("output", ["text", "json", "markdown"])
def test_a_users_text_starts_no_workflow_command(tmp_path, output):
    key = "x\n::notice::a\r::notice::b ##[notice]c"
    path = write_stack(tmp_path, example(GKE, {f"cluster.{key}": 1}), "::notice::d")
    result = gpustack("plan", path, "--format", output, env=IN_ACTIONS)
    lines = [line.strip() for line in (result.stdout + result.stderr).splitlines()]
    assert [line.split()[0] for line in lines if line.startswith("::")] == ["::error"]
    assert not any("##[" in line for line in lines)
    if output == "json":
        assert json.loads(result.stdout)["stacks"][0]["findings"][0]["path"] == f"cluster.{key}"
