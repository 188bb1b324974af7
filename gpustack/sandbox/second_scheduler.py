"""Runs a real kube-scheduler as a deployed pod would: with its configuration and its rights."""

import contextlib
import json
import re
import time
import urllib.parse
from collections.abc import Callable
from pathlib import PurePosixPath

import yaml

from ..kube import Object
from . import pod_specs
from .errors import SandboxError
from .extender import TIMEOUT, Extender, served
from .pod_specs import Container, PodError
from .waiting import wait_for
from .world import World

_START_TIMEOUT = 90
_RETRY_AFTER = 10
# Without these it could not even say on a pod what is wrong. Its log tells of the rest.
_RIGHTS = {"pods": ("list", "watch"), "pods/status": ("patch",), "pods/binding": ("create",)}
# Other flags name files, ports and servers, which would be this machine's and not the pod's.
_PASSED_FLAGS = re.compile(r"leader-elect.*|feature-gates|policy-config.*|scheduler-name")
_FORBIDDEN = re.compile(r"is forbidden: User \S+ (cannot .*?(?:scope|namespace \"[^\"]*\"))")


def scheduler_container(pod: Object) -> Container | None:
    """The container of a pod that runs kube-scheduler."""
    for container in pod["spec"]["containers"]:
        if any(PurePosixPath(w).name == "kube-scheduler" for w in pod_specs.words(container)[:2]):
            return dict(container)
    return None


class SecondScheduler:
    """One kube-scheduler beside the default one. Call its methods from one thread at a time.

    Its owner calls `follow` in a loop, and also from `World.catch_ups`, so that no workload is
    reported while the scheduler is on its way.
    """

    def __init__(self, world: World, name: str) -> None:
        self.problem: str | None = None
        """Why the pod's scheduler is not at work."""
        self._world = world
        self._process = f"kube-scheduler-{name}"
        self._running = contextlib.ExitStack()
        self._profiles: list[str] = []
        self._started: tuple[str, str] | None = None
        self._retry_at = 0.0

    def follow(self, pod: Object | None, extender_of: Callable[[Object], Extender]) -> None:
        """Start, restart or stop. Returns once the scheduler is at work, or has a `problem`.

        `pod` is running and has a `scheduler_container`. `extender_of` is asked at each start,
        and raises `PodError` if the extender in that pod would not work.
        """
        if pod is None or (container := scheduler_container(pod)) is None:
            self.stop()
            return
        flags = pod_specs.flags(pod_specs.words(container))
        try:
            if "config" not in flags:
                raise PodError("kube-scheduler is given no --config")
            text = pod_specs.mounted_text(self._world.kube, pod, container, flags["config"])
            if self._started != (wanted := (pod["metadata"]["uid"], text)):
                self.stop()
                config = _parse(text)
                self._profiles = _profiles(config)
                pod_specs.check_rights(self._world, pod, _RIGHTS)
                self._start(pod, config, flags, extender_of(pod))
                self._started, self._retry_at = wanted, time.monotonic() + _RETRY_AFTER
                self._wait(config, flags)
                self._world.schedulers.update(self._profiles)
            elif not self.problem:
                self._check_alive()
            elif time.monotonic() > self._retry_at:
                # Its rights may have been widened since.
                self._started = None
                self.follow(pod, extender_of)
        except PodError as error:
            self._end()
            self.problem = str(error)
            self._world.scheduler_problems.update(dict.fromkeys(self._profiles, self.problem))

    def stop(self) -> None:
        """End the scheduler and its extender, and forget them."""
        self._end()
        for name in self._profiles:
            self._world.scheduler_problems.pop(name, None)
        self.problem, self._started, self._profiles = None, None, []

    def _end(self) -> None:
        self._world.schedulers.difference_update(set(self._profiles) - {"default-scheduler"})
        self._running.close()

    def _start(
        self, pod: Object, config: Object, flags: dict[str, str], extender: Extender
    ) -> None:
        world = self._world
        folder = world.folder / self._process
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / "kubeconfig").write_text(
            world.api.kubeconfig({"token": pod_specs.account_token(world, pod)})
        )
        port = self._running.enter_context(served(world, extender))
        for entry in config.get("extenders") or []:
            entry["urlPrefix"] = _redirected(str(entry.get("urlPrefix")), extender, port)
            entry["httpTimeout"] = TIMEOUT
        connection = {**(config.get("clientConnection") or {}), "kubeconfig": "kubeconfig"}
        document = json.dumps({**config, "clientConnection": connection}, default=str)
        (folder / "config.json").write_text(document)
        passed = [f"--{key}={value}" for key, value in flags.items() if _PASSED_FLAGS.match(key)]
        command = [world.programs / "kube-scheduler", "--config=config.json", "--secure-port=0"]
        self._running.callback(world.processes.stop, self._process)
        world.processes.start(
            self._process,
            [*map(str, command), "--v=3", *passed],
            cwd=folder,
            environment={"HOME": str(folder), **world.processes.offline},
            vital=False,
        )

    def _wait(self, config: Object, flags: dict[str, str]) -> None:
        configured = (config.get("leaderElection") or {}).get("leaderElect", True)
        elects = flags.get("leader-elect", str(configured)).lower() == "true"
        signs = ["handlers synced", *["successfully acquired lease"] * elects]

        def is_at_work() -> bool:
            self._check_alive()
            log = self._world.processes.log(self._process).replace('\\"', '"')
            if denied := sorted(set(_FORBIDDEN.findall(log))):
                raise PodError(f"kube-scheduler's ServiceAccount {denied[0]}")
            return all(sign in log.lower() for sign in signs)

        try:
            wait_for(is_at_work, "kube-scheduler to start", timeout=_START_TIMEOUT)
        except SandboxError as error:
            raise PodError(f"{error}:\n{self._world.processes.log_tail(self._process)}") from None

    def _check_alive(self) -> None:
        if not self._world.processes.is_running(self._process):
            lines = self._world.processes.log(self._process).splitlines() or ["no output"]
            last = next((line for line in lines if line.startswith("Error: ")), lines[-1])
            cause = last.rpartition(" err=")[2].replace('\\"', '"')
            raise PodError(f"kube-scheduler ended: {cause}")


