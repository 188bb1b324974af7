import pytest

from gpustack.sandbox import manifests
from gpustack.sandbox.errors import ManifestError

POD = "{apiVersion: v1, kind: Pod, metadata: {name: a}}"


def test_lists_are_opened_and_empty_documents_skipped():
    found = manifests.parse(f"---\n---\n{POD}\n---\n{{kind: List, items: [{POD}]}}", "team")

    assert [manifest["kind"] for manifest in found] == ["Pod", "Pod"]


def test_a_date_stays_text():
    (found,) = manifests.parse(POD.replace("name: a", "name: 2026-01-02"), "team")

    assert found["metadata"]["name"] == "2026-01-02"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no Kubernetes object"),
        ("a: 1\nb: [", "f.yaml:2 is not valid YAML"),
        (b"\xff\x00\xfe", "not YAML that Kubernetes can read"),
        ("&loop [*loop]", "not YAML that Kubernetes can read"),
        (f"{POD}\n---\nhello", "object 2 needs apiVersion, kind and metadata"),
        (POD.replace("name: a", ""), "needs a name"),
        (POD.replace("v1", "../v1"), "has the apiVersion '../v1'"),
        (POD.replace("name: a", "name: a, namespace: other"), "namespace 'other', not 'team'"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(ManifestError, match=message):
        manifests.parse(text, "team", "f.yaml")
