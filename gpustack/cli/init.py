"""`gpustack init`."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import UsageError
from ..core.text import fold, printable, shown, suggest


def init(
    directory: Annotated[
        str, typer.Argument(metavar="DIR", help="The project's folder. It is made if need be.")
    ],
    platform: Annotated[
        str, typer.Option(metavar="P", help="gke, vks, tke, anthos, vsphere or existing.")
    ],
) -> None:
    """Write a new project with one stack. Never overwrites a file."""
    from ..platforms import PLATFORMS
    from ..scaffold.origin import installed_origin
    from ..scaffold.project import STACK, STACK_FILE, project_files
    from ..scaffold.writing import write_new

    if fold(platform) not in PLATFORMS:
        raise UsageError(
            f"--platform: there is no platform {shown(platform)}: {suggest(platform, PLATFORMS)}"
        )
    if not directory:
        raise UsageError("DIR is empty: give a folder, or . for this one")
    folder = Path(os.path.realpath(directory))
    origin = installed_origin()
    files = project_files(folder.name, fold(platform), origin.requirement)
    write_new(folder, files)

    print(f"Wrote a project in {printable(str(folder))}:")
    print(*(f"  {name}" for name in files), sep="\n")
    print("\nTry it, with no account and no GPU:")
    if folder != Path.cwd():
        place = str(folder) if directory.startswith("-") else directory
        print(f"  cd {printable(shlex.quote(place))}")
    print(f"  gpustack plan\n  gpustack rehearse {STACK}")
    print(f'\nTo deploy, edit the lines marked "replace" in {STACK_FILE}, then:')
    print("  python3 -m venv .venv && .venv/bin/pip install -r requirements.txt")
    print(f"  pulumi stack init {STACK}\n  pulumi up")
    if origin.caveat:
        print(f"\nnote: requirements.txt {origin.caveat}")
    repository = next((up for up in (folder, *folder.parents) if (up / ".git").exists()), folder)
    if repository != folder:
        print(
            f"\nnote: GitHub runs only the workflows in {printable(str(repository))}/.github. "
            "Move gpustack.yml there, and point its steps at this folder"
        )
