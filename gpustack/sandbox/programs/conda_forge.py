"""Programs from conda-forge, Kubernetes' control plane among them."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

from . import cache, commands
from .cache import ProgramError, Report, to_stderr

KUBERNETES_MINORS = ("1.29", "1.30", "1.31", "1.32", "1.33", "1.34")
"""The releases that the sandbox can run, oldest first."""

_TIMEOUT = 15 * 60


def conda(name: str, specs: Sequence[str], report: Report = to_stderr) -> Path:
    """Returns a prefix that holds the packages, whose programs are in its `bin`."""
    entry = f"{name}-{cache.fingerprint(sorted(specs))}"

    def install(folder: Path) -> None:
        report(f"Fetching {', '.join(specs)} from conda-forge")
        script = Path(__file__).with_name("conda_install.py")
        try:
            commands.run(
                [sys.executable, "-P", script, folder, cache.root() / entry, *specs],
                timeout=_TIMEOUT,
                progress=lambda _: report(f"  still fetching {name}"),
            )
        except commands.CommandError as error:
            raise ProgramError(
                f"cannot install {', '.join(specs)} from conda-forge:\n{error}\n"
                "Check that this machine reaches conda-forge (set HTTPS_PROXY and SSL_CERT_FILE "
                "behind a proxy), then try again."
            ) from error

    return cache.cached(entry, install, report)


def kubernetes_minor(minor: str | None = None) -> str:
    """The release that the sandbox runs for a cluster's: the nearest, by default the newest."""
    if minor is None:
        return KUBERNETES_MINORS[-1]
    if not (match := re.fullmatch(r"1\.(\d{1,4})", minor)):
        raise ProgramError(
            f"cannot run Kubernetes {minor!r}: give a minor version, "
            f"such as {KUBERNETES_MINORS[-1]!r}"
        )
    wanted = int(match[1])
    return min(KUBERNETES_MINORS, key=lambda known: abs(int(known.removeprefix("1.")) - wanted))


def kubernetes(minor: str | None = None, report: Report = to_stderr) -> Path:
    """Returns a folder with etcd, the API server, controller manager, scheduler and kubectl."""
    minor = kubernetes_minor(minor)
    specs = [f"kubernetes-server={minor}", f"kubernetes-client={minor}", "etcd>=3.4"]
    return conda(f"kubernetes-{minor}", specs, report) / "bin"
