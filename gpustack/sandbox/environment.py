"""What a rehearsal's programs see. It is built from nothing, so none of the user's secrets leak."""

import os
import secrets
import sys
from pathlib import Path

from .processes import python_environment
from .programs import Pulumi
from .server import JsonServer, Refusal, Reply, Request

_TERMINAL = ("TERM", "COLORTERM", "NO_COLOR", "TZ")


def dead_end() -> JsonServer:
    """A proxy that refuses every call, to be named by `offline`."""

    def refuse(request: Request) -> Reply:
        raise Refusal(403, f"a rehearsal stays on this machine, so it cannot reach {request.path}")

    return JsonServer(refuse)


def offline(proxy: str) -> dict[str, str]:
    """Variables that send HTTP calls to `proxy`, unless they are for loopback."""
    variables = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "NO_PROXY": "127.0.0.1,localhost,::1"}
    return variables | {name.lower(): value for name, value in variables.items()}


def sealed(folder: Path, pulumi: Pulumi, authority: Path) -> dict[str, str]:
    """A fresh home, a file backend and one trusted authority, all made under `folder`."""
    for name in ("bin", "home", "state", "tmp"):
        (folder / name).mkdir(exist_ok=True)
    return {
        "HOME": str(folder / "home"),
        "TMPDIR": str(folder / "tmp"),
        "USER": "rehearsal",
        "LANG": "C.UTF-8",
        "PATH": os.pathsep.join([str(folder / "bin"), str(pulumi.bin), os.defpath]),
        "SSL_CERT_FILE": str(authority),
        "PULUMI_HOME": str(folder / "home" / ".pulumi"),
        "PULUMI_BACKEND_URL": f"file://{folder / 'state'}",
        "PULUMI_CONFIG_PASSPHRASE": secrets.token_urlsafe(),
        "PULUMI_PYTHON_CMD": sys.executable,
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
        # Or a real cloud provider on PATH would win over its stand-in.
        "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",
        **python_environment(),
        **pulumi.environment,
    }


def for_command(environment: dict[str, str], kubeconfig: Path) -> dict[str, str]:
    """Add what a user's own command needs: their terminal, their tools and the cluster."""
    ours = environment["PATH"].removesuffix(os.pathsep + os.defpath)
    theirs = [str(Path(entry).absolute()) for entry in os.get_exec_path()]
    return {
        **{name: os.environ[name] for name in _TERMINAL if name in os.environ},
        **environment,
        "PATH": os.pathsep.join([ours, *theirs, os.defpath]),
        "KUBECONFIG": str(kubeconfig),
    }
