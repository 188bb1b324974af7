"""What `plan` says of mutated values, beside what NVIDIA's own ClusterPolicy schema says."""

import functools

import jsonschema
import pytest

from gpustack.software.gpu_operator.releases import RELEASES
from gpustack.software.values import value_at
from tests.repeats import in_full
from tests.software.gpu_operator.support import DATA, planned, pool, read

*OLDER, NEWEST = sorted(RELEASES)
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not DATA.is_dir(), reason="NVIDIA's files are not in ../shared/data"),
    pytest.mark.parametrize("version", in_full([*OLDER, NEWEST], but=[NEWEST])),
]

MUTATIONS = [True, "x", "30s", 7, -1, 0.5, ["x"], [7], {"a": "1Gi"}, {"a": True}]
# These go to the operator's own Deployment, and not to the fields of those names.
NOT_IN_POLICY = ("operator.annotations", "operator.labels")


def places(schema, at=()):
    """Each field, with its schema. `0` stands for a list's item."""
    inner = {0: schema["items"]} if "items" in schema else schema.get("properties", {})
    for key, each in inner.items():
        yield (*at, key), each
        yield from places(each, (*at, key))


def holding(at, value, schema, in_list=False):
    """The least that has the value at that place."""
    if not at:
        return value
    if at[0] == 0:
        return [holding(at[1:], value, schema["items"], in_list=True)]
    others = least(schema) if in_list else {}
    return others | {at[0]: holding(at[1:], value, schema["properties"][at[0]], in_list)}


def least(schema):
    if schema["type"] != "object":
        return "a"
    return {key: least(schema["properties"][key]) for key in schema.get("required", ())}


def accepts(schema, value):
    return jsonschema.Draft4Validator(schema).is_valid(value)


@functools.cache
def verdicts(version):
    """Mutates each field of the policy that the chart's values have, and all that is in a list."""
    (served,) = read(version, "clusterpolicy-crd")["spec"]["versions"]
    spec = served["schema"]["openAPIV3Schema"]["properties"]["spec"]
    defaults, found = read(version, "values"), []
    for at, schema in places(spec):
        path = ".".join(at[: at.index(0)] if 0 in at else at)
        if value_at(defaults, path) is None or path.startswith(NOT_IN_POLICY) or at.count(0) > 1:
            continue
        for value in [*MUTATIONS, *schema.get("enum", ())]:
            values = holding(at, value, spec)
            findings = planned(pool(), version=version, values=values).findings
            if not any(each.code in ("derived", "conflict") for each in findings):
                found.append((at, value, schema, findings))
    assert len(found) > 3000
    return found


def test_plan_finds_what_the_api_server_would_refuse(version):
    def is_refused(at, value, schema):
        # Outside a list, a template may put quotes around a number.
        quoted = 0 not in at and type(value) is int and accepts(schema, str(value))
        # Helm merges a map with the chart's own, which has the required keys.
        partial = schema if 0 in at else {k: v for k, v in schema.items() if k != "required"}
        return not (accepts(partial, value) or quoted)

    missed = [
        (at, value)
        for at, value, schema, findings in verdicts(version)
        if not findings and is_refused(at, value, schema)
    ]
    assert missed == []


def test_what_a_list_holds_is_refused_and_not_only_warned_of(version):
    passed = [
        (at, value)
        for at, value, schema, findings in verdicts(version)
        if 0 in at and not any(each.is_error for each in findings) and not accepts(schema, value)
    ]
    assert passed == []


def test_plan_refuses_nothing_that_the_api_server_takes(version):
    refused = [
        (at, value)
        for at, value, schema, findings in verdicts(version)
        if any(each.is_error for each in findings) and accepts(schema, value)
    ]
    assert refused == []


def test_the_charts_own_values_have_the_shape(version):
    findings = planned(pool(), version=version, values=read(version, "values")).findings
    assert {each.code for each in findings} == {"derived"}
