"""`gpustack rehearse`: deploy a stack to the local sandbox, try workloads on it, destroy it."""

import contextlib
import dataclasses
import os
import shlex
import shutil
import signal
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import UsageError
from .rehearse_output import Format, Printer

if TYPE_CHECKING:
    from ..changes.change import Change
    from ..sandbox.rehearsal import NodeLabels, Rehearsal
    from ..stack.files import StackFile
    from ..stack.report import Report

_PROVIDED = ("gpustack", "pulumi", "kubectl")
# Keys that may name a file or folder of the project, which a rehearsal runs outside of.
_PATH_KEYS = ("software.operator.chart",)


@dataclasses.dataclass(frozen=True)
class _Revision:
    """A stack without errors, as the sandbox takes it."""

    report: "Report"
    spec: dict[str, Any]
    labels: "NodeLabels"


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
    base: Annotated[
        str | None,
        typer.Option(metavar="REV", help="Deploy this revision first, and report on the update."),
    ] = None,
    output: Annotated[Format, typer.Option("--format", help="How to report.")] = Format.TEXT,
    keep: Annotated[bool, typer.Option("--keep", help="Leave it running until Ctrl-C.")] = False,
) -> None:
    """Deploy a stack to a sandbox on this machine, report what happens, and destroy it."""
    from ..changes.compare import compare
    from ..sandbox.errors import DeploymentError, SandboxError
    from ..sandbox.programs import ProgramError
    from ..sandbox.rehearsal import Rehearsal
    from ..stack.files import find_stack

    printer = Printer(output)
    status = 0
    try:
        batches = [_read_batch(argument) for argument in apply or []]
        command = command and [_find_program(command[0]), *command[1:]]
        file = find_stack(stack)
        head = _read_stack(file, printer)
        old = None if base is None else _read_base(base, file, head, printer)
        first = old or head
        sandbox = Rehearsal(first.spec, name=file.name, node_labels=first.labels, report=_progress)
        if batches and not sandbox.has_kubernetes:
            raise UsageError(
                f"--apply needs Kubernetes, and platform {head.report.plan.platform} has none. "
                "Leave it out to see the cards of each VM"
            )
        with _ended_by_signals(), sandbox as rehearsal:
            if old:
                _progress(f"Deploying the base, {base}")
                rehearsal.up()
            if base is None:
                rehearsal.up()
            else:
                _update(rehearsal, head, compare(old.report if old else None, head.report), printer)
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
            _tear_down(rehearsal)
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


def _update(
    rehearsal: "Rehearsal", head: _Revision, changes: list["Change"], printer: Printer
) -> None:
    from ..sandbox.errors import DeploymentError
    from .rehearse_update import deploy

    _progress("Deploying the working copy")
    update, failure = deploy(rehearsal, head.spec, head.labels)
    printer.update(changes, update)
    if failure:
        try:
            _tear_down(rehearsal)
        except DeploymentError as error:
            _progress(f"warning: {error}")
        raise failure


def _tear_down(rehearsal: "Rehearsal") -> None:
    rehearsal.teardown()
    for leftover in rehearsal.leftovers():
        _progress(f"warning: destroy left {leftover} behind")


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


def _read_stack(file: "StackFile", printer: Printer) -> _Revision:
    from rich.console import Console

    from ..stack.report import report_on
    from .plan_text import print_findings

    report = report_on(file)
    if report.findings:
        print_findings(Console(stderr=True), report.findings)
    if not (revision := _revision(report, file.root)):
        printer.errors([str(finding) for finding in report.findings if finding.is_error])
        raise typer.Exit(1)
    return revision


def _read_base(base: str, file: "StackFile", head: _Revision, printer: Printer) -> _Revision | None:
    """None for a stack that is new since then."""
    from ..changes.revision import stack_at
    from ..core.text import printable, shown
    from ..stack.report import report_on

    with stack_at(base, file) as old:
        if old is None:
            _progress(f"{shown(base)} has no stack {file.name}, so the rehearsal starts empty")
            return None
        report = report_on(old)
    if not (revision := _revision(report, file.root)):
        errors = [
            f"the stack has errors at {shown(base)}, so that cannot be deployed first; "
            "give another revision, or leave out --base",
            *(f"{each.path}: {each.message}" for each in report.findings if each.is_error),
        ]
        printer.errors(errors)
        _progress("error: " + "\n  ".join(map(printable, errors)))
        raise typer.Exit(1)
    if report.plan.platform != head.report.plan.platform:
        raise UsageError(
            f"--base needs one platform, but the stack is on {report.plan.platform} at "
            f"{shown(base)} and on {head.report.plan.platform} now. Leave out --base"
        )
    return revision


def _revision(report: "Report", root: Path) -> _Revision | None:
    if report.has_errors or report.spec is None:
        return None
    spec = report.spec.to_config()
    _resolve_paths(spec, root)
    labels = {name: pool.needs.labels for name, pool in report.plan.pools.items()}
    return _Revision(report, spec, labels)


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
