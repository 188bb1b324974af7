"""`gpustack plan`."""

import enum
import json
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import UsageError

if TYPE_CHECKING:
    from .planned import Stack


class Format(enum.StrEnum):
    TEXT = "text"
    JSON = "json"


class PlanFormat(enum.StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def plan(
    stacks: Annotated[
        list[str] | None,
        typer.Argument(metavar="[STACK]...", help="Names or files. By default, every stack."),
    ] = None,
    output: Annotated[PlanFormat, typer.Option("--format", case_sensitive=False)] = PlanFormat.TEXT,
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
    from .plan_actions import annotate, defused

    try:
        planned = _planned(stacks, base)
    except UsageError as error:
        raise UsageError(defused(str(error))) from None
    reports = [stack.report for stack in planned]
    if output is PlanFormat.JSON:
        _print_json(planned, images)
    elif images:
        from .plan_text import print_artifacts

        print_artifacts(reports)
    elif output is PlanFormat.MARKDOWN:
        from .plan_markdown import markdown

        print(markdown(planned, strict=strict))
    else:
        from .plan_text import print_reports

        changes = None if base is None else [stack.changes or () for stack in planned]
        print_reports(reports, changes, everyone=everyone)
    # GitHub shows only a step's first few annotations, so the changed stacks lead.
    ordered = sorted(planned, key=lambda stack: stack.unchanged)
    annotate(finding for stack in ordered for finding in stack.report.findings)
    if any(report.has_errors or (strict and report.findings) for report in reports):
        raise typer.Exit(1)


def _planned(stacks: list[str] | None, base: str | None) -> list["Stack"]:
    from ..stack.files import all_stacks, find_stack
    from ..stack.report import report_on
    from .planned import Stack

    # A stack that is named twice must not count twice in the totals.
    found = [find_stack(stack) for stack in stacks] if stacks else all_stacks()
    files = {file.path: file for file in found}.values()
    if base is None:
        return [Stack(report_on(file)) for file in files]

    from ..changes.compare import compare
    from ..changes.revision import stack_at

    planned = []
    for file in files:
        report = report_on(file)
        with stack_at(base, file) as old:
            before = report_on(old) if old else None
            planned.append(Stack(report, compare(before, report), before))
    return planned


def _print_json(planned: list["Stack"], images: bool) -> None:
    documents = [stack.report.to_json(images=images) for stack in planned]
    for document, stack in zip(documents, planned, strict=True):
        if stack.changes is not None:
            document["changes"] = [change.to_json() for change in stack.changes]
    # The same document, in which a GitHub runner finds no command.
    print(json.dumps({"version": 1, "stacks": documents}).replace("##[", "#\\u0023["))
