"""`gpustack recover`."""

import sys
from typing import Annotated

import typer

from ..core.errors import GpustackError
from ..core.text import counted, printable


def recover(
    stack: Annotated[str, typer.Argument(metavar="STACK", help="A stack's name or its file.")],
) -> None:
    """After Pulumi was killed, record what it had begun to make. Run `pulumi cancel` first."""
    from ..pulumi_command import PulumiCommand
    from ..recovery.recover import recover
    from ..stack.files import find_stack

    file = find_stack(stack)
    try:
        done = recover(PulumiCommand(file.for_pulumi(stack), file.root))
    except GpustackError as error:
        print("\n".join(map(printable, f"error: {error}".splitlines())), file=sys.stderr)
        raise typer.Exit(1) from None
    if not done.steps:
        print("No step was under way. Nothing has changed.")
        return
    lines = [
        f"Settled {counted(done.steps, 'step')}.",
        *(f"  recorded {name}" for name in done.recorded),
        *(f"  freed {name} for another try" for name in done.released),
        *(f"  cannot look for {name}: if it exists, import or delete it" for name in done.unknown),
        "Now run the interrupted command again.",
    ]
    print("\n".join(map(printable, lines)))
