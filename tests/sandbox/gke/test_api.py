import httpx
import pytest

from gpustack.sandbox.gke.nodes import nodes_of
from tests.sandbox.gke.support import changed

CLUSTERS = "projects/p/locations/us-central1/clusters"
GPU = "nvidia.com/gpu"


def gpus(kind="nvidia-tesla-t4", count=1, strategy=None, clients=None, **more):
    sharing = {"gpuSharingStrategy": strategy, "maxSharedClientsPerGpu": clients}
    more |= {"gpuSharingConfig": sharing} if strategy else {}
    return {"config.accelerators": [{"acceleratorType": kind, "acceleratorCount": count, **more}]}


def a100(machines="a2-highgpu-1g", count=1, **more):
    return {"config.machineType": machines, **gpus("nvidia-tesla-a100", count, **more)}


T4 = changed(
    {"name": "gpu", "initialNodeCount": 1, "locations": ["us-central1-a"]},
    {"config.machineType": "n1-standard-4", **gpus()},
)


@pytest.fixture
def http(api):
    with httpx.Client(
        base_url=api.provider_config["containerCustomEndpoint"],
        headers={"Authorization": f"Bearer {api.token}"},
        trust_env=False,
        verify=False,  # Plain HTTP: loading the system's authorities would only take time.
    ) as http:
        cluster = {"name": "c", "initialNodeCount": 1}
        http.post(CLUSTERS, json={"cluster": cluster}).raise_for_status()
        yield http


def add_pool(http, changes):
    return http.post(f"{CLUSTERS}/c/nodePools", json={"nodePool": changed(T4, changes)})


@pytest.fixture
def nodes(api, http):
    def nodes(changes):
        reply = add_pool(http, changes)
        assert reply.is_success, reply.text
        found = nodes_of(api.clusters[f"{CLUSTERS}/c"], api.hardware)
        return [node for node in found if node.machine.cards]

    return nodes


NO_DRIVER = {"gpuDriverVersion": "INSTALLATION_DISABLED"}
LATEST = {"gpuDriverVersion": "LATEST"}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"config.machineTyp": "x"}, 'no field named "machineTyp"'),
        (gpus(strategy="TIME_SLICING", clients=2), "Invalid enum value TIME_SLICING"),
        (gpus(strategy="MPS", clients=1), "between 2 and 48"),
        (gpus(strategy="TIME_SHARING", clients=49), "between 2 and 48"),
        (gpus(count=3), "cannot have 3 of"),
        (gpus("nvidia-l4"), "cannot have 1 of nvidia-l4"),
        (gpus("nvidia-t4"), "does not exist"),
        (gpus(gpuPartitionSize="1g.5gb"), "partition size"),
        (a100(gpuPartitionSize="4g.20gb"), "partition size"),
        ({"config.machineType": "n1-standard-64"}, "cannot have 1 of"),
        ({"config.machineType": "n1-standard-5"}, "Invalid machine type"),
        ({"config": {"machineType": "g2-standard-4", "diskType": "pd-standard"}}, "Disk type"),
        ({"config": {"machineType": "a3-highgpu-1g"}}, "only available as Spot"),
        (
            {"config.imageType": "UBUNTU_CONTAINERD", **gpus(gpuDriverInstallationConfig=LATEST)},
            "LATEST needs",
        ),
        ({"name": "Gpu"}, "Must be a match"),
        ({"name": "g" * 41}, "Must be a match"),
        ({"name": "default-pool"}, "Already exists"),
        ({"locations": ["europe-west4-a"]}, "not a zone of the region"),
        ({"config.labels": {"node-role.kubernetes.io/gpu": ""}}, "reserved"),
        ({"config.labels": {"cloud.google.com/gke-accelerator": "x"}}, "reserved"),
        ({"config.taints": [{"key": GPU, "effect": "NO_SCHEDULE"}]}, "more than one taint"),
        (
            {"config.spot": True, "config.reservationAffinity.consumeReservationType": 2},
            "cannot consume reservations",
        ),
        ({"config.flexStart": True}, "needs autoscaling"),
        ({"queuedProvisioning.enabled": True}, "from 0 nodes"),
        ({"autoscaling": {"enabled": True, "maxNodeCount": 1, "totalMaxNodeCount": 1}}, "not both"),
        ({"upgradeSettings": {"maxSurge": 0}}, "cannot both be 0"),
    ],
)
def test_a_refused_pool_is_not_made(api, http, changes, reason):
    reply = add_pool(http, changes)

    assert reply.status_code in (400, 409)
    assert reason in reply.json()["error"]["message"]
    assert list(api.clusters[f"{CLUSTERS}/c"].pools) == ["default-pool"]


