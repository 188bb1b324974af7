"""`gpustack plan`."""

import enum
import json
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ..changes.change import Change
    from ..stack.files import StackFile
    from ..stack.report import Report


class Format(enum.StrEnum):
    TEXT = "text"
    JSON = "json"


def plan(
    stacks: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STACK]...", help="Names or files. By default, every stack."),
    ] = None,
    output: Annotated[Format, typer.Option("--format", case_sensitive=False)] = Format.TEXT,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    everyone: Annotated[bool, typer.Option("--all", help="List every tenant and finding.")] = False,
    images: Annotated[
        bool, typer.Option("--images", help="List the images and charts to mirror.")
    ] = False,
    base: Annotated[
        str | None, typer.Option(metavar="REV", help="Add what has changed since this revision.")
    ] = None,
) -> None:
    """Show capacity, quotas and findings. Needs no credentials, network or Pulumi."""
    from ..stack.files import all_stacks, find_stack
    from ..stack.report import report_on

    files = [find_stack(stack) for stack in stacks] if stacks else all_stacks()
    reports = [report_on(file) for file in files]
    changes = None if base is None else list(map(partial(_changes, base), files, reports))
    if output is Format.JSON:
        documents = [report.to_json(images=images) for report in reports]
        for document, changed in zip(documents, changes or (), strict=False):
            document["changes"] = [change.to_json() for change in changed]
        print(json.dumps({"version": 1, "stacks": documents}))
    elif images:
        from .plan_text import print_artifacts

        print_artifacts(reports)
    else:
        from .plan_text import print_reports

        print_reports(reports, changes, everyone=everyone)
    if any(report.has_errors or (strict and report.findings) for report in reports):
        raise typer.Exit(1)


def _changes(base: str, file: "StackFile", report: "Report") -> list["Change"]:
    from ..changes.compare import compare
    from ..changes.revision import stack_at
    from ..stack.report import report_on

    with stack_at(base, file) as old:
        return compare(report_on(old) if old else None, report)
