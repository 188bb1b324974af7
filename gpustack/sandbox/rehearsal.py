"""One stack, deployed by the real Pulumi engine to a world on loopback."""

import concurrent.futures
import contextlib
import copy
import importlib.metadata
import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from ..kube import Kube
from . import environment, inventory, manifests, programs
from .certificates import Authority
from .control_plane import ControlPlane
from .errors import DeploymentError, SandboxError
from .kubelet import Kubelet
from .outcomes import Workload
from .policy_watch import PolicyWatch
from .processes import Finished, Processes
from .project import DEFAULT_PROGRAM, Project, stack_config
from .pulumi_cli import Preview, PulumiCli
from .stand_ins import software_stand_ins, stand_in_for
from .sweeper import Sweeper
from .workloads import Workloads
from .world import Config, NoKubernetes, StandIn, World, write_launcher

NodeLabels = Mapping[str, Mapping[str, str]]


class Rehearsal:
    """A sandbox with an empty stack, for the length of a `with` block.

    `spec` is a plain description: `cluster`, `pools`, `tenants` and so on. `program` replaces
    the project's `__main__.py`, and `config` adds Pulumi keys to its stack. `stand_ins` replaces
    the platform's and the software's, the platform's first. `checkpoints` saves state after every
    step as production does, which is slow, and matters only if the engine is to be killed.
    `node_labels` has the plan's labels for each pool whose nodes the user's own template makes.
    The API server is never upgraded, so it has the newest version of `spec` and `later_specs`.

    Leaving the block discards everything. Call `teardown` first to prove that `destroy` works.
    """

    world: World
    project: Project
    stand_ins: list[StandIn]
    kubeconfig: Path
    """The administrator's."""

    def __init__(
        self,
        spec: Config,
        *,
        name: str = "rehearsal",
        program: str = DEFAULT_PROGRAM,
        config: Config | None = None,
        stand_ins: Sequence[type[StandIn]] = (),
        checkpoints: bool = False,
        node_labels: NodeLabels | None = None,
        later_specs: Sequence[Config] = (),
        report: programs.Report = lambda line: None,
    ) -> None:
        self._spec = copy.deepcopy(spec)
        self._name = name
        self._program = program
        self._config = config or {}
        self._types = list(stand_ins) or [stand_in_for(spec["cluster"]["platform"])]
        self.has_kubernetes = self._types[0].kubernetes
        if self.has_kubernetes and not stand_ins:
            self._types += software_stand_ins()
        self._checkpoints = checkpoints
        self._node_labels = node_labels
        self._versions = [each["cluster"].get("kubernetesVersion") for each in (spec, *later_specs)]
        self._report = report

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as cleanup:
            self._start(cleanup)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @property
    def kube(self) -> Kube:
        """A client with every permission."""
        return self.world.kube

    @property
    def platform(self) -> StandIn:
        """The platform's stand-in."""
        return self.stand_ins[0]

    def change(
        self,
        spec: Config | None = None,
        *,
        program: str | None = None,
        node_labels: NodeLabels | None = None,
    ) -> None:
        """Edit the description or the program. Nothing is deployed until `up`."""
        if program is not None:
            self.project.write_program(program)
        if node_labels is not None:
            self.world.node_labels = node_labels
            spec = spec or self.world.spec
        if spec is not None:
            _check_plugins(spec)
            self.world.spec = copy.deepcopy(spec)
            self._create_given_namespaces()
            config = copy.deepcopy(stack_config(spec) | self._config)
            for stand_in in self.stand_ins:
                config = stand_in.rewrite(config)
            self.project.write_config(config)

    def pulumi(self, *arguments: str, check: bool = True) -> Finished:
        """Run any Pulumi command. With `check`, a failure raises `DeploymentError`."""
        return self._pulumi.run(*arguments, check=check)

    def up(self, *arguments: str, check: bool = True) -> Finished:
        """Deploy, with no preview first."""
        return self._update("up", arguments, check)

    def preview(self, *arguments: str, expect_no_changes: bool = False) -> Preview:
        """What `up` would do."""
        flags = ["--expect-no-changes"] * expect_no_changes
        return Preview(self._pulumi.read("preview", "--json", *flags, *arguments).get("steps", []))

    def refresh(
        self, *arguments: str, expect_no_changes: bool = False, check: bool = True
    ) -> Finished:
        """Read every resource back into the state."""
        flags = ["--expect-no-changes"] * expect_no_changes
        return self._update("refresh", [*flags, *arguments], check)

    def destroy(self, *arguments: str, check: bool = True) -> Finished:
        """Destroy as a user would, so protected resources make it fail."""
        return self._update("destroy", arguments, check)

    def teardown(self) -> Finished:
        """Remove what was applied, lift every protection and destroy."""
        if self.has_kubernetes:
            self._workloads.clear(wait=False)
        self._pulumi.lift_protection()
        for stand_in in self.stand_ins:
            stand_in.lift_protection()
        return self.destroy()

    def outputs(self) -> dict[str, Any]:
        """The stack's outputs, with secrets in plain text."""
        return self._pulumi.read("stack", "output", "--json", "--show-secrets")

    def state(self) -> dict[str, Any]:
        """What `pulumi stack export` prints. Secrets stay encrypted."""
        return self._pulumi.read("stack", "export")

    def resources(self) -> list[dict[str, Any]]:
        """The resources in the state."""
        return self.state()["deployment"].get("resources") or []

    def apply(
        self,
        namespace: str,
        source: Path | str | Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        user: str | None = None,
        groups: Sequence[str] = (),
    ) -> list[Workload]:
        """Apply a file, YAML text or objects, and report on them once they have settled."""
        if isinstance(source, Path):
            objects = manifests.read(source, namespace)
        elif isinstance(source, str):
            objects = manifests.parse(source, namespace)
        else:
            objects = manifests.check(json.loads(json.dumps(source)), namespace)
        # Kubernetes impersonates groups only together with a user.
        user = user or ("someone" if groups else None)
        self.let_policies_act()
        return self._workloads.apply(namespace, objects, user, groups)

    def workloads(self, *, settle: bool = True) -> list[Workload]:
        """How all that was applied stands now, or without `settle`, at the last look."""
        return self._workloads.report() if settle else self._workloads.last_seen()

    def clear_workloads(self) -> None:
        """Delete and forget all that was applied, and wait for its pods to go."""
        self._workloads.clear()

    def nodes(self) -> list[inventory.Node]:
        """The cluster's nodes and what they advertise."""
        return inventory.nodes(self.kube)

    def problems(self) -> list[str]:
        """What the stand-ins know to be stuck, such as why a node offers no GPU."""
        return [problem for stand_in in self.stand_ins for problem in stand_in.problems()]

    def leftovers(self) -> list[str]:
        """Name what a deployment made and is still there, in the stand-ins and in Kubernetes."""
        found = [name for stand_in in self.stand_ins for name in stand_in.leftovers()]
        return found + (inventory.deployed(self.kube) if self.has_kubernetes else [])

    def command_environment(self) -> dict[str, str]:
        """The variables under which `pulumi` and `kubectl` reach this rehearsal."""
        return environment.for_command(self.world.environment, self.kubeconfig)

    def run(self, command: Sequence[str], *, stdout: int | None = None) -> int:
        """Run a user's command in the project, on the terminal. Returns its exit status."""
        self.let_policies_act()
        return self.world.processes.run_in_foreground(
            command, cwd=self.project.folder, environment=self.command_environment(), stdout=stdout
        )

    def write_shell(self) -> Path:
        """Write a script that runs its arguments, or a shell, as `run` would."""
        variables = [f"{name}={value}" for name, value in self.command_environment().items()]
        enter = ["/bin/sh", "-c", 'cd "$0" && exec "${@:-sh}"', str(self.project.folder)]
        return write_launcher(self.world.folder / "shell", ["env", "-i", *variables, *enter])

    def let_policies_act(self) -> None:
        """Wait until the API server enforces the admission policies as they are now."""
        if self.has_kubernetes:
            self._policies.wait()

    def _update(self, command: str, arguments: Sequence[str], check: bool) -> Finished:
        try:
            finished = self._pulumi.update(command, *arguments, check=check, report=self._report)
        except DeploymentError as error:
            self.world.check()
            for problem in self.problems():
                self._report(f"sandbox: {problem}")
                error.add_note(problem)
            raise
        self.world.check()
        return finished

    def _start(self, cleanup: contextlib.ExitStack) -> None:
        # A first download or build takes minutes, and must never be silent.
        pulumi = programs.pulumi()
        version = max(map(programs.kubernetes_minor, self._versions))
        kubernetes = programs.kubernetes(version) if self.has_kubernetes else None

        self._report("Starting the sandbox")
        proxy = cleanup.enter_context(environment.dead_end())
        # Before the processes, so that its thread is joined after its command has been ended.
        background = cleanup.enter_context(concurrent.futures.ThreadPoolExecutor(1))
        processes = cleanup.enter_context(Processes(environment.offline(proxy.url)))
        folder = processes.folder
        authority = self._authority(folder)
        variables = environment.sealed(folder, pulumi, authority.file)
        variables |= processes.offline
        if not self._checkpoints:
            variables["PULUMI_SKIP_CHECKPOINTS"] = "true"
        self.project = Project(folder / "project", self._name)
        self._pulumi = PulumiCli(pulumi.bin / "pulumi", self.project.folder, variables, processes)
        stack = background.submit(self._create_stack)

        absent: Any = NoKubernetes()
        control_plane, api, kube, kubelet = None, absent, absent, absent
        self.kubeconfig = Path(os.devnull)
        if kubernetes:
            control_plane = self._control_plane(kubernetes, processes, authority)
            api = control_plane.start(self._types[0].admission)
            self.kubeconfig = control_plane.kubeconfig
            kube = cleanup.enter_context(api.connect())
            kubelet = cleanup.enter_context(Kubelet(kube))
            cleanup.enter_context(Sweeper(kube))
        theirs = cleanup.enter_context(contextlib.ExitStack())
        self.world = World(
            self._spec, folder, authority, api, kube, kubelet, processes, variables, theirs
        )
        self.world.tunnels = proxy.tunnels
        self._workloads = Workloads(self.world)
        self._policies = PolicyWatch(kube)
        self.world.add_executable("gpustack", [sys.executable, "-P", "-m", "gpustack"])
        if kubernetes:
            self._install(kubernetes, pulumi)
        self.stand_ins = [stand_in(self.world) for stand_in in self._types]
        for stand_in in self.stand_ins:
            stand_in.start()
        stack.result()
        self.change(self._spec, program=self._program, node_labels=self._node_labels)
        if control_plane:
            control_plane.wait_until_ready(kube)

    def _create_stack(self) -> None:
        self._pulumi.run("stack", "init", "--", self.project.stack)

    def _authority(self, folder: Path) -> Authority:
        return Authority(folder / "certificates")

    def _control_plane(
        self, kubernetes: Path, processes: Processes, authority: Authority
    ) -> ControlPlane:
        return ControlPlane(kubernetes, processes.folder / "kubernetes", processes, authority)

    def _install(self, kubernetes: Path, pulumi: programs.Pulumi) -> None:
        self.world.programs = kubernetes
        self.world.add_executable("kubectl", [kubernetes / "kubectl"])
        self.world.add_plugin(
            "kubernetes",
            importlib.metadata.version("pulumi-kubernetes"),
            [pulumi.kubernetes_provider / "pulumi-resource-kubernetes"],
        )

    def _create_given_namespaces(self) -> None:
        for name, tenant in (self.world.spec.get("tenants") or {}).items():
            if tenant and tenant.get("create") is False:
                namespace = tenant.get("namespace") or name
                if not self.kube.find(f"/api/v1/namespaces/{namespace}"):
                    self.kube.create("/api/v1/namespaces", {"metadata": {"name": namespace}})


def _check_plugins(spec: Config) -> None:
    platform = spec["cluster"].get("platform")
    for name, pool in (spec.get("pools") or {}).items():
        if pool.get("devicePlugin") == "external" and platform != "existing":
            raise SandboxError(
                f"cannot rehearse the external device plugin of {name} on {platform}: "
                "check the stack against its cluster with `gpustack plan --live`"
            )
