import importlib.metadata

import pytest

from gpustack.scaffold.origin import installed_origin, origin_of
from tests.examples import ROOT

GIT = {"vcs_info": {"vcs": "git", "commit_id": "c0ffee", "requested_revision": "main"}}
ARCHIVE = {"archive_info": {"hashes": {"sha256": "ab"}}}


@pytest.mark.parametrize(
    ("url", "more", "written", "caveat"),
    [
        ("https://h.test/g.git", GIT, "git+https://h.test/g.git@c0ffee", None),
        ("https://me:p@ss@h.test:8/g", GIT, "git+https://h.test:8/g@c0ffee", "credentials"),
        ("https://token@h.test/g", GIT, "git+https://h.test/g@c0ffee", "credentials"),
        ("ssh://git@h.test/g", GIT, "git+ssh://git@h.test/g@c0ffee", None),
        ("ssh://git:pass@h.test/g", GIT, "git+ssh://git@h.test/g@c0ffee", "credentials"),
        ("https://h.test/g.whl?sig=1", ARCHIVE, "https://h.test/g.whl#sha256=ab", "credentials"),
        ("file:///a%20b/c d", {"dir_info": {}}, "file:///a%20b/c%20d", "this machine"),
        (
            "file:///g",
            {**GIT, "subdirectory": "a/b"},
            "git+file://localhost/g@c0ffee#subdirectory=a/b",
            "this machine",
        ),
    ],
)
def test_the_requirement_names_the_source_and_no_secret(url, more, written, caveat):
    origin = origin_of({"url": url, **more})
    assert origin.requirement == f"gpustack-pulumi @ {written}"
    assert caveat in origin.caveat if caveat else origin.caveat is None


def test_an_unrecorded_source_is_never_looked_for_in_an_index(tmp_path, monkeypatch):
    (tmp_path / "METADATA").write_text("Name: gpustack-pulumi\nVersion: 1.2\n")
    found = importlib.metadata.Distribution.at(tmp_path)
    monkeypatch.setattr(importlib.metadata, "distribution", lambda name: found)
    origin = installed_origin()
    assert origin.requirement.splitlines() == ["--no-index", "gpustack-pulumi==1.2"]
    assert "Replace" in origin.caveat


def test_a_checkout_that_is_not_installed_names_itself(monkeypatch):
    def absent(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "distribution", absent)
    assert installed_origin().requirement == f"gpustack-pulumi @ {ROOT.resolve().as_uri()}"
