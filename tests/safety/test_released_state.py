"""State that an earlier release wrote opens whole, and previews with no replacement."""

import pytest

from tests.examples import STACKS, example
from tests.safety import released

EXPORTS = sorted(released.FOLDER.glob("*/*.json"))


def test_every_example_has_an_export():
    assert {path.stem for path in EXPORTS} == set(STACKS)


@pytest.mark.engine
@pytest.mark.parametrize("path", EXPORTS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_it_previews_with_no_replacement(rehearse, path):
    rehearsal = rehearse(example(path.stem), **released.options(path.stem))
    resources = released.load(rehearsal, path)
    assert [each["urn"] for each in rehearsal.resources()] == [each["urn"] for each in resources]
    changes = {step["urn"]: step["op"] for step in rehearsal.preview().changes}
    # A later release may add resources and update them. The rest loses something.
    assert {urn: op for urn, op in changes.items() if op not in ("create", "update")} == {}
