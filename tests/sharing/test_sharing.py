"""A rehearsal on a shared API server finds nothing of the one before."""

import pytest

from gpustack.kube import KubeError
from tests.examples import example
from tests.sharing.plugin import sharing

# It tests no part of the product, and every shared rehearsal leans on the same reset.
pytestmark = [pytest.mark.engine, pytest.mark.full]

STACK = example("existing-hami", {"cluster.enforcement": "deny"})
POD = {
    "metadata": {"name": "gpu", "finalizers": ["example.com/stay"]},
    "spec": {
        "containers": [{"name": "a", "image": "a", "resources": {"limits": {"nvidia.com/gpu": 1}}}]
    },
}
PODS = "/api/v1/namespaces/default/pods"
SYSTEM = "/api/v1/namespaces/kube-system"
ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/system:basic-user"
LISTS = (
    "/api/v1/namespaces",
    "/api/v1/nodes",
    "/api/v1/pods",
    "/api/v1/secrets",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
    "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations",
    "/apis/rbac.authorization.k8s.io/v1/clusterroles",
)


def contents(kube):
    names = {path: {each["metadata"]["name"] for each in kube.items(path)} for path in LISTS}
    return names | {"groups": {group["name"] for group in kube.get("/apis")["groups"]}}


def test_objects_policies_and_webhooks_go_and_built_in_objects_return(tmp_path):
    with sharing(tmp_path) as rehearsal:
        with rehearsal(STACK) as first:
            new = contents(first.kube)
            first.kube.create(PODS, POD)
            first.up()
            first.let_policies_act()
            with pytest.raises(KubeError, match="gpustack"):
                first.kube.create(PODS, POD | {"metadata": {"name": "refused"}})
            first.kube.delete(ROLE)
            first.kube.patch(SYSTEM, {"metadata": {"labels": {"edited": "yes"}}})
            for name in "abcde":
                large = {"metadata": {"name": name}, "stringData": {"text": "x" * 1_000_000}}
                first.kube.create(f"{SYSTEM}/secrets", large)
            assert all(contents(first.kube)[path] != new[path] for path in (LISTS[0], *LISTS[2:4]))

        with rehearsal(STACK) as second:
            assert second.world.api == first.world.api
            assert contents(second.kube) == new
            assert "edited" not in second.kube.get(SYSTEM)["metadata"]["labels"]
            second.kube.create(PODS, POD)

            with rehearsal(STACK) as beside:
                assert beside.world.api != second.world.api
