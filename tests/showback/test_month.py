"""A month of series in the real Prometheus, against figures that were worked out by hand."""

import csv
import io
import itertools
import json
from html.parser import HTMLParser

import pytest

from tests.cli.commands import gpustack, in_process
from tests.examples import ROOT, example, write_stack
from tests.showback import prometheus
from tests.showback.series import MONTH, Cluster

pytestmark = pytest.mark.engine

GPU = "nvidia.com/gpu"
ALL = (0, MONTH)
HOSTILE = '=cmd|"/c calc"!<script>alert(1)</script>'
LAB = {
    "cluster": {"platform": "existing", "name": "lab", "currency": "eur"},
    "pools": {
        "mps": {
            "gpu": "L4",
            "nodeNames": ["a.lab"],
            "sharing": {"mode": "mps", "clients": 4},
            "price": 2,
        },
    },
    "queues": {"departments": {"science": {"pools": {"mps": {"shares": 4, "guaranteed": 2}}}}},
    "tenants": {
        "007": {"department": "science", "pools": {"mps": {"shares": 4, "guaranteed": 1}}},
        "bio": {
            "department": "science",
            "namespace": "b",
            "pools": {"mps": {"shares": 2, "guaranteed": 1}},
        },
    },
}
LAYOUT = {"mode": "mig", "layout": {"1g.10gb": 4, "3g.40gb": 1}}
MIG = {
    "cluster": LAB["cluster"],
    "pools": {"mig": {"gpu": "A100-80GB", "nodeNames": ["mig"], "sharing": LAYOUT}},
    "tenants": {"chem": {"pools": {"mig": {"mig": LAYOUT["layout"]}}}},
}
STACKS = {
    "mig": MIG,
    "gke": example("gke-production", {"pools.l4.price": 1, "pools.h100.price": 80}),
    "lab": LAB,
    "hami": example("existing-hami"),
    "vcuda": example("gke-vcuda"),
    "qgpu": example("tke-qgpu"),
}


def gke(name="gke", **options):
    """Three pools that share a resource."""
    cluster = Cluster(name, **options)
    cluster.node("l4-1", "l4", {GPU: 4})
    cluster.node("l4-2", "l4", {GPU: 4}, (480, MONTH))
    cluster.node("a100-1", "a100", {GPU: 6})
    cluster.node("h100-1", "h100", {GPU: 8})
    cluster.node("stray", "", {GPU: 1}, (0, 24))
    cluster.pod("research/train", "h100-1", ALL, {GPU: 2})
    cluster.pod("research/try", "l4-1", (0, 120), {GPU: 1})
    cluster.pod("serving/two", "a100-1", (0, 72), {GPU: 1}, {GPU: 1})
    cluster.pod("vision/pending", "", (0, 100), {GPU: 1})
    cluster.pod("vision/web-0", "l4-1", (1, 6), {GPU: 1})
    cluster.pod("vision/web-0", "l4-2", (500, 505), {GPU: 1})
    cluster.pod(
        "speech/sidecar", "h100-1", (0, 10), {GPU: 1}, init={GPU: 2}, restart_policy="Always"
    )
    cluster.pod("speech/warmed", "h100-1", (20, 30), {GPU: 1}, init={GPU: 1})
    cluster.pod("speech/only-init", "h100-1", (40, 50), {}, init={GPU: 1})
    cluster.pod("legacy/old", "h100-1", (100, 124), {GPU: 1})
    cluster.pod("vision/astray", "stray", (0, 10), {GPU: 1})
    exporter = {"namespace": "gpu-operator", "pod": "dcgm", "exported_namespace": "research"}
    for card, percent in enumerate((80, 40)):
        cluster.add(
            "DCGM_FI_DEV_GPU_UTIL", percent, ALL, gpu=str(card), exported_pod="train", **exporter
        )
    cluster.add("DCGM_FI_PROF_GR_ENGINE_ACTIVE", 0.25, (0, 36), namespace="serving", pod="two")
    return cluster


