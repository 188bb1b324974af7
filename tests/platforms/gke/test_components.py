import json

import pulumi
import pytest

import gpustack
from tests import mocks
from tests.examples import example


def pool_of(changes, stack="gke-timesharing", name="gpustack-t4"):
    return mocks.one(mocks.registered(example(stack, changes)), "NodePool", name)


def test_a_fixed_pool_is_counted_for_each_zone():
    inputs = pool_of({}, "gke-production", "gpustack-a100").inputs
    assert (inputs["nodeCount"], len(inputs["nodeLocations"])) == (1, 2)
    assert "autoscaling" not in inputs


def test_an_autoscaled_pool_leaves_its_size_to_the_autoscaler():
    pool = pool_of({"pools.t4.nodes": {"min": 2, "max": 5}})
    assert "nodeCount" not in pool.inputs
    assert pool.inputs["initialNodeCount"] == 2
    assert "initialNodeCount" in pool.ignore_changes


@pytest.mark.parametrize(
    ("changes", "delete_first"),
    [
        ({}, False),
        ({"pools.t4.replace": "delete-first"}, True),
        ({"pools.t4.reservation": "mine"}, True),
        ({"pools.t4.reservation": "mine", "pools.t4.replace": "create-first"}, False),
    ],
)
def test_the_order_of_a_replacement(changes, delete_first):
    assert pool_of(changes).request.deleteBeforeReplace is delete_first


@pytest.mark.parametrize(("image", "secure"), [("cos", True), ("ubuntu", False)])
def test_secure_boot_is_on_where_the_driver_is_signed(image, secure):
    shield = pool_of({"pools.t4.image": image}).inputs["nodeConfig"]["shieldedInstanceConfig"]
    assert shield == {"enableSecureBoot": secure, "enableIntegrityMonitoring": True}


def test_overrides_merge_and_keep_the_keys_of_free_maps():
    overrides = {"node_config": {"metadata": {"my_Key": 1}, "GVNIC": {"enabled": True}}}
    config = pool_of({"pools.t4.overrides": overrides}).inputs["nodeConfig"]
    assert config["metadata"] == {"disable-legacy-endpoints": "true", "my_Key": "1"}
    assert config["gvnic"] == {"enabled": True}


def test_long_pool_names_stay_distinct_and_leave_room_for_a_suffix():
    spec = example("gke-timesharing")["pools"]["t4"]
    pools = {"a" * 40 + end: spec for end in "xy"}
    resources = mocks.registered(example("gke-timesharing", {"pools": pools, "tenants": None}))
    names = {each.name for each in resources if each.type.endswith(":NodePool")}
    assert len(names) == 3
    assert max(map(len, names)) == 32


def test_what_exists_is_not_registered():
    changes = {"cluster.create": False, "pools.t4.create": False}
    resources = mocks.registered(example("gke-timesharing", changes))
    assert not [each for each in resources if each.type.startswith("gcp:")]


@pytest.mark.parametrize(
    ("endpoint", "server", "has_authority"),
    [
        ("public", "203.0.113.1", True),
        ("private", "10.0.0.2", True),
        ("dns", "gke.example.com", False),
    ],
)
def test_the_kubeconfig_follows_the_endpoint(endpoint, server, has_authority):
    resources = mocks.registered(example("gke-production", {"cluster.endpoint": endpoint}))
    provider = mocks.one(resources, "kubernetes")
    cluster = json.loads(provider.inputs["kubeconfig"])["clusters"][0]["cluster"]
    assert cluster["server"] == f"https://{server}"
    assert ("certificate-authority-data" in cluster) is has_authority
    assert provider.inputs["clusterIdentifier"]


def test_the_stacks_google_settings_reach_the_provider_with_credentials_secret():
    config = {"gcp:accessToken": "token", "gcp:userProjectOverride": "true", "other:key": "x"}
    provider = mocks.one(mocks.registered(example("gke-timesharing"), config), "gcp")
    assert provider.inputs["userProjectOverride"] == "true"
    assert "key" not in provider.inputs
    assert provider.request.object["accessToken"]["value"] == "token"


def test_a_pool_used_alone_runs_the_same_checks():
    sharing = gpustack.TimeSlicing(clients=64)
    spec = gpustack.GkePoolSpec(machine_type="n1-standard-4", gpu="T4", sharing=sharing)
    with pytest.raises(pulumi.RunError, match=r"(?s)2 errors.*pools\.t4\.zones.*2 to 48"):
        mocks.run(lambda: gpustack.GkePool("t4", spec, cluster="c", location="us-central1"))
