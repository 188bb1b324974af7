"""The explicit Google provider of a cluster."""

import importlib.metadata

import pulumi

from ..component import Component, stack_config


def google_provider(owner: Component, name: str, project: str) -> pulumi.ProviderResource:
    """The caller's provider if there is one; otherwise one made from the stack's `gcp:` keys."""
    if given := owner.get_provider("gcp:container/cluster:Cluster"):
        return given
    # As text, which is how the engine hands these keys to a default provider.
    settings: dict[str, pulumi.Input[str]] = {}
    for key, value in stack_config().items():
        namespace, _, setting = key.partition(":")
        if namespace == "gcp":
            secret = setting in _CREDENTIALS or pulumi.runtime.is_config_secret(key)
            settings[setting] = pulumi.Output.secret(value) if secret else value
    options = owner.child(version=importlib.metadata.version("pulumi-gcp"))
    return pulumi.ProviderResource("gcp", name, {"project": project, **settings}, options)


_CREDENTIALS = ("accessToken", "credentials")
