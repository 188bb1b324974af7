"""Keys that take an Output, on every platform, and the others, which say that they do not."""

import copy
import functools
import json
import operator

import pulumi
import pydantic
import pytest

import gpustack as g
from gpustack.core.deferred import TakesOutput
from gpustack.core.model import Model
from gpustack.platforms import PLATFORMS, platform_named
from tests import mocks
from tests.examples import STACKS, changed, example
from tests.repeats import in_full
from tests.stack.registrations import lines

ACCESS = {"edit": ["user:ann", "group:a"], "view": ["serviceAccount:ci/reader"]}
# For each stack, the keys that are to be Outputs. None keeps the example's value.
NAMING = {
    "gke-timesharing": {
        "cluster.project": None,
        "cluster.network": "vpc",
        "cluster.subnets": ["nodes"],
        "cluster.serviceAccount": "nodes@example.com",
        "cluster.rbacGroup": "gke-security-groups@example.com",
        "pools.t4.reservation": "ours",
        "pools.t4.disk.type": "pd-ssd",
        **{f"tenants.tenant-a.access.{role}": subjects for role, subjects in ACCESS.items()},
    },
    "vks-timeslicing": dict.fromkeys(
        ("cluster.network", "cluster.subnets", "cluster.sshKey", "cluster.disk.type")
    ),
    "tke-qgpu": {
        **dict.fromkeys(("cluster.network", "cluster.subnets", "cluster.securityGroups")),
        "cluster.sshKey": "skey-1",
        "pools.t4.subnets": ["subnet-2", "subnet-3"],
        "pools.t4.disk.type": "CLOUD_SSD",
    },
    "anthos-passthrough": {
        **dict.fromkeys(("cluster.project", "cluster.vcenter.server")),
        "pools.POOL.datastore": "fast",
        "pools.POOL.hostGroup": "gpus",
    },
    "supervisor-passthrough": {
        **dict.fromkeys(("cluster.vcenter.server", "cluster.storageClass")),
        **dict.fromkeys(("cluster.supervisor.server", "cluster.supervisor.namespace")),
        "cluster.systemPool.machineType": None,
        "cluster.clusterClass": "builtin-generic-v3.5.0",
        "cluster.controlPlane.machineType": "guaranteed-small",
        "pools.POOL.machineType": "two-a100",
    },
    "vsphere-vms": dict.fromkeys(("cluster.vcenter.server", "pools.POOL.image")),
}
NAMING["vks-timeslicing"]["cluster.securityGroups"] = ["secg-1", "secg-2"]


def naming(stack):
    """The stack with plain values, and the paths of those that name another resource."""
    pool = next(iter(example(stack)["pools"]))
    values = {path.replace("POOL", pool): value for path, value in NAMING[stack].items()}
    sections = example(stack, {path: value for path, value in values.items() if value})
    if f"pools.{pool}.machineType" in values:
        sections = changed(sections, {f"pools.{pool}.{key}": None for key in ("cpu", "memory")})
    return sections, [path.split(".") for path in values]


def deferring(sections, paths, wrap=pulumi.Output.from_input, *, items=False):
    sections = copy.deepcopy(sections)
    for *parents, key in paths:
        holder = functools.reduce(operator.getitem, parents, sections)
        each = items and isinstance(holder[key], list)
        holder[key] = [*map(wrap, holder[key])] if each else wrap(holder[key])
    return sections


def build(sections):
    return mocks.run(lambda: g.GpuCluster("gpustack", g.StackSpec(**sections())))


@pytest.mark.slow
@pytest.mark.parametrize("items", [False, True], ids=["whole lists", "items"])
@pytest.mark.parametrize("stack", NAMING)
def test_outputs_give_the_resources_that_their_values_give(stack, items):
    sections, paths = naming(stack)
    deferred = build(lambda: deferring(sections, paths, items=items))
    assert lines(deferred) == lines(mocks.registered(sections))


def fields_that_take_outputs(model, at):
    for name, field in model.model_fields.items():
        path = (*at, field.alias or name)
        if TakesOutput.__name__ in f"{field.annotation!r}{field.metadata!r}":
            yield ".".join(path)
        for kind in getattr(field.annotation, "__args__", [field.annotation]):
            if isinstance(kind, type) and issubclass(kind, Model) and name != "system_pool":
                yield from fields_that_take_outputs(kind, path)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_key_that_takes_an_output_is_tried(platform):
    models = platform_named(platform)
    taking = {
        *fields_that_take_outputs(models.cluster_model, ["cluster"]),
        *fields_that_take_outputs(models.pool_model, ["pools", "POOL"]),
    }
    stack = next((name for name in NAMING if name.startswith(platform)), None)
    tried = {path.replace(".t4.", ".POOL.") for path in NAMING.get(stack, ())}
    assert taking - tried <= {"pools.POOL.disk.type"}
    assert bool(taking) == bool(stack)


