import json
import os
import sys

import pytest

import gpustack
from tests import mocks
from tests.examples import ROOT, STACKS, example
from tests.stack import registrations


@pytest.mark.slow
@pytest.mark.parametrize("stack", STACKS)
def test_resource_names_do_not_move(stack):
    """They are part of the state. To move one, give it an alias; then add it to the list."""
    resources = mocks.registered(example(stack))
    types = {}
    for each in resources:
        types[each.urn] = "$".join(filter(None, (types.get(each.request.parent), each.type)))
    names = sorted(f"{types[each.urn]}::{each.name}" for each in resources)
    assert names == (ROOT / "tests/stack/urns" / f"{stack}.txt").read_text().splitlines()


@pytest.mark.parametrize("stack", STACKS)
def test_each_example_registers_what_is_pinned(stack, monkeypatch):
    """Its inputs, options and order, so that code can move without a change to any stack."""
    for name in [name for name in os.environ if name.startswith(("GOOGLE_", "GCLOUD_"))]:
        monkeypatch.delenv(name)
    pinned = (registrations.FOLDER / f"{stack}.jsonl").read_text().splitlines()
    now = registrations.of_stack(example(stack))
    assert list(map(json.loads, now)) == list(map(json.loads, pinned))


def test_quotas_come_before_pools_and_access_after():
    resources = mocks.registered(example("gke-production"))
    pool = mocks.one(resources, "NodePool", "gpustack-l4")
    quotas = [each for each in resources if each.type.endswith(":ResourceQuota")]
    totals = [each for each in quotas if each.urn in pool.request.dependencies]
    before = {urn for each in totals for urn in (each.urn, *each.request.dependencies)}
    assert quotas
    assert {each.urn for each in quotas} <= before
    system = mocks.one(resources, "NodePool", "gpustack-system")
    assert system.urn in pool.request.dependencies
    access = mocks.one(resources, "RoleBinding", "gpustack-vision.edit")
    assert pool.urn in access.request.dependencies


def test_a_tenants_call_stack_is_short_in_the_state_and_other_tracebacks_stay_whole():
    resources = mocks.registered(example("gke-production"))
    frames = mocks.one(resources, "RoleBinding", "gpustack-vision.edit").request.stackTrace.frames
    assert frames[1].pc.uri.endswith("tenant.py")
    assert len(frames) < 5
    assert not hasattr(sys, "tracebacklimit")


def test_every_resource_has_an_explicit_provider():
    resources = mocks.registered(example("gke-production"))
    own = [each for each in resources if each.type.startswith(("gcp:", "kubernetes:"))]
    assert own
    assert all(each.request.provider for each in own)


def test_models_and_plain_data_are_one_spec():
    spec = gpustack.load(ROOT / "stacks/Pulumi.gke-production.yaml")
    assert gpustack.StackSpec(**spec.to_config()) == spec
    assert gpustack.StackSpec(cluster=spec.cluster, pools=spec.pools, tenants=spec.tenants) == spec
    assert gpustack.plan(spec).pools["l4"].offer.capacity == {"nvidia.com/gpu": 48}
