"""Runs a stand-in's controller in a thread, for as long as the rehearsal lasts."""

import contextlib
import threading
import time
from collections.abc import Callable

from ..kube import Kube, KubeError
from .errors import SandboxError
from .world import World

_INTERVAL = 0.3
# For what changes outside Kubernetes, such as a program that has become ready.
_IDLE_INTERVAL = 1.5


class ControlLoop:
    """Calls `reconcile` again and again, once `is_deployed` has been true.

    A round is costly, so rounds are rarer while nothing in the cluster changes.

    An error of the API server or of a kind in `passing` ends one round. Any other error ends the
    loop, and the world's next `check` raises it.
    """

    def __init__(
        self,
        name: str,
        reconcile: Callable[[], None],
        *,
        is_deployed: Callable[[], bool] = lambda: True,
        passing: tuple[type[Exception], ...] = (),
    ) -> None:
        self._name = name
        self._reconcile = reconcile
        self._is_deployed = is_deployed
        self._passing = passing
        self._awake = False
        self._stopped = threading.Event()
        self._busy = threading.Lock()
        self._failure: Exception | None = None

    def start(self, world: World) -> None:
        """No round runs during the clean-up that the world had before this call."""
        world.cleanup.callback(self._stop)
        world.checks.append(self._check)
        threading.Thread(target=self._run, args=[world.kube], name=self._name, daemon=True).start()

    def step(self) -> None:
        """One round, now. Any thread may call this."""
        # Objects change and go under its hands. The next look sees how they are now.
        with self._busy, contextlib.suppress(KubeError, *self._passing):
            if self._awake and not self._stopped.is_set():
                self._reconcile()

    def _run(self, kube: Kube) -> None:
        seen, due = "", 0.0
        try:
            while not self._stopped.wait(_INTERVAL):
                with contextlib.suppress(KubeError):
                    self._awake = self._awake or self._is_deployed()
                    if self._awake and ((now := _revision(kube)) != seen or time.monotonic() > due):
                        self.step()
                        seen, due = now, time.monotonic() + _IDLE_INTERVAL
        except Exception as error:
            self._failure = error

    def _stop(self) -> None:
        self._stopped.set()
        # A round that is under way ends first.
        with self._busy:
            pass

    def _check(self) -> None:
        if self._failure:
            raise SandboxError(f"the sandbox's {self._name} failed: {self._failure!r}")


def _revision(kube: Kube) -> str:
    """Any list carries etcd's revision, which a write to any object raises."""
    return str(kube.get("/api/v1/podtemplates", limit="1")["metadata"]["resourceVersion"])