def test_a_refused_update_changes_nothing(http):
    add_pool(http, {})
    before = http.get(f"{CLUSTERS}/c/nodePools/gpu").json()

    reply = http.put(f"{CLUSTERS}/c/nodePools/gpu", json={"machineType": "e2-standard-4"})

    assert reply.status_code == 400
    assert http.get(f"{CLUSTERS}/c/nodePools/gpu").json() == before


def test_a_call_needs_the_token(http):
    reply = http.get(f"{CLUSTERS}/c", headers={"Authorization": "Bearer other"})

    assert reply.json()["error"]["status"] == "UNAUTHENTICATED"


def test_a_node_is_as_gke_registers_it(nodes):
    [node] = nodes(gpus(strategy="TIME_SHARING", clients=8))

    assert (node.machine.cpu, node.machine.memory) == ("3920m", "12700Mi")
    assert [card.model for card in node.machine.cards] == ["Tesla T4"]
    assert [taint.key for taint in node.machine.taints] == [GPU]
    assert {
        "cloud.google.com/gke-accelerator": "nvidia-tesla-t4",
        "cloud.google.com/gke-gpu-sharing-strategy": "time-sharing",
        "cloud.google.com/gke-max-shared-clients-per-gpu": "8",
        "topology.kubernetes.io/zone": "us-central1-a",
    }.items() <= node.machine.labels.items()


def test_no_taint_without_another_pool(http, nodes):
    http.delete(f"{CLUSTERS}/c/nodePools/default-pool").raise_for_status()

    assert [node.machine.taints for node in nodes({})] == [()]


@pytest.mark.parametrize(
    ("changes", "advertised", "takes_two"),
    [
        (gpus(count=2), 2, True),
        (gpus(count=2, strategy="TIME_SHARING", clients=4), 8, False),
        (gpus(strategy="MPS", clients=4), 4, True),
        (gpus(count=2, strategy="MPS", clients=4), 8, False),
        (a100("a2-highgpu-2g", 2, gpuPartitionSize="2g.10gb"), 6, True),
        (a100(gpuPartitionSize="1g.5gb", strategy="MPS", clients=2), 14, False),
    ],
)
def test_the_device_plugin(nodes, changes, advertised, takes_two):
    [node] = nodes(changes)
    plugin = node.gpus.plugin()

    assert plugin.resources == {GPU: advertised}
    assert plugin.refuse(GPU, 1) is None
    assert (plugin.refuse(GPU, 2) is None) == takes_two


@pytest.mark.parametrize(
    "changes",
    [
        {"config.labels": {"gke-no-default-nvidia-gpu-device-plugin": "true"}},
        gpus(gpuDriverInstallationConfig=NO_DRIVER),
    ],
)
def test_cards_without_a_device_plugin(nodes, changes):
    assert [node.gpus for node in nodes(changes)] == [None]


@pytest.mark.parametrize(
    ("changes", "count"),
    [
        ({"initialNodeCount": 2}, 6),
        ({"autoscaling": {"enabled": True, "maxNodeCount": 4}}, 12),
        ({"autoscaling": {"enabled": True, "totalMaxNodeCount": 4}}, 4),
    ],
)
def test_counts_are_for_each_zone_unless_total(nodes, changes, count):
    assert len({node.machine.name for node in nodes({"locations": None, **changes})}) == count
