"""A slip in the stack file cannot take a tenant's data with it."""

import pytest

from tests.examples import changed, example
from tests.repeats import in_full

pytestmark = pytest.mark.engine

STACK = example("gke-timesharing")
CLAIM = "/api/v1/namespaces/tenant-a/persistentvolumeclaims"
TENANT = STACK["tenants"]["tenant-a"]
SLIPS = {
    "a tenant removed": {"tenants.tenant-a": None},
    "a tenant misspelt": {"tenants.tenant-a": None, "tenants.tenant-aa": TENANT},
    "its namespace misspelt": {"tenants.tenant-a.namespace": "tenant-aa"},
    "all tenants removed": {"tenants": None},
    "the cluster misspelt": {"cluster.name": "gpu-timeshairng"},
    "the cluster moved": {"cluster.location": "us-central1-a"},
}
TYPOS = {
    "gpustack:tenants": "gpustak:tenants",
    "gpustack:cluster": "gpustack:clutser",
}


@pytest.fixture(scope="module")
def deployed(rehearse_for_module):
    rehearsal = rehearse_for_module(STACK)
    rehearsal.up()
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    rehearsal.kube.create(CLAIM, {"metadata": {"name": "results"}, "spec": spec})
    return rehearsal


def assert_stopped(rehearsal, reason):
    before = rehearsal.leftovers()
    # As a user runs it: with its preview.
    finished = rehearsal.pulumi("up", "--yes", check=False)
    assert finished.status
    assert reason in finished.output
    assert "Updating (" not in finished.output
    assert "Traceback" not in finished.output
    assert rehearsal.leftovers() == before
    assert "deletionTimestamp" not in rehearsal.kube.get(f"{CLAIM}/results")["metadata"]


@pytest.mark.parametrize(
    "slip", in_full(SLIPS, but=["a tenant misspelt", "all tenants removed", "the cluster moved"])
)
def test_protection_stops_it_at_the_preview(deployed, slip):
    deployed.change(changed(STACK, SLIPS[slip]))
    assert_stopped(deployed, "protect")


@pytest.mark.parametrize("key", TYPOS)
def test_a_misspelt_section_stops_the_program(deployed, key):
    deployed.change(STACK)
    file = deployed.project.stack_file
    file.write_text(file.read_text().replace(key, TYPOS[key]))
    assert_stopped(deployed, f"write {key}")


def test_a_claim_survives_an_update_that_skips_the_preview(deployed):
    deployed.change(changed(STACK, SLIPS["a tenant removed"]))
    assert deployed.up(check=False).status
    assert "deletionTimestamp" not in deployed.kube.get(f"{CLAIM}/results")["metadata"]
    assert deployed.kube.find("/api/v1/namespaces/tenant-a/resourcequotas/gpustack")
