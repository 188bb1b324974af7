"""No document gives a traceback, and every finding says what to do."""

import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gpustack.stack.files import find_stack
from gpustack.stack.report import report_on
from gpustack.stack.schema import stack_schema
from tests.examples import STACKS, example, report
from tests.stack.variants import CLEAN

EXAMPLES = {name: example(name) for name in STACKS}
KEYS = sorted(
    {key for model in stack_schema()["$defs"].values() for key in model.get("properties", ())}
)


def walk(value):
    yield value
    for child in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from walk(child)


WORDS = sorted({each for each in walk(EXAMPLES) if isinstance(each, str)})
ODD = [
    "",
    "0",
    "0Gi",
    "1e9",
    "9" * 30,
    "-1",
    "/",
    "\0",
    "é",
    "mig",
    "mps",
    "1g.5gb",
    "A100-40GB",
    "1.29",
]
SCALARS = st.one_of(
    st.sampled_from([None, True, False, 0, 1, 2, -1, 7, 10**9, 10**30, 0.5, float("inf")]),
    st.sampled_from(WORDS + ODD),
    st.text(max_size=5),
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2)
    ),
    max_leaves=4,
)


def assert_answered(answer):
    assert all(finding.message and finding.fix for finding in answer.findings)
    assert (answer.spec is None) == answer.has_errors
    assert json.dumps(answer.to_json(images=True), allow_nan=False)


@pytest.mark.slow
@settings(max_examples=400)
@given(st.sampled_from(STACKS), st.data())
def test_an_example_with_any_values(stack, data):
    sections = json.loads(json.dumps(EXAMPLES[stack]))
    for _ in range(data.draw(st.integers(1, 3))):
        maps = [each for each in walk(sections) if isinstance(each, dict)]
        place = maps[data.draw(st.integers(0, len(maps) - 1))]
        keys = st.sampled_from(KEYS) | st.sampled_from(sorted(place) or KEYS)
        place[data.draw(keys)] = data.draw(VALUES)
    assert_answered(report(sections))


PIECES = [
    b"\n",
    b"\t",
    b" ",
    b": ",
    b"- ",
    b"&a ",
    b"*a",
    b"<<: ",
    b"!!int ",
    b"? ",
    b"[",
    b"{",
    b"'",
    b"---",
]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(CLEAN)),
            st.integers(0, 30),
            st.sampled_from(PIECES) | st.binary(max_size=3),
        ),
        min_size=1,
        max_size=3,
    )
)
def test_an_example_with_any_bytes(tmp_path, edits):
    content = CLEAN.encode()
    for start, length, piece in edits:
        content = content[:start] + piece + content[start + length :]
    path = tmp_path / "Pulumi.any.yaml"
    path.write_bytes(content)
    assert_answered(report_on(find_stack(str(path))))
