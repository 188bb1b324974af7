"""What a stack with batches registers, and how it is stored."""

import pytest

from gpustack.core.batches import Entry, half_way, read_entries
from tests import mocks
from tests.examples import STACKS, example
from tests.repeats import in_full

# As it is in deployed states. Never change it.
STORED = (
    '{"create":true,"objects":{"Namespace/a":{"metadata":{"labels":{"x":"y"}}},'
    '"ResourceQuota/gpustack":{"spec":{"hard":{"pods":"1"}}}},'
    '"protect":true,"queued":true,"unfinished":true}'
)


def test_a_stored_entry_opens_whole():
    entry = read_entries({"tenants": {"a": STORED}})["a"]
    assert entry.text() == STORED
    quota = {"name": "gpustack", "namespace": "a"}
    assert list(entry.manifests("a")) == [
        {"kind": "Namespace", "metadata": {"name": "a", "labels": {"x": "y"}}},
        {"kind": "ResourceQuota", "metadata": quota, "spec": {"hard": {"pods": "1"}}},
    ]


def test_a_namespace_that_may_have_been_let_go_is_never_deleted():
    between = half_way(Entry(create=True), Entry(protect=True))
    assert (between.create, between.protect) == (False, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "stack",
    in_full(
        [name for name in STACKS if not name.startswith("vsphere")],
        but=["existing-lab", "gke-vcuda", "tke-qgpu"],
    ),
)
def test_limits_come_before_pools_and_access_last(stack):
    made = mocks.registered(example(stack, {"cluster.batchTenants": True}))
    order = {each.urn: each for each in made}
    limits, access = (mocks.one(made, "TenantBatch", f"gpustack-{s}") for s in ("limits", "access"))
    assert not [each for each in made if ":Tenant$" in each.urn or "ClusterQueue" in each.type]

    def before(resource):
        found, waiting = set(), [resource.urn]
        while waiting:
            new = set(order[waiting.pop()].request.dependencies) - found
            found |= new
            waiting += new
        return found

    nodes = [e for e in made if "Pool$" in e.urn and e.request.custom and "providers" not in e.type]
    for each in nodes:
        assert limits.urn in before(each), each.urn
        assert each.urn in before(access), each.urn
    assert limits.urn in before(access)
