import contextlib

import pytest


def _rehearsals():
    from gpustack.sandbox.rehearsal import Rehearsal

    with contextlib.ExitStack() as running:
        yield lambda spec, **options: running.enter_context(Rehearsal(spec, **options))


@pytest.fixture
def rehearse():
    """Starts a `Rehearsal` with the given arguments, and discards it after the test."""
    yield from _rehearsals()


@pytest.fixture(scope="module")
def rehearse_for_module():
    """The same, for a rehearsal that the tests of one module share."""
    yield from _rehearsals()


@pytest.fixture(scope="session")
def fetched_programs():
    """For tests that go on to spoil the environment that a download would need."""
    from gpustack.sandbox import programs

    programs.pulumi()
    programs.kubernetes()