def leaves(value, at=()):
    if at:
        yield at
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from leaves(item, (*at, key))


@pytest.mark.parametrize("stack", STACKS)
def test_any_other_key_says_that_it_must_be_plain_and_why(stack):
    sections, named = (
        example(stack),
        {path.split(".")[-1] for each in NAMING.values() for path in each},
    )

    def program():
        for path in leaves(sections):
            if path[-1] in named | {"admin"}:
                continue
            with pytest.raises(pydantic.ValidationError) as caught:
                g.StackSpec(**deferring(sections, [path]))
            (error,) = caught.value.errors()
            assert "must be a plain value: gpustack plans" in error["msg"], path
            # Inside `overrides`, pydantic also names each value's type.
            assert tuple(key for key in error["loc"] if key != "dict") == path

    mocks.run(program)


@pytest.mark.parametrize(
    ("stack", "path", "value", "said"),
    [
        ("gke-timesharing", "cluster.project", "A b", '"A b" is not a valid project id'),
        ("gke-timesharing", "cluster.subnets", ["regions/asia-east1/subnetworks/a"], "asia-east1"),
        ("gke-timesharing", "cluster.subnets", [], "too short"),
        ("gke-timesharing", "pools.t4.disk.type", "floppy", "cannot boot from"),
        ("gke-timesharing", "tenants.tenant-a.access.edit", ["ann"], "not a valid subject"),
        ("vks-timeslicing", "cluster.subnets", ["sub-1", "sub-1"], "given twice"),
        ("tke-qgpu", "cluster.network", "net-1", "starts with vpc-"),
    ],
)
def test_a_value_that_comes_late_is_checked_like_any_other(stack, path, value, said):
    sections = naming(stack)[0]
    *parents, key = path.split(".")
    functools.reduce(operator.getitem, parents, sections)[key] = value
    with pytest.raises(g.SpecError) as caught:
        build(lambda: deferring(sections, [[*parents, key]]))
    assert said in str(caught.value)
    assert path in str(caught.value)


def test_a_secret_that_is_not_valid_is_not_shown():
    sections = example("gke-timesharing", {"cluster.rbacGroup": "someone@hunter2.example"})
    with pytest.raises(g.SpecError, match=r"cluster\.rbacGroup") as caught:
        build(lambda: deferring(sections, [["cluster", "rbacGroup"]], pulumi.Output.secret))
    assert "hunter2" not in str(caught.value)


def test_a_spec_with_outputs_can_be_planned_and_printed():
    sections, paths = naming("gke-timesharing")

    def program():
        spec = g.StackSpec(**deferring(sections, paths))
        assert spec.to_config()["cluster"]["network"] == "[output]"
        assert json.dumps(g.plan(spec).to_json()) == json.dumps(g.plan(plain).to_json())

    plain = g.StackSpec(**sections)
    mocks.run(program)


UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
# Each value waits for a new provider's id. The SDK takes the engine's unknown id for a known one.
LATE = f"""
import functools, operator, pulumi, gpustack

sections = gpustack.from_config().to_config()
source = pulumi.ProviderResource("gpustack-native", "source")
id = source.id.apply(lambda id: pulumi.UNKNOWN if id == "{UNKNOWN}" else id)
for *parents, key in PATHS:
    holder = functools.reduce(operator.getitem, parents, sections)
    holder[key] = id.apply(lambda _, value=holder[key]: value)
gpustack.GpuCluster("gpustack", gpustack.StackSpec(**sections))
"""
# One goes through a cloud's provider, and one through the plugin.
QUICK = ("gke-timesharing", "vks-timeslicing")


@pytest.mark.engine
@pytest.mark.parametrize("stack", in_full(NAMING, but=QUICK))
def test_a_preview_works_while_they_are_unknown(rehearse, stack):
    sections, paths = naming(stack)
    rehearsal = rehearse(sections, program=f"PATHS = {paths}\n{LATE}")
    steps = rehearsal.preview().changes
    inputs = json.dumps([each["newState"].get("inputs") for each in steps])
    assert UNKNOWN in inputs
    assert json.dumps(functools.reduce(operator.getitem, paths[0], sections)) not in inputs
    previewed = {step["urn"].rpartition("::")[2] for step in steps}
    assert {each.name for each in mocks.registered(sections)} <= previewed


@pytest.mark.full
@pytest.mark.engine
@pytest.mark.parametrize("stack", NAMING)
def test_a_deployed_stack_sees_no_change_when_its_outputs_become_plain(rehearse, stack):
    sections = example(stack)
    paths = [path for path in naming(stack)[1] if tuple(path) in set(leaves(sections))]
    rehearsal = rehearse(sections, program=f"PATHS = {paths}\n{LATE}")
    rehearsal.up()
    assert rehearsal.preview().changes == []
    rehearsal.change(program=f"PATHS = []\n{LATE}")
    assert rehearsal.preview().changes == []
