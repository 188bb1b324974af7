"""Tells when the API server has compiled the admission policies that it has stored."""

import secrets

from ..kube import Kube, KubeError
from .waiting import wait_for

_GROUP = "/apis/admissionregistration.k8s.io/v1"
_COLLECTIONS = (
    f"{_GROUP}/validatingadmissionpolicies",
    f"{_GROUP}/validatingadmissionpolicybindings",
)


class PolicyWatch:
    """The API server compiles all changes together, so they act once a later policy does."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._acting: set[tuple[str, int]] = set()

    def wait(self) -> None:
        """Return once every policy acts as it is stored, and no deleted one does."""
        stored = {
            (each["metadata"]["uid"], each["metadata"]["generation"])
            for path in _COLLECTIONS
            # Before Kubernetes 1.30 there is no such collection.
            for each in (self._kube.find(path) or {}).get("items", [])
        }
        if stored != self._acting:
            self._wait_for_a_new_one(f"rehearsal-probe-{secrets.token_hex(4)}")
            self._acting = stored

    def _wait_for_a_new_one(self, name: str) -> None:
        rule = {
            "apiGroups": [""],
            "apiVersions": ["v1"],
            "operations": ["CREATE"],
            "resources": ["namespaces"],
            "resourceNames": [name],
        }
        refusal = {"expression": "false", "message": "the probe acts"}
        policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [refusal]}
        binding = {"policyName": name, "validationActions": ["Deny"]}

        def acts() -> bool:
            try:
                self._kube.create("/api/v1/namespaces", {"metadata": {"name": name}}, dryRun="All")
            except KubeError as error:
                return refusal["message"] in error.reason
            return False

        try:
            for path, spec in zip(_COLLECTIONS, (policy, binding), strict=True):
                self._kube.create(path, {"metadata": {"name": name}, "spec": spec})
            wait_for(acts, "the admission policies to act")
        finally:
            for path in _COLLECTIONS:
                self._kube.delete(f"{path}/{name}")
