"""What TKE's machines look like to Kubernetes."""

import dataclasses
from collections.abc import Iterator

from ..cards import model_of
from ..machines import DevicePlugin, Driver, Machine, Taint
from . import qgpu
from .state import Cloud, Cluster, Instance


@dataclasses.dataclass(frozen=True)
class Node:
    """A running machine. `problem` says why it does not offer what it seems meant to."""

    machine: Machine
    plugin: DevicePlugin | None = None
    problem: str | None = None


def running(cloud: Cloud) -> Iterator[Node]:
    """The nodes of every cluster."""
    for cluster in cloud.clusters.values():
        for instance in cluster.machines:
            if instance.state == "Running":
                yield _node(cluster, instance)


def _node(cluster: Cluster, instance: Instance) -> Node:
    cards = instance.size.cards
    machine = Machine(
        instance.name,
        cpu=str(instance.size.cpus),
        memory=f"{instance.size.memory_gb}Gi",
        labels={
            "node.kubernetes.io/instance-type": instance.type_name,
            "node.tke.cloud.tencent.com/machineset": instance.name.rpartition("-")[0],
            **instance.labels,
        },
        taints=tuple(Taint(t["Key"], t.get("Value", ""), t["Effect"]) for t in instance.taints),
        cards=cards,
        os="tencentos",
        driver=Driver(instance.driver) if cards else None,
    )
    if not cards:
        return Node(machine)
    if int(instance.driver.partition(".")[0]) < model_of(cards[0]).first_driver:
        return Node(machine, problem=f"driver {instance.driver} is too old for {cards[0].model}")
    if not instance.qgpu and instance.labels.get(qgpu.ENABLE_LABEL) != "enable":
        return Node(machine, DevicePlugin({"nvidia.com/gpu": len(cards)}))
    problem = _why_no_qgpu(cluster, instance)
    return Node(machine, None if problem else qgpu.Manager.of(cards), problem)


def _why_no_qgpu(cluster: Cluster, instance: Instance) -> str | None:
    phase = cluster.addons.get("qgpu", {}).get("Phase", "not installed")
    policy = instance.labels.get(qgpu.POLICY_LABEL, "best-effort")
    card = instance.size.cards[0]
    needs = {
        "the cluster's QGPUShareEnable is off": cluster.body["QGPUShareEnable"],
        "the pool's QGPUEnable is off": instance.qgpu,
        f"it lacks {qgpu.ENABLE_LABEL}=enable": instance.labels.get(qgpu.ENABLE_LABEL) == "enable",
        f"the qgpu add-on is {phase}": phase == "Succeeded",
        f"qGPU does not support {card.model}": qgpu.supports_card(card),
        f"qGPU does not support driver {instance.driver}": qgpu.supports_driver(instance.driver),
        f"qGPU has no policy {policy}": policy in qgpu.POLICIES,
    }
    return next((problem for problem, met in needs.items() if not met), None)
