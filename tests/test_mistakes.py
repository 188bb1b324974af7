"""Mistakes that people doing this job have reported."""

import pytest
import yaml

from tests.examples import ROOT, STACKS, example, report

CASES = yaml.safe_load((ROOT / "tests/cases/mistakes.yaml").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["why"])
def test_a_mistake_is_found(case):
    findings = report(example(case["stack"], case["set"])).findings
    assert [f for f in findings if f.level == case["level"] and f.path.startswith(case["at"])]
    assert all(finding.message and finding.fix for finding in findings)


@pytest.mark.parametrize("stack", STACKS)
def test_an_example_has_no_error(stack):
    assert not report(example(stack)).has_errors
