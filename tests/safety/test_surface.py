"""A program, stack file or script that was written for the first release keeps working."""

import pytest

import gpustack
from tests.safety import compatibility, surface
from tests.safety.compatibility import breaks, frozen


def test_names_arguments_keys_and_flags():
    assert breaks(frozen("offline"), surface.offline()) == []


@pytest.mark.engine
@pytest.mark.forks
def test_the_json_and_outputs_of_a_deployment():
    assert breaks(frozen("deployed"), surface.deployed()) == []


@pytest.mark.parametrize(
    "part",
    [
        pytest.param("offline", marks=pytest.mark.slow),
        pytest.param("deployed", marks=[pytest.mark.engine, pytest.mark.full]),
    ],
)
def test_what_is_frozen_is_the_releases(part):
    assert (compatibility.FOLDER / f"{part}.txt").read_text() == compatibility.of_release(part)


@pytest.mark.parametrize(
    ("now", "said"),
    [
        (lambda a, b=1, *, c, d=2: 0, None),
        (lambda a, b=1, e=3, *, d=2, c=0, f=4: 0, None),
        (lambda a, b=1, c=0, d=2: 0, None),
        (lambda b, a=1, *, c, d=2: 0, "no longer takes a as argument 1"),
        (lambda a, e=3, b=1, *, c, d=2: 0, "no longer takes b as argument 2"),
        (lambda a, *, b=1, c, d=2: 0, "no longer takes b as argument 2"),
        (lambda a, /, b=1, *, c, d=2: 0, "no longer takes a by name"),
        (lambda a, b=1, *, c: 0, "no longer takes d by name"),
        (lambda a, b, *, c, d=2: 0, "now requires b"),
        (lambda a, b=1, *, c, d=2, e: 0, "now requires e"),
    ],
)
def test_the_comparison_of_signatures(now, said):
    old = {"call f": surface.signature(lambda a, b=1, *, c, d=2: 0)}
    found = breaks(old, {"call f": surface.signature(now)})
    assert found[:1] == ([f"f {said}"] if said else [])


def test_the_comparison_of_sets_and_open_signatures():
    old = {"has x": ["a", "b"], "call f": ["*args", "**options"]}
    assert breaks(old, old | {"has x": ["c", "b", "a"], "has y": ["d"]}) == []
    assert breaks(old, {"has x": ["a", "c"]}) == ["x lost b", "f is gone"]
    assert breaks(old, old | {"call f": ["a=", "*args"]}) == [
        "f takes a new argument before its *arguments",
        "f no longer takes **arguments",
    ]


def test_real_breaks_are_found(monkeypatch):
    monkeypatch.setattr(gpustack, "load", lambda stack, mode: None)
    monkeypatch.delattr(gpustack.Finding, "place")
    monkeypatch.setattr(gpustack.Finding, "to_json", lambda self: {"level": self.level})
    monkeypatch.setattr(surface.app, "registered_commands", surface.app.registered_commands[1:])
    assert set(breaks(frozen("offline"), surface.offline())) >= {
        "gpustack.load now requires mode",
        "gpustack.Finding lost place",
        "json plan.stacks[].findings[] lost code",
        "command init is gone",
    }
