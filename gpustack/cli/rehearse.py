"""`gpustack rehearse`: deploy a stack to the local sandbox, try workloads on it, destroy it."""

import collections
import contextlib
import dataclasses
import enum
import json
import os
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import UsageError

if TYPE_CHECKING:
    from ..sandbox.inventory import Node
    from ..sandbox.outcomes import Workload
    from ..sandbox.rehearsal import NodeLabels, Rehearsal

_COUNTS = ("running", "pending", "refused", "failed")
_PROVIDED = ("gpustack", "pulumi", "kubectl")
# Keys that may name a file or folder of the project, which a rehearsal runs outside of.
_PATH_KEYS = ("software.operator.chart",)


class Format(enum.StrEnum):
    TEXT = "text"
    JSON = "json"


def rehearse(
    stack: Annotated[str, typer.Argument(metavar="STACK", help="A stack's name or its file.")],
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- COMMAND]",
            help="Runs in the project, with pulumi and kubectl, and gives the exit status.",
        ),
    ] = None,
    apply: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMESPACE=FILE", help="Manifests to try. May be repeated."),
    ] = None,
    output: Annotated[Format, typer.Option("--format", help="How to report.")] = Format.TEXT,
    keep: Annotated[bool, typer.Option("--keep", help="Leave it running until Ctrl-C.")] = False,
) -> None:
    """Deploy a stack to a sandbox on this machine, report what happens, and destroy it."""
    from ..sandbox.errors import DeploymentError, SandboxError
    from ..sandbox.programs import ProgramError
    from ..sandbox.rehearsal import Rehearsal

    printer = _Printer(output)
    status = 0
    try:
        batches = [_read_batch(argument) for argument in apply or []]
        command = command and [_find_program(command[0]), *command[1:]]
        name, spec, labels = _read_stack(stack, printer)
        sandbox = Rehearsal(spec, name=name, node_labels=labels, report=_progress)
        if batches and not sandbox.has_kubernetes:
            raise UsageError(
                f"--apply needs Kubernetes, and platform {spec['cluster']['platform']} has none. "
                "Leave it out to see the cards of each VM"
            )
        with _ended_by_signals(), sandbox as rehearsal:
            rehearsal.up()
            for namespace, manifests in batches:
                _progress(f"Applying manifests to {namespace}")
                rehearsal.apply(namespace, manifests)
            if rehearsal.has_kubernetes:
                printer.results(rehearsal.nodes(), rehearsal.workloads())
            else:
                printer.machines(rehearsal.platform.machines())
            if command:
                # Standard output carries nothing but the document.
                stdout = sys.stderr.fileno() if output is Format.JSON else None
                status = rehearsal.run(command, stdout=stdout)
            if keep:
                _stay(rehearsal)
            rehearsal.teardown()
            for leftover in rehearsal.leftovers():
                _progress(f"warning: destroy left {leftover} behind")
    except UsageError as error:
        printer.errors([str(error)])
        raise
    except (SandboxError, ProgramError) as error:
        details = error.output if isinstance(error, DeploymentError) else ""
        printer.errors([f"{error}\n{details}".strip()])
        # Pulumi's standard output has already gone by as progress.
        unseen = error.stderr if isinstance(error, DeploymentError) else ""
        _progress(f"{unseen}error: {error}")
        status = status or 1
    except KeyboardInterrupt:
        printer.errors(["interrupted"])
        _progress("Interrupted. Nothing is left running.")
        status = 128 + signal.SIGINT
    raise typer.Exit(status)


class _Printer:
    """Writes to standard output: a report for a person, or exactly one JSON document."""

    def __init__(self, output: Format) -> None:
        self._output = output
        self._printed = False

    def results(self, nodes: Sequence["Node"], workloads: Sequence["Workload"]) -> None:
        if self._output is Format.JSON:
            self._document(workloads=[dataclasses.asdict(workload) for workload in workloads])
        else:
            print("\n".join(["", *_node_lines(nodes), *_workload_lines(workloads), ""]), flush=True)

    def machines(self, cards: Mapping[str, Sequence[str]]) -> None:
        if self._output is Format.JSON:
            vms = [{"name": name, "gpus": gpus} for name, gpus in cards.items()]
            self._document(workloads=[], vms=vms)
        else:
            print("\n".join(["", *_machine_lines(cards), ""]), flush=True)

    def errors(self, messages: Sequence[str]) -> None:
        if self._output is Format.JSON:
            self._document(workloads=[], errors=messages)

    def _document(self, **fields: object) -> None:
        if not self._printed:
            self._printed = True
            print(json.dumps({"version": 1, **fields}, indent=2), flush=True)