def others():
    lab = Cluster("lab", pools=False)
    lab.node("a.lab", "", {GPU: 4})
    lab.node("a-lab", "", {GPU: 4})
    mig = Cluster("mig")
    mig.node("mig", "", {"nvidia.com/mig-1g.10gb": 4, "nvidia.com/mig-3g.40gb": 1})
    lab.pod("007/many", "a.lab", (0, 100), *[{GPU: 1}] * 3)
    lab.pod("b/one", "a.lab", (0, 200), {GPU: 1})
    lab.pod("b/elsewhere", "a-lab", (0, 20), {GPU: 1})
    mig.pod("chem/both", "mig", (0, 70), {"nvidia.com/mig-1g.10gb": 2, "nvidia.com/mig-3g.40gb": 1})
    lab.pod(f"{HOSTILE.replace('/', '')}/x", "a.lab", (300, 340), {GPU: 1})

    hami, node = Cluster("hami", pools=False), "gpu-01.example.com"
    hami.node(node, "", {GPU: 20})
    hami.node("gpu-02.example.com", "", {GPU: 10}, (0, 50))
    hami.pod("tenant-a/quarter", node, (0, 100), {GPU: 1, f"{GPU}cores": 25, f"{GPU}mem": 1000})
    hami.pod("tenant-a/halves", node, (100, 110), {GPU: 2, f"{GPU}cores": 50})
    hami.pod("tenant-b/memory", node, (0, 40), {GPU: 1, f"{GPU}mem-percentage": 50})
    hami.pod("tenant-b/whole", node, (100, 130), {GPU: 1})

    vcuda, name = Cluster("vcuda", pools=False), "tencent.com/vcuda"
    vcuda.node("n", "", {f"{name}-core": 100, f"{name}-memory": 58})
    vcuda.pod("tenant-a/fifth", "n", (0, 100), {f"{name}-core": 20, f"{name}-memory": 10})

    qgpu, name = Cluster("qgpu"), "tke.cloud.tencent.com/qgpu"
    qgpu.node("n", "t4", {f"{name}-core": 400, f"{name}-memory": 56})
    qgpu.pod("tenant-a/part", "n", (0, 100), {f"{name}-core": 30, f"{name}-memory": 5})
    qgpu.pod("tenant-b/cards", "n", (0, 10), {f"{name}-core": 200})
    qgpu.pod("tenant-b/memory", "n", (20, 30), {f"{name}-memory": 7})

    unlabelled, renamed, partial = (
        Cluster("unlabelled", pools=False),
        Cluster("renamed"),
        Cluster("partial"),
    )
    for each in (unlabelled, renamed, partial):
        each.node("n", "l4", {GPU: 4}, (0, 1))
    for each in (unlabelled, renamed):
        each.pod("vision/a", "n", (0, 1), {GPU: 1})
    renamed.add("kube_pod_container_resource_requests", 1, (0, 1), exported_namespace="vision")
    late = Cluster("late", pools=False)
    late.node("n", "", {GPU: 4}, (0, 20))
    late.add("kube_node_labels", 1, (5, 20), node="n", label_gpustack_pool="l4")
    late.pod("vision/a", "n", (0, 20), {GPU: 1})
    for each in (lab, mig, hami, vcuda, qgpu):
        each.pod("kube-system/dns", "system", ALL, {"cpu": 1})
    return lab, hami, vcuda, qgpu, mig, unlabelled, renamed, partial, late


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("month")
    clusters = (gke(exporters="ab", gap=(240, 288)), *others())
    prometheus.load(folder / "data", itertools.chain(*(each.lines() for each in clusters)))
    for name, sections in STACKS.items():
        write_stack(folder, sections, name)
    return folder


@pytest.fixture(scope="module")
def usage(data):
    def run(stack, *options, cluster=None, period=("--month", "2026-11", "--step", "30m")):
        where = ("--prometheus", url, "--label", f"cluster={cluster or stack}")
        return in_process("usage", data / f"Pulumi.{stack}.yaml", *where, *period, *options)

    with prometheus.serving(data / "data") as url:
        yield run


