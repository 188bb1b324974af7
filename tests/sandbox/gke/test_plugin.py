import re
import subprocess
import sys

import pytest

from gpustack.provider import UNKNOWN, InputError, ProviderError
from gpustack.sandbox.faults import Fault
from tests.sandbox.gke.support import CLUSTER, POOL, Managed, changed

PLACE = {"project": "p", "location": "us-central1-a"}
MAIN = {**PLACE, "name": "c", "initialNodeCount": 1, "removeDefaultNodePool": True}
T4 = {
    **PLACE,
    "cluster": "c",
    "nodeCount": 1,
    "nodeConfig": {
        "machineType": "n1-standard-4",
        "labels": {"team": "a"},
        "guestAccelerators": [{"type": "nvidia-tesla-t4", "count": 1}],
    },
}


@pytest.fixture
def cluster(api):
    return Managed(api, CLUSTER, "main", MAIN).create()


def test_starts_without_the_sdks():
    heavy = "('pulumi_gcp', 'google.cloud')"
    code = f"import sys, gpustack.sandbox.gcp_plugin; print(sys.modules.keys() & {heavy})"

    assert subprocess.check_output([sys.executable, "-c", code], timeout=60) == b"set()\n"


@pytest.mark.parametrize(
    ("changes", "path"),
    [
        ({"nodeConfig.machine_type": "x"}, "nodeConfig.machine_type"),
        ({"cluster": None}, "cluster"),
        ({"nodeCount": "many"}, "nodeCount"),
        ({"nodeLocations": "us-central1-a"}, "nodeLocations"),
        ({"nodeConfig.guestAccelerators": [{"count": 1}]}, "nodeConfig.guestAccelerators[0].type"),
        (
            {"nodeConfig.taints": [{"key": "a", "value": "", "effect": "NoSchedule"}]},
            "nodeConfig.taints.effect",
        ),
    ],
)
def test_refuses_inputs(api, changes, path):
    with pytest.raises(InputError) as error:
        Managed(api, POOL, "t4", changed(T4, changes))

    assert list(error.value.reasons) == [path]


def test_says_which_arguments_have_no_effect(api):
    inputs = changed(T4, {"nodeConfig.loggingVariant": "DEFAULT", "cluster": UNKNOWN})

    [warning] = Managed(api, POOL, "t4", inputs).warnings

    assert warning.endswith("names and types of nodeConfig.loggingVariant")


@pytest.mark.parametrize(("name", "pattern"), [(None, "t4-[0-9a-f]{7}"), ("mine", "mine")])
def test_only_a_given_name_makes_a_replacement_delete_first(api, cluster, name, pattern):
    inputs = changed(T4, {"name": name})
    pool = Managed(api, POOL, "t4", inputs).create()

    diff = pool.diff(changed(inputs, {"nodeConfig.spot": True}))

    assert re.fullmatch(pattern, pool.state["name"])
    assert (diff.replaces, diff.delete_before_replace) == (True, name is not None)


def test_a_refresh_finds_drift_and_an_update_undoes_it(api, cluster):
    pool = Managed(api, POOL, "t4", T4).create()
    [(name, live)] = api.clusters[cluster.id].pools.items()
    api.clusters[cluster.id].update_pool(name, {"labels": {"labels": {"team": "a", "x": ""}}})
    live.spread(3)
    assert pool.verdict(T4) == "same"

    pool.refresh()
    assert {change.path for change in pool.diff(T4).changes} == {"nodeConfig.labels.x", "nodeCount"}

    pool.update(T4)
    assert (live.body["config"]["labels"], live.sizes) == ({"team": "a"}, {"us-central1-a": 1})


def test_metadata_that_the_server_adds_to_replaces_for_ever(api, cluster):
    inputs = changed(T4, {"nodeConfig.metadata": {"a": "b"}})

    assert Managed(api, POOL, "t4", inputs).create().verdict(inputs) == "replace"


def test_deletion_protection_is_on_until_it_is_turned_off(api, cluster):
    with pytest.raises(ProviderError, match="deletion_protection"):
        cluster.delete()

    cluster.update(MAIN | {"deletionProtection": False})
    cluster.delete()

    assert api.clusters == {}
    assert cluster.type.read(cluster.context, cluster.id, {}, {}) is None


def test_a_cluster_changes_in_place(api):
    cluster = Managed(api, CLUSTER, "main", MAIN | {"minMasterVersion": "1.33"}).create()
    inputs = MAIN | {
        "minMasterVersion": "1.34",
        "resourceLabels": {"team": "a"},
        "nodeLocations": ["us-central1-b"],
        "releaseChannel": {"channel": "STABLE"},
        "privateClusterConfig": {"enablePrivateNodes": True},
        "maintenancePolicy": {"dailyMaintenanceWindow": {"startTime": "03:00"}},
    }
    assert cluster.verdict(inputs) == "update"

    cluster.update(inputs)
    cluster.refresh()

    assert cluster.verdict(inputs) == "same"
    assert cluster.state["masterVersion"].startswith("1.34.")
    assert cluster.verdict(inputs | {"network": "other"}) == "replace"


def test_never_takes_over_what_exists(api, cluster):
    with pytest.raises(ProviderError, match="already exists"):
        Managed(api, CLUSTER, "second", MAIN).create()


def test_a_pool_whose_operation_failed_is_recorded(api, cluster):
    api.out_of_stock.add("n1-standard-4")
    pool = Managed(api, POOL, "t4", T4)

    with pytest.raises(ProviderError, match="GCE_STOCKOUT"):
        pool.create()

    [name] = api.clusters[cluster.id].pools
    assert pool.context.recorded[0] == f"{cluster.id}/nodePools/{name}"


def test_retries_only_what_may_pass(api, cluster):
    api.server.faults.inject(Fault.UNAVAILABLE, "POST", times=2)
    pool = Managed(api, POOL, "t4", T4).create()

    api.server.faults.inject(Fault.FORBIDDEN, "DELETE")
    with pytest.raises(ProviderError, match="Error 403"):
        pool.delete()


def test_needs_the_endpoint_of_the_sandbox(api):
    cluster = Managed(api, CLUSTER, "main", MAIN)
    del cluster.context.config["containerCustomEndpoint"]

    with pytest.raises(ProviderError, match="does not lead to the sandbox"):
        cluster.create()
