import pytest

from gpustack.sandbox.gke import existing
from gpustack.sandbox.gke.messages import Refusal
from gpustack.sandbox.gke.nodes import nodes_of
from gpustack.sandbox.machines import Card

CLUSTER = {"name": "c", "project": "p", "location": "us-central1-a", "create": False}


def gpu_nodes(api, **pool):
    spec = {"cluster": CLUSTER, "pools": {"old": {"create": False, **pool}}}
    existing.learn_hardware(spec, api.hardware)
    existing.add_existing(spec, api)
    [cluster] = api.clusters.values()
    return [node for node in nodes_of(cluster, api.hardware) if node.gpus]


@pytest.mark.parametrize("gpu", ["T4", "Tesla T4", "nvidia-tesla-t4"])
def test_an_existing_pool_is_as_described(api, gpu):
    sharing, taints = {"mode": "mps", "clients": 3}, [{"key": "team", "effect": "NoExecute"}]

    nodes = gpu_nodes(
        api, machineType="n1-standard-4", gpu=gpu, nodes=2, sharing=sharing, taints=taints
    )

    assert [node.gpus.plugin().resources for node in nodes] == [{"nvidia.com/gpu": 3}] * 2
    assert nodes[0].machine.labels["gpustack/pool"] == "old"
    assert [taint.effect for taint in nodes[0].machine.taints] == ["NoExecute", "NoSchedule"]


def test_hardware_may_be_newer_than_the_tables(api):
    gpu = {"name": "nvidia-z1", "memory": "22.5Gi"}

    [node] = gpu_nodes(api, machineType="a9-highgpu-2g", gpu=gpu, gpusPerNode=2)

    assert node.machine.cards == (Card("nvidia-z1", 23040),) * 2


def test_a_description_cannot_invent_an_n1(api):
    with pytest.raises(Refusal, match="Invalid machine type"):
        gpu_nodes(api, machineType="n1-standard-5", gpu="T4")


def test_nothing_exists_that_is_to_be_created(api):
    assert existing.add_existing({"cluster": CLUSTER | {"create": True}}, api) == set()
    assert api.clusters == {}