def document(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def figures(found, key="cardHours", section="tenants"):
    return {
        f"{name} {pool}": each[key]
        for name, tenant in found[section].items()
        for pool, each in tenant["pools"].items()
        if each[key]
    }


def near(expected):
    return pytest.approx(expected, rel=0.01)


def test_pools_that_share_a_resource_under_two_exporters_and_with_a_gap(usage):
    result = usage("gke", "--format", "json", period=("--month", "2026-11"))
    found = document(result)
    # The gap takes 48 of the 720 hours.
    assert found["hours"] == near(672)
    assert figures(found) == near(
        {
            "research h100": 2 * 672,
            "research l4": 120 / 4,
            "serving a100": 72 * 2 / 3,
            "speech h100": 3 * 10 + 10 + 10,
            "vision l4": (5 + 5) / 4,
        }
    )
    assert figures(found, section="otherNamespaces") == near({"legacy h100": 24})
    assert figures(found, "busy") == near({"research h100": 0.6, "serving a100": 0.25})
    assert figures(found, "ofGrant")["research h100"] == near(2 / 12)
    assert found["tenants"]["research"]["cost"] == near(1344 * 10 + 30)
    assert found["tenants"]["serving"]["cost"] is None
    idle = 8 * 672 - 1344 - 50 - 24
    h100 = {"cardHours": 8 * 672, "cost": 80 * 672, "idleCardHours": idle, "idleCost": idle * 10}
    assert found["pools"]["h100"] == near(h100)
    assert found["pools"]["l4"]["cardHours"] == near(672 + 240)

    (gap,) = found["gaps"]
    assert (gap["from"][:15], gap["to"]) == ("2026-11-11T00:0", "2026-11-13T00:00:00Z")
    no_data, stray, unpriced = found["warnings"]
    assert no_data.startswith("There is no data for 47.9")
    assert stray.startswith("GPU pods ran for 10 pod-hours on nodes that are in none")
    assert unpriced == "Costs leave out a100, for lack of a price."
    assert no_data in result.stderr


def test_mps_borrowing_and_departments(usage):
    found = document(usage("lab", "--format", "json"))
    assert figures(found) == near({"007 mps": 75, "bio mps": 50})
    assert figures(found, "borrowedCardHours") == near({"007 mps": 50})
    science = found["departments"]["science"]
    assert (found["currency"], science["cost"]) == ("EUR", near(250))
    wanted = {"cardHours": 125, "cost": 250, "ofGrant": 125 / 720, "borrowedCardHours": 50}
    assert science["pools"]["mps"].pop("busy") is None
    assert science["pools"] == {"mps": near(wanted)}


@pytest.mark.parametrize(
    ("stack", "expected"),
    [
        ("hami", {"tenant-a a10": 100 / 4 + 10, "tenant-b a10": 40 / 2 + 30}),
        ("mig", {"chem mig": 70 * (2 + 3) / 7}),
        ("vcuda", {"tenant-a t4": 100 / 5}),
        ("qgpu", {"tenant-a t4": 30, "tenant-b t4": 2 * 10 + 10 / 2}),
    ],
)
def test_parts_of_cards(usage, stack, expected):
    found = document(usage(stack, "--format", "json"))
    assert figures(found) == near(expected)
    misfits = [each[:27] for each in found["warnings"]]
    assert misfits == ["For 50 hours, a node of a10"] * (stack == "hami")


def test_a_spreadsheet_adds_up_to_the_pool_and_has_no_formula(usage):
    rows = list(csv.DictReader(io.StringIO(usage("lab", "--format", "csv").stdout)))
    assert sum(float(row["cost"] or 0) for row in rows) == near(2 * 720)
    names = [row["name"] for row in rows if row["name"]]
    assert names == ["'007", "bio", f"'{HOSTILE.replace('/', '')}"]
    gap = next(csv.DictReader(io.StringIO(usage("gke", "--format", "csv").stdout)))
    assert float(gap["hours_without_data"]) == near(48)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = [], set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_has_a_chart_for_each_pool_and_loads_nothing(usage):
    text = usage("lab", "--format", "html").stdout
    page = Page(text)
    assert (page.tags.count("svg"), page.tags.count("polygon")) == (1, 3)
    assert "script" not in page.tags
    assert not {"src", "href"} & page.attributes
    assert "url(" not in text
    assert HOSTILE.replace("/", "") in page.texts
    assert "Work held cards worth 270 EUR, and cards worth 1,170 EUR were idle." in text
    larger = Page(usage("gke", "--format", "html").stdout)
    assert (larger.tags.count("svg"), "No data" in larger.texts) == (3, True)


def test_the_manual_shows_the_text(usage):
    assert f"```text\n{usage('gke').stdout}```" in (ROOT / "docs/cost.md").read_text()


@pytest.mark.parametrize(
    ("cluster", "said"),
    [
        (
            "unlabelled",
            "start kube-state-metrics with --metric-labels-allowlist=nodes=[gpustack/pool]",
        ),
        ("renamed", "honor_labels: true"),
        ("partial", "has no kube_pod_status_phase"),
        ('"} or vector(1) #', "has no series of kube-state-metrics from 2026-11-01 00:00"),
    ],
)
def test_series_that_cannot_give_a_bill_name_the_setting(usage, cluster, said):
    result = usage("gke", cluster=cluster, period=("--from", "2026-11-01", "--to", "2026-11-02"))
    assert (result.returncode, result.stdout) == (1, "")
    assert said in result.stderr


def test_the_time_before_the_label_was_allowed_is_a_gap(usage):
    period = ("--from", "2026-11-01T01:00+01:00", "--to", "2026-11-01 20:00")
    found = document(usage("gke", "--format", "json", cluster="late", period=period))
    (gap,) = found["gaps"]
    assert (gap["to"], "allowlist" in gap["reason"]) == ("2026-11-01T05:00:00Z", True)
    assert figures(found) == near({"vision l4": 15 / 4})


@pytest.mark.parametrize(("most", "works"), [(1500, True), (20, False)])
def test_under_a_query_limit_it_asks_for_less_or_says_so(data, tmp_path, most, works):
    prometheus.load(tmp_path / "data", others()[2].lines())
    with prometheus.serving(tmp_path / "data", f"--query.max-samples={most}") as url:
        options = ("--prometheus", url, "--month", "2026-11", "--step", "1h", "--format", "json")
        result = gpustack("usage", data / "Pulumi.vcuda.yaml", *options)
    if works:
        assert figures(document(result)) == near({"tenant-a t4": 20})
    else:
        assert "too many samples" in result.stderr
        assert "raise the server's --query.max-samples" in result.stderr
