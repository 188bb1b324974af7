"""What `plan` says a stack costs, and how an edit changes that."""

import pytest

from gpustack.changes.compare import compare
from gpustack.cli.plan_markdown import markdown
from gpustack.cli.plan_text import print_reports
from gpustack.cli.planned import Stack
from tests import mocks
from tests.examples import STACKS, changed, example, found, report
from tests.repeats import in_full
from tests.stack.registrations import lines

PRICED = example("gke-production", {"pools.l4.price": 1.5, "pools.h100.price": 80})


def test_pools_and_grants_have_their_months_cost():
    plan = report(PRICED).to_json()
    assert plan["pools"]["l4"]["cost"] == {"min": 0, "max": 12 * 1.5 * 730}
    assert plan["pools"]["h100"]["cost"] == {"min": 116_800, "max": 116_800}
    assert plan["cost"] == {
        "min": 116_800,
        "max": 129_940,
        "currency": "USD",
        "leavesOut": ["a100"],
    }
    tenants = plan["tenants"]
    assert tenants["research"]["cost"] == (12 * 10 + 8 / 4 * 1.5) * 730
    assert (tenants["speech"]["cost"], tenants["speech"]["costLeavesOut"]) == (29_200, ["a100"])
    assert "cost" not in plan["pools"]["a100"] | tenants["serving"]
    assert "cost" not in report(example("gke-production")).to_json()


def test_a_price_of_nothing_is_a_price():
    plan = report(example("existing-hami", {"pools.a10.price": 0})).to_json()
    assert (plan["cost"]["max"], plan["tenants"]["tenant-a"]["cost"]) == (0, 0)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        *(("pools.t4.price", each) for each in (-1, True, "1,50", "$2", float("inf"), 1e300)),
        *(("cluster.currency", each) for each in ("€", "EURO", 978)),
    ],
)
def test_what_is_no_price_or_currency(path, value):
    assert found("gke-timesharing", {path: value}) == {path: "invalid"}


def edited(changes, start=PRICED):
    base, head = report(start), report(changed(start, changes))
    return Stack(head, compare(base, head), base)


@pytest.mark.parametrize(
    ("changes", "amount", "leaves_out"),
    [
        ({"pools.h100.nodes": 3}, (58_400, 58_400), []),
        ({"pools.l4.nodes": {"min": 0, "max": 13}}, (0, 1095), []),
        ({"pools.h100.price": 70}, (-14_600, -14_600), []),
        (
            {
                "pools.more": {
                    "machineType": "g2-standard-4",
                    "zones": ["us-central1-a"],
                    "price": 1,
                }
            },
            (730, 730),
            [],
        ),
        ({"pools.a100.price": 9}, (0, 0), []),
        ({"pools.h100.price": None}, (0, 0), []),
        ({"pools.a100.price": 9, "pools.a100.nodes": 4}, (13_140, 13_140), []),
        ({"pools.a100.nodes": 4}, (0, 0), ["a100"]),
        ({"cluster.currency": "EUR", "pools.h100.price": 70}, (0, 0), []),
    ],
)
def test_the_change_in_cost(changes, amount, leaves_out):
    change = edited(changes).cost_change.to_json()
    assert ((change["min"], change["max"]), change["leavesOut"]) == (amount, leaves_out)


def test_the_comment_and_the_text_lead_with_it(capsys):
    grown, lab = (
        edited({"pools.h100.nodes": 3}),
        edited({"pools.l4.price": 1}, example("existing-lab")),
    )
    heading, _, section, _, first, *_ = markdown([grown, lab, edited({})]).splitlines()
    assert heading.startswith("## ✅ gpustack: -438 EUR a month, +58,400 USD a month, ")
    assert section == "### Cost"
    words = "+58,400 USD a month (116,800 to 129,940 USD → 175,200 to 188,340 USD)"
    assert first == f"- `test`: {words}"
    print_reports([grown])
    assert capsys.readouterr().out.splitlines()[1] == f"Cost: {words}."
    assert "a cost that is not known" in markdown([edited({"pools.a100.nodes": 4})])


@pytest.mark.slow
@pytest.mark.parametrize(
    "stack", in_full(STACKS, but=["existing-lab", "gke-production", "vsphere-vms"])
)
def test_a_price_changes_no_resource(stack):
    sections = example(stack, {} if stack.startswith("vsphere") else {"software.smokeTest": True})
    prices = {f"pools.{name}.price": 3 for name in sections["pools"]} | {"cluster.currency": "VND"}
    assert {each.impact for each in edited(prices, sections).changes} == {"in-place"}
    assert lines(mocks.registered(changed(sections, prices))) == lines(mocks.registered(sections))
