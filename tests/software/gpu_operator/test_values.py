import pytest
import yaml

from gpustack.core.pools import Taint
from tests.software.gpu_operator.support import (
    INSTALLER,
    LAYOUT,
    MPS,
    PROFILE,
    SLICED,
    planned,
    pool,
    values_of,
)

GPU = "nvidia.com/gpu"
ENTRY = "nvidia.com/device-plugin.config"


def env(component):
    return {item["name"]: item["value"] for item in component.get("env", ())}


@pytest.mark.parametrize(
    ("sharing", "per_node"),
    [
        (None, {GPU: 2}),
        (SLICED, {GPU: 8}),
        (SLICED | {"rename": True}, {f"{GPU}.shared": 8}),
        (MPS, {GPU: 8}),
        (PROFILE, {GPU: 6}),
        (PROFILE | {"clients": 2}, {GPU: 12}),
        (LAYOUT, {"nvidia.com/mig-1g.10gb": 4, "nvidia.com/mig-3g.40gb": 2}),
        ({"mode": "mig", "layout": {"1g.10gb+me": 1}}, {"nvidia.com/mig-1g.10gb.me": 2}),
    ],
)
def test_what_a_node_of_two_cards_offers(sharing, per_node):
    assert planned(pool(sharing=sharing, cards=2)).offers["a"].per_node == per_node


def test_one_layout_names_every_mig_resource_by_its_profile():
    pools = pool(sharing=PROFILE | {"clients": 2}), pool("b", sharing=LAYOUT), pool("c")
    offers, values = planned(*pools).offers, values_of(*pools)
    assert values["mig"] == {"strategy": "mixed"}
    assert offers["a"].per_node == {"nvidia.com/mig-2g.20gb": 6}
    assert offers["c"].per_node == {GPU: 1}
    entry = yaml.safe_load(values["devicePlugin"]["config"]["data"]["a"])
    assert entry["sharing"]["timeSlicing"]["resources"] == [
        {"name": "nvidia.com/mig-2g.20gb", "replicas": 2}
    ]


def test_new_clients_rename_the_config_and_leave_the_nodes_alone():
    before, after = pool(sharing=SLICED), pool(sharing=SLICED | {"clients": 5})
    names = {values_of(each)["devicePlugin"]["config"]["name"] for each in (before, after)}
    assert len(names) == 2
    assert planned(before).needs == planned(after).needs == planned(pool()).needs


def test_the_default_entry_is_whole_cards_and_never_a_number():
    config = values_of(pool("4090", sharing=SLICED), version="v24.3.0")["devicePlugin"]["config"]
    assert isinstance(yaml.safe_load(config["default"]), str)
    assert yaml.safe_load(config["data"][config["default"]]) == {"version": "v1"}
    assert "4090" in config["data"]


@pytest.mark.parametrize(
    ("gpu", "kubernetes", "chart", "driver"),
    [
        ("T4", "1.30", "v24.3.0", "550.54.15"),
        ("T4", "1.33", "v26.7.0", "595.91.07"),
        ("T4", None, "v26.7.0", "595.91.07"),
        ("P4", "1.33", "v26.7.0", "580.126.20"),
        ("B200", "1.30", "v26.7.0", "595.91.07"),
    ],
)
def test_defaults_follow_kubernetes_and_the_cards(gpu, kubernetes, chart, driver):
    only = pool(gpu=gpu, kubernetes=kubernetes)
    assert planned(only).artifacts[0].used.endswith(f"/gpu-operator:{chart}")
    assert values_of(only)["driver"] == {"enabled": True, "version": driver}


@pytest.mark.parametrize(("version", "strategy"), [("v24.3.0", "volume-mounts"), ("v26.7.0", None)])
def test_cards_reach_containers_by_another_way_than_the_variable(version, strategy):
    values = values_of(pool(), version=version)
    toolkit = env(values["toolkit"])
    assert toolkit["ACCEPT_NVIDIA_VISIBLE_DEVICES_ENVVAR_WHEN_UNPRIVILEGED"] == "false"
    assert env(values["devicePlugin"]).get("DEVICE_LIST_STRATEGY") == strategy
    assert values["cdi"]["enabled"] is (strategy is None)


def test_operands_and_nfd_tolerate_the_pools_and_what_the_user_adds():
    own = {"daemonsets": {"tolerations": [{"key": "own"}]}}
    values = values_of(pool(taints=(Taint(key="team"),)), values=own)
    assert [each["key"] for each in values["daemonsets"]["tolerations"]] == [GPU, "team", "own"]
    workers = values["node-feature-discovery"]["worker"]["tolerations"]
    assert {GPU, "team"} < {each["key"] for each in workers}


def test_the_platforms_installer_is_used_unless_a_driver_is_named():
    managed = pool(os="ubuntu", installer=INSTALLER, kubernetes="1.33", reboots_for_mig=True)
    values = values_of(managed)
    assert values["driver"] == {"enabled": False}
    assert values["hostPaths"]["driverInstallDir"] == INSTALLER.directory
    assert values["toolkit"]["installDir"] == INSTALLER.directory
    assert env(values["toolkit"])["RUNTIME_CONFIG_SOURCE"] == "file"
    assert env(values["migManager"]) == {"WITH_REBOOT": "true"}
    assert not planned(managed).needs["a"].builds_driver
    assert "hostPaths" not in values_of(managed, driver="580.126.20")
    assert planned(managed, driver="580.126.20").needs["a"].builds_driver


def test_a_hami_pool_gets_a_driver_and_no_plugin():
    hami = pool(sharing={"mode": "hami"})
    installation = planned(hami, pool("b", has_driver=True))
    assert list(installation.offers) == ["b"]
    assert installation.needs["a"].labels == {f"{GPU}.deploy.device-plugin": "false"}
    assert installation.needs["a"].builds_driver
    assert installation.needs["b"].labels == {ENTRY: "b", f"{GPU}.deploy.driver": "false"}
    assert values_of(hami)["devicePlugin"]["enabled"] is False


def test_everything_comes_from_the_mirror_under_a_name_of_its_own():
    artifacts = planned(pool(installer=INSTALLER), registry="example.com/m/").artifacts
    used = [each.used for each in artifacts]
    assert used[0] == "oci://example.com/m/charts/gpu-operator:v26.7.0"
    assert all(each.startswith("example.com/m/") for each in used[1:])
    assert {"example.com/m/example/helper:1", "example.com/m/pause:3.10"} < set(used)
    assert "example.com/m/nfd/node-feature-discovery:v0.19.0" in used
    assert not [each for each in used if "driver" in each or "installer" in each]


def test_the_list_of_images_follows_the_users_values():
    values = {"dcgmExporter": {"enabled": False}, "toolkit": {"version": "v9"}}
    used = [each.used for each in planned(pool(), values=values).artifacts]
    assert "nvcr.io/nvidia/k8s/container-toolkit:v9" in used
    assert "nvcr.io/nvidia/driver:595.91.07-ubuntu24.04" in used
    assert not [each for each in used if "dcgm" in each]
