"""What parts that are used alone hand to each other."""

import dataclasses

import pulumi
import pytest

import gpustack as g
from gpustack.stack.references import read_offers, write_offers
from tests import mocks
from tests.examples import STACKS, example

POOLS = {
    "anthos": "AnthosPool",
    "existing": "ExistingPool",
    "gke": "GkePool",
    "tke": "TkePool",
    "vks": "VksPool",
    "vsphere": "VspherePool",
}


@pytest.mark.parametrize("stack", STACKS)
def test_a_pool_is_described_as_the_planner_sees_it(stack):
    spec = g.StackSpec(**example(stack))
    component = getattr(g, POOLS[spec.cluster.platform])
    for name, planned in g.plan(spec).pools.items():
        assert component.describe(name, spec.pools[name], spec.cluster) == planned.pool
        assert component.describe(name, spec.pools[name]).gpu == planned.pool.gpu


def test_a_wrong_pool_is_not_described():
    with pytest.raises(g.SpecError, match="does not say which GPU"):
        g.ExistingPool.describe("a", g.ExistingPoolSpec(nodes=1))


def gke_pool(mode, software=None):
    spec = g.GkePoolSpec(
        machine_type="n1-standard-4", gpu="T4", image="ubuntu", sharing={"mode": mode}
    )
    settings = g.SoftwareSpec(**example("gke-vcuda")["software"])
    needs = software and software.needs_for([g.GkePool.describe("t4", spec)], settings)["t4"]
    return mocks.run(
        lambda: g.GkePool("t4", spec, cluster="c", location="us-central1-a", needs=needs)
    )


@pytest.mark.parametrize(
    ("mode", "said"),
    [("vcuda", "needs=VcudaStack"), ("hami", "needs=HamiStack"), ("qgpu", "no qgpu on GKE")],
)
def test_a_gke_pool_is_refused_without_the_needs_of_its_software(mode, said):
    with pytest.raises(g.SpecError, match=said):
        gke_pool(mode)


@pytest.mark.parametrize(("mode", "software"), [("vcuda", "VcudaStack"), ("hami", "HamiStack")])
def test_the_advice_keeps_gkes_own_plugin_off_the_nodes(mode, software):
    pool = mocks.one(gke_pool(mode, getattr(g, software)), "NodePool")
    assert pool.inputs["nodeConfig"]["labels"]["gke-no-default-nvidia-gpu-device-plugin"] == "true"


@pytest.mark.parametrize("stack", [name for name in STACKS if not name.startswith("vsphere")])
def test_offers_reach_another_stack_unchanged(stack):
    offers = g.plan(g.StackSpec(**example(stack))).offers()
    read = read_offers(write_offers(offers)).by_pool
    assert list(read) == list(offers.by_pool)
    for name, offer in offers.by_pool.items():
        facts = dataclasses.replace(offer.pool.facts, installer=None, native_modes=frozenset())
        pool = dataclasses.replace(offer.pool, facts=facts)
        assert read[name] == dataclasses.replace(offer, pool=pool)


@pytest.mark.parametrize(
    ("outputs", "said"),
    [
        ({}, "acme/gpus/prod has no output `offers`"),
        ({"offers": '{"version": 2, "pools": []}'}, "one version of gpustack"),
        ({"offers": ["t4"]}, "cannot read"),
    ],
)
def test_a_stack_without_readable_offers_is_a_clear_error(outputs, said, monkeypatch):
    answer = {"outputs": outputs, "secretOutputNames": []}
    monkeypatch.setitem(mocks._OUTPUTS, "pulumi:pulumi:StackReference", answer)
    with pytest.raises(pulumi.RunError, match=said):
        mocks.run(lambda: g.offers_of(pulumi.StackReference("acme/gpus/prod")))
