"""Settings for every test."""

import gc
import os

import hypothesis
import pytest

pytest.register_assert_rewrite("tests.lifecycle")
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
# The SDKs fill the heap with classes, which the collector would walk for a fifth of the run.
gc.set_threshold(50_000)


def _turn(item):
    """The longest tests start first, so that the short ones keep every core busy to the end."""
    longest = any(mark.kwargs.get("longest") for mark in item.iter_markers("full"))
    return not longest, not item.get_closest_marker("engine")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a module's fixture run on one worker, so that it is set up once."""
    items.sort(key=_turn)
    for item in items:
        definitions = item._fixtureinfo.name2fixturedefs
        shared = [name for name, found in definitions.items() if found[-1].scope == "module"]
        if shared and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(f"{item.module.__name__}.{min(shared)}"))


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("GPUSTACK_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which GPUSTACK_NO_SKIPS forbids: {report.longrepr}"
    return report