def _node_lines(nodes: Sequence["Node"]) -> Iterator[str]:
    yield "Nodes"
    offering = [node for node in nodes if node.advertised or node.pool]
    width = max((len(node.name) for node in offering), default=0)
    for node in offering:
        offers = ", ".join(f"{count} {name}" for name, count in node.advertised.items())
        pool = f"pool {node.pool}, " if node.pool else ""
        yield f"  {node.name:{width}}  {pool}advertises {offers or 'no GPU'}"
    if others := len(nodes) - len(offering):
        yield f"  {others} without a GPU"
    if not nodes:
        yield "  none"


def _machine_lines(cards: Mapping[str, Sequence[str]]) -> Iterator[str]:
    yield "VMs"
    width = max(map(len, cards), default=0)
    for name, gpus in cards.items():
        held = ", ".join(f"{count} x {gpu}" for gpu, count in collections.Counter(gpus).items())
        yield f"  {name:{width}}  {held or 'no GPU'}"
    if not cards:
        yield "  none"


def _workload_lines(workloads: Sequence["Workload"]) -> Iterator[str]:
    if workloads:
        yield "\nWorkloads"
    titles = [f"{workload.namespace}  {workload.kind} {workload.name}" for workload in workloads]
    width = max(map(len, titles), default=0)
    for title, workload in zip(titles, workloads, strict=True):
        counts = [f"{count} {state}" for state in _COUNTS if (count := getattr(workload, state))]
        yield f"  {title:{width}}  {', '.join(counts) or 'no pods'}"
        yield from (f"    {line}" for reason in workload.reasons for line in reason.splitlines())


def _read_batch(argument: str) -> tuple[str, list[dict[str, Any]]]:
    from ..sandbox import manifests
    from ..sandbox.errors import ManifestError

    namespace, _, file = argument.partition("=")
    if not namespace or not file:
        raise UsageError(
            f"--apply takes NAMESPACE=FILE, such as tenant-a=job.yaml, but got {argument!r}"
        )
    try:
        # The shell leaves a `~` after `=` alone.
        path = Path.home() / file[2:] if file.startswith("~/") else Path(file)
        return namespace, manifests.read(path, namespace)
    except ManifestError as error:
        raise UsageError(f"--apply: {error}") from None


def _find_program(name: str) -> str:
    """COMMAND runs in another folder, so a path is resolved here, where the user typed it."""
    if name in _PROVIDED:
        return name
    if not (found := shutil.which(name)):
        raise UsageError(
            f"cannot run the command {name!r}: it is not an executable file or on PATH. "
            "Give one stack, and any command after --"
        )
    return str(Path(found).absolute())


def _read_stack(stack: str, printer: _Printer) -> tuple[str, dict[str, Any], "NodeLabels"]:
    from rich.console import Console

    from ..stack.files import find_stack
    from ..stack.report import report_on
    from .plan_text import print_findings

    file = find_stack(stack)
    report = report_on(file)
    if report.findings:
        print_findings(Console(stderr=True), report.findings)
    if report.has_errors or report.spec is None or report.plan is None:
        printer.errors([str(finding) for finding in report.findings if finding.is_error])
        raise typer.Exit(1)
    spec = report.spec.to_config()
    _resolve_paths(spec, file.root)
    return file.name, spec, {name: pool.needs.labels for name, pool in report.plan.pools.items()}


def _resolve_paths(spec: dict[str, Any], root: Path) -> None:
    for path in _PATH_KEYS:
        *parents, key = path.split(".")
        place = spec
        for parent in parents:
            place = place.get(parent) or {}
        if key in place and "://" not in place[key]:
            place[key] = str(root.absolute() / os.path.expanduser(place[key]))  # noqa: PTH111


def _stay(rehearsal: "Rehearsal") -> None:
    shell = shlex.quote(str(rehearsal.write_shell()))
    export = f"  export KUBECONFIG={shlex.quote(str(rehearsal.kubeconfig))}\n"
    tools = "pulumi and kubectl" if rehearsal.has_kubernetes else "pulumi"
    with contextlib.suppress(KeyboardInterrupt):
        _progress(
            "The rehearsal is running. From another terminal:\n"
            f"{export if rehearsal.has_kubernetes else ''}"
            f"  {shell} [COMMAND]    # a shell in its project, with {tools}\n"
            "Press Ctrl-C to end it."
        )
        while True:
            rehearsal.world.check()
            time.sleep(0.5)


@contextlib.contextmanager
def _ended_by_signals() -> Iterator[None]:
    """Unwind on SIGTERM, so that all is gone by the time this process is."""

    def end(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    before = signal.signal(signal.SIGTERM, end)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _progress(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