def _parse(text: str) -> Object:
    try:
        config = yaml.safe_load(text)
    except yaml.YAMLError:
        config = None
    if not isinstance(config, dict):
        raise PodError("kube-scheduler's configuration is not a YAML mapping")
    for key in ("profiles", "extenders"):
        entries = config.get(key) or []
        if not isinstance(entries, list) or not all(isinstance(each, dict) for each in entries):
            raise PodError(f"{key} in kube-scheduler's configuration is not a list of mappings")
    if not isinstance(config.get("clientConnection") or {}, dict):
        raise PodError("clientConnection in kube-scheduler's configuration is not a mapping")
    return config


def _profiles(config: Object) -> list[str]:
    profiles = config.get("profiles") or [{}]
    return [str(each.get("schedulerName", "default-scheduler")) for each in profiles]


def _redirected(prefix: str, extender: Extender, port: int) -> str:
    """The stand-in's address, for one that would reach the real extender. No other is called."""
    scheme, usual = ("https", 443) if extender.tls else ("http", 80)
    with contextlib.suppress(ValueError):
        url = urllib.parse.urlsplit(prefix)
        local = url.hostname in ("127.0.0.1", "localhost")
        if local and (url.scheme, url.port or usual) == (scheme, extender.port):
            return f"{scheme}://127.0.0.1:{port}{url.path}"
    listens = f"{scheme}://127.0.0.1:{extender.port}"
    raise PodError(f"kube-scheduler calls {prefix}, but its extender is at {listens}")
