import pytest

from tests.queues.lab import LAB


@pytest.fixture(scope="module")
def queued_lab(rehearse_for_module):
    rehearsal = rehearse_for_module(LAB)
    classes = "/apis/scheduling.k8s.io/v1/priorityclasses"
    for name in ("allowed", "evicts", "usual"):
        keys = {"globalDefault": True} if name == "usual" else {"value": 1000}
        rehearsal.kube.create(classes, {"metadata": {"name": name}, **keys})
    rehearsal.up()
    return rehearsal


@pytest.fixture
def lab(queued_lab):
    """The deployed `LAB`, with no work in it."""
    yield queued_lab
    queued_lab.clear_workloads()
