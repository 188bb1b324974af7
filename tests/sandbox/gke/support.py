"""A GKE with no Kubernetes behind it, and the plugin's resources as the engine would drive them."""

import contextlib
import copy

from gpustack.provider import Context
from gpustack.sandbox.gcp_plugin import RESOURCES
from gpustack.sandbox.gcp_plugin.fields import get, put
from gpustack.sandbox.gke.api import Api
from gpustack.sandbox.gke.defaults import ControlPlane

CLUSTER = "gcp:container/cluster:Cluster"
POOL = "gcp:container/nodePool:NodePool"


@contextlib.contextmanager
def running_api():
    api = Api(ControlPlane("127.0.0.1:1", "Y2E=", "1.34"))
    with api.server:
        yield api


def changed(document, changes):
    """A copy with the values at dotted paths replaced. None removes one."""
    document = copy.deepcopy(document)
    for path, value in changes.items():
        put(document, path, value)
    return document


class Managed:
    """One resource of the plugin."""

    def __init__(self, api, token, name, inputs, ignore_changes=()):
        self.warnings = []
        self.context = Context(
            f"urn:pulumi:stack::project::{token}::{name}",
            api.provider_config,
            log=lambda level, message: self.warnings.append(message),
        )
        self.type, self.ignored = RESOURCES[token], ignore_changes
        self.inputs = self.type.check(self.context, {}, inputs)

    def create(self):
        self.id, self.state = self.type.create(self.context, self.inputs)
        return self

    def _checked(self, inputs):
        kept = {path: get(self.inputs, path) for path in self.ignored}
        return self.type.check(self.context, self.inputs, changed(inputs, kept))

    def diff(self, inputs):
        return self.type.diff(self.context, self.id, self.state, self.inputs, self._checked(inputs))

    def verdict(self, inputs):
        diff = self.diff(inputs)
        return "replace" if diff.replaces else "update" if diff.changes else "same"

    def update(self, inputs):
        inputs = self._checked(inputs)
        self.state = self.type.update(self.context, self.id, self.state, self.inputs, inputs)
        self.inputs = inputs

    def refresh(self):
        self.state, self.inputs = self.type.read(self.context, self.id, self.state, self.inputs)

    def delete(self):
        self.type.delete(self.context, self.id, self.state, self.inputs)
