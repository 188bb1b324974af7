"""A user's unit test, with gpustack's mocks and with Pulumi's plainest."""

import json

import pulumi
import pytest

import gpustack
from gpustack import testing
from gpustack.pulumi_internals import value_of
from tests.examples import STACKS, example


class Plain(pulumi.runtime.Mocks):
    """As in Pulumi's guide to unit tests."""

    def new_resource(self, args):
        return f"{args.name}_id", args.inputs

    def call(self, args):
        return {}


def exports(sections, mocks):
    found = {}

    def program():
        made = gpustack.GpuCluster("ml", gpustack.StackSpec(**sections))
        found.update(value_of(made.cluster.exports()))

    return testing.run(program, mocks=mocks), found


@pytest.mark.slow
@pytest.mark.parametrize("stack", STACKS)
def test_every_example_runs_under_both_and_only_ours_fill_in_outputs(stack, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    ours, found = exports(example(stack), testing.Mocks())
    plain, _ = exports(example(stack), Plain())
    assert {each.urn for each in plain} == {each.urn for each in ours}
    if stack.startswith("vsphere"):
        assert all(vm["address"] for pool in found["vms"].values() for vm in pool)
    else:
        (cluster,) = json.loads(found["kubeconfig"])["clusters"]
        assert cluster["cluster"]["server"].startswith("https://")


@pytest.mark.parametrize("endpoint", ["public", "private", "dns"])
def test_every_endpoint_of_gke_runs_under_plain_mocks(endpoint):
    changes = {"cluster.endpoint": endpoint, "cluster.privateNodes": True}
    _, found = exports(example("gke-timesharing", changes), Plain())
    assert "https://cluster.invalid" in found["kubeconfig"]


def test_one_run_leaves_nothing_for_the_next():
    def failing():
        pulumi.ComponentResource("t:i:Part", pulumi.Config().require("name"))
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        testing.run(failing, {"gpustack:name": "a"})
    with pytest.raises(pulumi.ConfigMissingError):
        testing.run(failing)
    assert testing.run(lambda: None) == []
