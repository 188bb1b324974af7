import pytest

from gpustack.testing import fixtures
from tests.queues.lab import LAB


@pytest.fixture(scope="package")
def queued_lab():
    # Looked up late, because `tests.sharing.plugin` replaces it.
    with fixtures.Rehearsal(LAB) as rehearsal:
        classes = "/apis/scheduling.k8s.io/v1/priorityclasses"
        for name in ("allowed", "evicts", "usual"):
            keys = {"globalDefault": True} if name == "usual" else {"value": 1000}
            rehearsal.kube.create(classes, {"metadata": {"name": name}, **keys})
        rehearsal.up()
        yield rehearsal


@pytest.fixture
def lab(queued_lab):
    """The deployed `LAB`, with no work in it."""
    yield queued_lab
    queued_lab.clear_workloads()
