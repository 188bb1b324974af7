"""Tells when the API server has compiled the admission policies that it has stored."""

import secrets

from ..kube import Kube
from ..kube.kinds import KINDS
from .waiting import wait_for

_NAMESPACES = KINDS["Namespace"].collection()
# Before Kubernetes 1.30 there are no such collections.
_POLICIES = KINDS["ValidatingAdmissionPolicy"].collection()
_BINDINGS = KINDS["ValidatingAdmissionPolicyBinding"].collection()
_REFUSAL = "the probe acts"


class PolicyWatch:
    """Waits only when a policy has changed since it last looked."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._acting: set[tuple[str, int]] = set()

    def wait(self) -> None:
        stored = {
            (each["metadata"]["uid"], each["metadata"]["generation"])
            for path in (_POLICIES, _BINDINGS)
            for each in (self._kube.find(path) or {}).get("items", [])
        }
        if stored != self._acting:
            wait_until_compiled(self._kube)
            self._acting = stored


def wait_until_compiled(kube: Kube) -> None:
    """Return once every policy acts as it is stored, and no deleted one does.

    The API server compiles all changes together, so they act once a later policy does.
    """
    name = f"rehearsal-probe-{secrets.token_hex(4)}"
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "operations": ["CREATE"],
        "resources": ["namespaces"],
        "resourceNames": [name],
    }
    specs = {
        _POLICIES: {
            "matchConstraints": {"resourceRules": [rule]},
            "validations": [{"expression": "false", "message": _REFUSAL}],
        },
        _BINDINGS: {"policyName": name, "validationActions": ["Deny"]},
    }
    try:
        for path, spec in specs.items():
            kube.create(path, {"metadata": {"name": name}, "spec": spec})
        wait_for(lambda: _refuses(kube, name), "the admission policies to act")
    finally:
        for path in specs:
            kube.delete(f"{path}/{name}")


def _refuses(kube: Kube, namespace: str) -> bool:
    verdict = kube.dry_run(_NAMESPACES, {"metadata": {"name": namespace}})
    return _REFUSAL in (verdict.refusal or "")
