"""`promtool` checks the rules, and tests each alert."""

import json

import pytest
import yaml

from gpustack.showback.rules import rule_groups
from tests.cli.commands import gpustack
from tests.examples import STACKS, example, report
from tests.showback.prometheus import promtool

STACK = 'a "b" $1 {{c}}'
POD = 'namespace="tenant-a",pod="p",uid="1"'
GPU = 'resource="nvidia_com_gpu",node="n"'
# One node with all of its 8 shares. tenant-a holds its one share, and keeps the card busy.
HEALTHY = {
    'kube_node_info{node="n"}': 1,
    f"kube_node_status_capacity{{{GPU}}}": 8,
    f"kube_node_status_allocatable{{{GPU}}}": 8,
    'kube_node_status_condition{node="n",condition="Ready",status="true"}': 1,
    f'kube_pod_status_phase{{{POD},phase="Running"}}': 1,
    f'kube_pod_container_resource_requests{{{POD},{GPU},container="c"}}': 1,
    'DCGM_FI_DEV_GPU_UTIL{namespace="tenant-a",pod="p"}': 60,
}
OF_POOL = {"pool": "t4", "stack": STACK}
OF_TENANT = OF_POOL | {"namespace": "tenant-a", "severity": "info"}
MISSING = {"GpustackGpusMissing": (20, OF_POOL | {"severity": "warning"})}


def but(**changes):
    """Each key is a part of a series' name. None drops the series."""
    found = {
        name: next((n for key, n in changes.items() if key in name), old)
        for name, old in HEALTHY.items()
    }
    return {name: value for name, value in found.items() if value is not None}


CASES = {
    "healthy": (HEALTHY, {}),
    "an unhealthy card": (but(allocatable=0), MISSING),
    "a node that is not ready": (but(condition=0), MISSING),
    "no node with cards": (but(capacity=None, allocatable=None), MISSING),
    "at the ceiling": (but(requests=2), {"GpustackTenantAtCeiling": (60, OF_TENANT)}),
    "pending at the ceiling": (but(requests=2, phase=0, DCGM=0), {}),
    "idle": (but(DCGM=1), {"GpustackCardsHeldButIdle": (120, OF_TENANT)}),
    "without DCGM": (but(DCGM=None), {}),
    "no exporter": ({}, {"GpustackNoUsageData": (15, {"stack": STACK, "severity": "warning"})}),
}


@pytest.mark.engine
def test_each_alert_fires_after_its_time_and_only_for_its_cause(tmp_path):
    plan = report(example("gke-timesharing", {"tenants.tenant-a.pools.t4.shares": 2})).plan
    groups = rule_groups(STACK, plan, {})
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(groups))

    def firing(minute, alerts):
        samples = [
            {"alertname": name, "alertstate": "firing", **labels}
            for name, (after, labels) in alerts.items()
            if minute >= after
        ]
        written = (",".join(f"{k}={json.dumps(v)}" for k, v in each.items()) for each in samples)
        expected = [{"labels": f"ALERTS{{{each}}}", "value": 1} for each in written]
        return {
            "expr": 'ALERTS{alertstate="firing"}',
            "eval_time": f"{minute}m",
            "exp_samples": expected,
        }

    tests = [
        {
            "name": name,
            "interval": "1m",
            "input_series": [{"series": key, "values": f"{n}+0x130"} for key, n in series.items()],
            "promql_expr_test": [
                firing(minute, alerts) for minute in (14, 19, 21, 59, 61, 119, 121)
            ],
        }
        for name, (series, alerts) in CASES.items()
    ]
    (file := tmp_path / "tests.yml").write_text(
        yaml.safe_dump({"rule_files": ["rules.yml"], "tests": tests})
    )
    assert "SUCCESS" in promtool("test", "rules", file)
    every = {rule["alert"] for rule in groups["groups"][0]["rules"] if "alert" in rule}
    assert {name for _, alerts in CASES.values() for name in alerts} == every


@pytest.mark.engine
def test_the_rules_of_every_example_are_valid(tmp_path):
    for name in (each for each in STACKS if not each.startswith("vsphere")):
        groups = rule_groups(name, report(example(name)).plan, {"cluster": 'a"\\b'})
        (tmp_path / f"{name}.yml").write_text(yaml.safe_dump(groups))
    files = sorted(tmp_path.iterdir())
    assert promtool("check", "rules", "--lint-fatal", *files).count("SUCCESS") == len(files)


@pytest.mark.slow
def test_the_manifests_hold_the_rules_and_a_dashboard_that_uses_them():
    rule, dashboard = yaml.safe_load_all(gpustack("monitoring", "existing-lab").stdout)
    assert rule["spec"] == yaml.safe_load(
        gpustack("monitoring", "existing-lab", "--format", "rules").stdout
    )
    (text,) = dashboard["data"].values()
    assert text == gpustack("monitoring", "existing-lab", "--format", "dashboard").stdout.strip()
    records = {each.get("record") for each in rule["spec"]["groups"][0]["rules"]} - {None}
    assert {name for name in records if name in text} == records
