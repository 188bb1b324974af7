"""Fetches the programs that a rehearsal needs, so that it does not have to wait for them."""

import argparse
import sys
from collections.abc import Sequence

from . import KUBERNETES_MINORS, ProgramError, kubernetes, pulumi


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(f"python -m {__package__}", description=__doc__)
    parser.add_argument(
        "minors",
        nargs="*",
        metavar="MINOR",
        help=f"Kubernetes releases to fetch in place of {KUBERNETES_MINORS[-1]}",
    )
    minors = parser.parse_args(arguments).minors or KUBERNETES_MINORS[-1:]
    if unknown := [minor for minor in minors if minor not in KUBERNETES_MINORS]:
        parser.error(
            f"cannot fetch Kubernetes {', '.join(map(repr, unknown))}: "
            f"choose from {', '.join(KUBERNETES_MINORS)}"
        )
    try:
        # The quick ones first, so that a fault shows before a long build.
        for minor in minors:
            kubernetes(minor)
        pulumi()
    except ProgramError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The next run goes on from here.", file=sys.stderr)
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
