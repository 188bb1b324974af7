"""Clusters and node groups, and the work that VKS does on them after it has answered."""

import dataclasses
import uuid
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from ..machines import Machine, Taint
from .hardware import Flavor
from .requests import Json


def new_id(prefix: str) -> str:
    return f"{prefix}-{uuid.uuid4()}"


@dataclasses.dataclass
class Item:
    """Something with a status. Its work ends after it has been looked at, not after a time."""

    body: Json
    _looks: int = dataclasses.field(default=0, init=False)
    _work: Callable[[], None] | None = dataclasses.field(default=None, init=False)

    def begin(self, status: str, looks: int, work: Callable[[], None]) -> None:
        self.body["status"], self._looks, self._work = status, looks, work

    def look(self) -> None:
        self._looks -= 1
        if self._looks < 0:
            self.finish()

    def finish(self) -> None:
        work, self._work = self._work, None
        if work:
            work()


@dataclasses.dataclass
class Group(Item):
    flavor: Flavor
    zone: str
    nodes: int = 0
    """How many have joined."""

    def machines(self) -> Iterator[Machine]:
        body = self.body
        labels = {
            "vks.vngcloud.vn/nodegroup": body["name"],
            "node.kubernetes.io/instance-type": self.flavor.name,
            "topology.kubernetes.io/zone": self.zone,
            **body.get("labels", {}),
        }
        # An upgrade makes every node anew.
        generation = uuid.uuid5(uuid.NAMESPACE_OID, body["id"] + body["kubernetesVersion"]).hex[:5]
        for index in range(self.nodes):
            yield Machine(
                f"vks-{body['name']}-{generation}-{index}",
                cpu=f"{self.flavor.cpu * 1000 - 100}m",
                memory=f"{self.flavor.memory_gb * 920}Mi",
                labels=labels,
                taints=tuple(Taint(**taint) for taint in body.get("taints", [])),
                cards=self.flavor.cards,
                ephemeral_storage=f"{body['diskSize']}G",
            )


@dataclasses.dataclass
class Cluster(Item):
    groups: dict[str, Group] = dataclasses.field(default_factory=dict)
    kubeconfig: Item = dataclasses.field(default_factory=lambda: Item({"status": "NONE"}))
    events: list[Json] = dataclasses.field(default_factory=list)

    def note(self, kind: str, message: str) -> None:
        now = datetime.now(UTC).isoformat()
        self.events.insert(0, {"type": kind, "message": message, "createdAt": now})
