"""Carries out jobs in vCenter, with the nodes that they stop out of service."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import vsphere

from ...core.text import listed
from ...kube import Kube, KubeError, Object, drain
from ...kube.nodes import NODES, advertised, is_ready
from ...provider import DeadlineError, ProviderError, wait_until
from ..vcenter.session import Session
from .nodes import name_of
from .survey import Job

DRAIN_TIMEOUT = 30 * 60.0
# After ten minutes of NotReady, auto-repair replaces the VM.
_READY_TIMEOUT = 12 * 60.0
_DRIVER_TIMEOUT = 20 * 60.0
_MOST_NAMED = 10


class Rollout:
    """One run for one pool."""

    def __init__(self, kube: Kube, session: Session, owner: str) -> None:
        self._kube, self._session, self._owner = kube, session, owner
        self._context = session.context
        self._held: set[str] = set()
        """The nodes that may bear this owner's cordon."""
        self.restarted: set[str] = set()

    def run(self, jobs: list[Job], nodes: list[Object]) -> None:
        """Also ends the cordons that an earlier run left on `nodes`. A failure names what stays."""
        self._held |= {name_of(node) for node in nodes if drain.cordoned_by(node) == self._owner}
        try:
            for index, job in enumerate(jobs):
                self._put_back_all_but(jobs[index:])
                self._run(job)
            self._put_back_all_but([])
        except (ProviderError, KubeError, vsphere.VsphereError) as error:
            if not self._held:
                raise
            raise ProviderError(
                f"{error}\nStill cordoned: {listed(sorted(self._held), 'and')}. "
                "Run the command again to finish."
            ) from None

    def await_gpus(self, names: Iterable[str]) -> None:
        for name in sorted(names):
            what = f"node {name} to advertise its GPUs again; see the GPU software's pods there"
            self._await(name, lambda node: bool(advertised(node)), what, _DRIVER_TIMEOUT)

    def _put_back_all_but(self, jobs: list[Job]) -> None:
        busy = {name for job in jobs for name in (*job.nodes, *job.resumes)}
        for name in sorted(self._held - busy):
            self._put_back(name, None)

    def _run(self, job: Job) -> None:
        if job.nodes and (step := job.enabling):
            # Many hosts need no reboot, and then nothing has to be drained.
            self._session.apply([step])
            if vsphere.read_inventory(self._session.vcenter).hosts[step.host].active(step.cards):
                job = replace(job, nodes=())
        boots = {name: _boot(self._kube.find(f"{NODES}/{name}")) for name in job.nodes}
        self._take_out(job.nodes)
        self._session.apply(job.steps)
        for name, boot in boots.items():
            self._put_back(name, boot)

    def _take_out(self, names: tuple[str, ...]) -> None:
        try:
            # All before any is drained, or their pods would move from one to the next.
            for name in names:
                drain.cordon(self._kube, name, self._owner)
                node = self._kube.find(f"{NODES}/{name}")
                if node and drain.cordoned_by(node) == self._owner:
                    self._held.add(name)
            for name in names:
                self._drain(name)
        except (ProviderError, KubeError):
            for name in names:
                drain.uncordon(self._kube, name, self._owner)
                self._held.discard(name)
            raise

    def _drain(self, name: str) -> None:
        staying: dict[str, str] = {}

        def is_empty() -> bool:
            nonlocal staying
            staying = drain.evict(self._kube, name)
            if not staying:
                return True
            # A dead kubelet never confirms that a pod has stopped.
            node = self._kube.find(f"{NODES}/{name}")
            return not (node and is_ready(node)) and set(staying.values()) == {drain.STOPPING}

        try:
            wait_until(self._context, is_empty, f"node {name} to drain", timeout=DRAIN_TIMEOUT)
        except DeadlineError:
            lines = [f"\n  {pod}: {why}" for pod, why in staying.items()][:_MOST_NAMED]
            raise ProviderError(
                f"node {name} did not drain, so its VM was not stopped:{''.join(lines)}\n"
                "give these pods room elsewhere or loosen their budget, then run the command again"
            ) from None

    def _put_back(self, name: str, old_boot: str | None) -> None:
        # A quick restart is over before Kubernetes has seen the node go, so Ready is not enough.
        def is_back(node: Object) -> bool:
            return is_ready(node) and (not old_boot or _boot(node) != old_boot)

        self._await(name, is_back, f"node {name} to be Ready", _READY_TIMEOUT)
        drain.uncordon(self._kube, name, self._owner)
        self._held.discard(name)
        self.restarted.add(name)

    def _await(self, name: str, test: Callable[[Object], bool], what: str, timeout: float) -> None:
        def probe() -> bool:
            try:
                node = self._kube.find(f"{NODES}/{name}")
            except KubeError as error:
                if error.transient:
                    return False
                raise
            if not node:
                self._held.discard(name)
                raise ProviderError(f"Anthos has replaced node {name}; run the command again")
            return test(node)

        wait_until(self._context, probe, what, timeout=timeout)


def _boot(node: Object | None) -> str | None:
    boot: str | None = (node or {}).get("status", {}).get("nodeInfo", {}).get("bootID")
    return boot
