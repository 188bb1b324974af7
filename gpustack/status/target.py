"""Chooses the cluster to look at."""

import os
from dataclasses import dataclass
from pathlib import Path

import httpx

from ..core.cluster import ReachedClusterSpec
from ..core.errors import UsageError
from ..kube import Kubeconfig, KubeconfigError
from ..pulumi_command import PulumiCommand, PulumiError


@dataclass(frozen=True)
class Target:
    config: Kubeconfig
    source: str
    """Where the kubeconfig came from, in words."""

    def to_json(self) -> dict[str, str]:
        try:
            # An address may carry a password.
            server = str(httpx.URL(str(self.config.cluster["server"])).copy_with(userinfo=b""))
        except (KeyError, httpx.InvalidURL):
            server = "no valid address"
        return {"context": self.config.context, "server": server, "source": self.source}


def choose(
    stack: str, root: Path, cluster: object, kubeconfig: str | None, context: str | None
) -> Target:
    """The options, else the spec, else $KUBECONFIG, else the stack's output."""
    reached = cluster if isinstance(cluster, ReachedClusterSpec) else None
    try:
        if kubeconfig:
            return Target(Kubeconfig.load(kubeconfig, context), "--kubeconfig")
        context = context or (reached.context if reached else None)
        if reached and reached.kubeconfig:
            path = root / os.path.expanduser(reached.kubeconfig)  # noqa: PTH111 (never raises)
            return Target(Kubeconfig.load(str(path), context), "cluster.kubeconfig")
        if os.environ.get("KUBECONFIG"):
            return Target(Kubeconfig.load(None, context), "$KUBECONFIG")
        if context:
            return Target(Kubeconfig.load(None, context), "~/.kube/config")
        return Target(Kubeconfig.load(_stack_output(stack, root)), "the stack's output")
    except KubeconfigError as error:
        raise UsageError(str(error)) from None


def _stack_output(stack: str, root: Path) -> str:
    try:
        text = PulumiCommand(stack, root).run("stack output", "kubeconfig", "--show-secrets")
        why = "the stack's kubeconfig output is empty"
    except PulumiError as error:
        text, why = "", str(error)
    if not text.strip():
        raise UsageError(
            f"cannot tell which cluster: KUBECONFIG is not set, and {why}; "
            "give --kubeconfig or --context"
        )
    # With a line break, it is never taken for a path and quoted in a message.
    return f"{text}\n"
