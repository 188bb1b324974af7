import json

import pytest
import yaml

from gpustack.sandbox import manifests
from gpustack.sandbox.errors import ManifestError
from tests.examples import ROOT
from tests.stack.variants import LAUGHS

EXAMPLE = (ROOT / "examples/manifests/cuda-simple.yaml").read_text()
POD = "{apiVersion: v1, kind: Pod, metadata: {name: a}}"


def test_lists_are_opened_and_empty_documents_skipped():
    found = manifests.parse(f"---\n---\n{POD}\n---\n{{kind: List, items: [{POD}]}}", "team")

    assert [manifest["kind"] for manifest in found] == ["Pod", "Pod"]


@pytest.mark.parametrize("name", ["2026-01-02", "12:30"])
def test_a_date_or_a_time_stays_text(name):
    (found,) = manifests.parse(POD.replace("name: a", f"name: {name}"), "team")

    assert found["metadata"]["name"] == name


@pytest.mark.parametrize(
    "saved",
    [
        EXAMPLE.encode("utf-8-sig"),
        EXAMPLE.encode("utf-16"),
        EXAMPLE.replace("\n", "\r\n"),
        EXAMPLE.replace("kind: Deployment", "<<: &head {kind: Deployment}"),
        json.dumps(yaml.safe_load(EXAMPLE), indent="\t"),
        EXAMPLE.replace("kind: ", "kind:\t"),
    ],
    ids=["a byte-order mark", "UTF-16", "CRLF", "a merge key", "JSON with tabs", "a tab"],
)
def test_another_way_to_save_it_means_the_same(saved):
    assert manifests.parse(saved, "team") == [yaml.safe_load(EXAMPLE)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no Kubernetes object"),
        ("a: 1\nb: ]", "f.yaml:2 is not valid YAML"),
        (b"\xff\x00\xfe", "not YAML that Kubernetes can read"),
        ("&loop [*loop]", "nested deeper than 64"),
        (f"a0: &a0 x\n{LAUGHS}", "aliases expanded"),
        ("[" * 10**5, "nest"),
        ("kind: Pod\nkind: Job", "f.yaml:2 .* 'kind' is also on line 1"),
        (f"{POD}\n---\nhello", "object 2 needs apiVersion, kind and metadata"),
        (POD.replace("name: a", ""), "needs a name"),
        (POD.replace("v1", "../v1"), "has the apiVersion '../v1'"),
        (POD.replace("name: a", "name: a, namespace: other"), "namespace 'other', not 'team'"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(ManifestError, match=message):
        manifests.parse(text, "team", "f.yaml")
