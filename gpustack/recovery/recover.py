"""Settles the steps that were under way when Pulumi was killed.

Pulumi learns a resource's id when its create returns. Without that id, the next run would make the
resource again, or stop because it exists.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..kube import Kube, Kubeconfig
from ..pulumi_command import PulumiCommand
from . import google, kubernetes
from .state import Resource, State, title

_REFRESH_SECONDS = 30 * 60


@dataclass
class Recovery:
    steps: int
    """How many were under way."""
    recorded: list[str] = field(default_factory=list)
    released: list[str] = field(default_factory=list)
    """Helm releases that can be tried again."""
    unknown: list[str] = field(default_factory=list)
    """Resources of other providers, which may exist."""


def recover(pulumi: PulumiCommand) -> Recovery:
    """Looks first, and writes only once every step has been looked at."""
    state = State(pulumi.run("stack export", "--show-secrets"))
    result = Recovery(len(state.pending))
    if not state.pending:
        return result
    made: list[Resource] = []
    stuck: list[tuple[Kube, str]] = []
    with contextlib.ExitStack() as connections:
        clusters = _Clusters(state, pulumi, connections)
        for step in state.pending:
            resource, creating = step["resource"], step["type"] == "creating"
            if resource["type"] == kubernetes.RELEASE:
                kube = clusters.of(resource)
                if paths := kubernetes.helm_records(resource, kube, creating=creating):
                    stuck += [(kube, path) for path in paths]
                    result.released.append(title(resource))
            elif creating and resource.get("custom"):
                made += filter(state.record, _as_made(resource, state, clusters, result))
        # First, since it fails while another run holds the stack's lock.
        pulumi.run("stack import", stdin=state.text())
        for kube, path in stuck:
            kube.delete(path)
    if made:
        targets = [f"--target={each['urn']}" for each in made]
        pulumi.run("refresh", "--yes", "--skip-preview", *targets, timeout=_REFRESH_SECONDS)
        left = {each["urn"] for each in State(pulumi.run("stack export")).resources}
        result.recorded = [title(each) for each in made if each["urn"] in left]
    return result


def _as_made(
    resource: Resource, state: State, clusters: "_Clusters", result: Recovery
) -> Iterator[Resource]:
    package = resource["type"].partition(":")[0]
    if package == "kubernetes":
        if made := kubernetes.as_made(resource, clusters.of(resource)):
            yield made
    elif made := google.as_made(resource, state.settings(resource)):
        yield made
    # A provider makes nothing, and gpustack's own resources find what they made by its mark.
    elif package not in ("pulumi", "gpustack-native"):
        result.unknown.append(title(resource))


class _Clusters:
    """A client for each Kubernetes provider, with the kubeconfig that it has in the state."""

    def __init__(self, state: State, pulumi: PulumiCommand, stack: contextlib.ExitStack) -> None:
        self._state, self._root, self._stack = state, pulumi.root, stack
        self._open: dict[str, Kube] = {}

    def of(self, resource: Resource) -> Kube:
        if (provider := resource["provider"]) not in self._open:
            settings = self._state.settings(resource)
            with contextlib.chdir(self._root):
                config = Kubeconfig.load(settings.get("kubeconfig"), settings.get("context"))
            self._open[provider] = self._stack.enter_context(Kube(config))
        return self._open[provider]
