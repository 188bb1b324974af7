"""The program's side of gpustack's own provider plugin."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pulumi
import yaml

from .component import Component

PLUGIN = "gpustack-native"


class NativeProvider(pulumi.ProviderResource):
    """One account, vCenter or cluster for the plugin's resources. No change replaces them."""

    def __init__(
        self, name: str, settings: Mapping[str, object], opts: pulumi.ResourceOptions
    ) -> None:
        _require_plugin()
        super().__init__(PLUGIN, name, dict(settings), opts)


class NativeResource(pulumi.CustomResource):
    """A resource of the plugin. `kind` is as in `vks:Cluster`."""

    def __init__(
        self, kind: str, name: str, properties: Mapping[str, object], opts: pulumi.ResourceOptions
    ) -> None:
        """Give each output among the properties, as None."""
        super().__init__(f"{PLUGIN}:{kind}", name, dict(properties), opts)


def cluster_provider(owner: Component, name: str, **more: object) -> NativeProvider:
    """A provider for the cluster that the owner's Kubernetes provider is for."""
    kubernetes = owner.get_provider("kubernetes:core/v1:Node")
    ambient = pulumi.Config("kubernetes")
    settings: dict[str, Any] = {
        key: _setting(kubernetes, key) if kubernetes else ambient.get(key)
        for key in ("kubeconfig", "context")
    }
    kubeconfig: pulumi.Output[Any] = pulumi.Output.from_input(settings["kubeconfig"])
    secret = kubeconfig.apply(lambda text: text and pulumi.Output.secret(text))
    return NativeProvider(name, {**settings, "kubeconfig": secret, **more}, owner.child())


async def _setting(provider: pulumi.ProviderResource, key: str) -> pulumi.Output[str] | None:
    """A provider's inputs are its outputs. In a preview, one that is unset passes for unknown."""
    output: pulumi.Output[str] | None = vars(provider).get(key)
    return output if output is not None and await output.future(with_unknowns=True) else None


def _require_plugin() -> None:
    """The engine never looks in the virtual environment, and would try a download instead."""
    project = Path(pulumi.get_root_directory() or ".", "Pulumi.yaml")
    if not project.is_file() or shutil.which(f"pulumi-resource-{PLUGIN}"):
        return
    settings = yaml.load(project.read_bytes(), yaml.BaseLoader)
    providers = (settings.get("plugins") or {}).get("providers") or []
    if PLUGIN not in [*(entry.get("name") for entry in providers), *settings.get("packages", ())]:
        raise pulumi.RunError(
            f"add this line to Pulumi.yaml: plugins: {{providers: [{{name: {PLUGIN}, "
            "path: .venv/bin}]}, where .venv is the environment that holds gpustack"
        )
