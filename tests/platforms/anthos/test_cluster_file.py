import pytest
import yaml

from gpustack.platforms.anthos.cluster_file import ClusterFile
from gpustack.provider import ProviderError

FLUSH = """\
# Ours.
apiVersion: v1
kind: UserCluster
name: "ml"  # quoted
network:
  hostConfig:
    dnsServers:
    - 10.0.0.2
nodePools:
# The first pool.
- name: plain
  cpus: 4  # enough
  # bootDiskSizeGB: 40
# About repair.
autoRepair:
  enabled: true
"""
INDENTED = """\
kind: UserCluster
name: ml
nodePools:
  # The first pool.
  - name: plain
    labels: {a: b}

# The end.
"""
POOL = {"name": "p4", "labels": {"on": "no", "n": "1", "x": "a: #b", "t": "1_000"}, "replicas": 1}


def save(path, name, entry):
    ClusterFile(path, "ml").save_pool(name, entry)
    return {pool["name"]: pool for pool in yaml.safe_load(path.read_text())["nodePools"]}


@pytest.mark.parametrize("text", [FLUSH, INDENTED, FLUSH.replace("\n", "\r\n")])
def test_a_pool_comes_and_goes_without_a_trace(tmp_path, text):
    path = tmp_path / "user.yaml"
    path.write_bytes(text.encode())
    path.chmod(0o640)
    assert save(path, "p4", POOL)["p4"] == POOL
    assert set(text.splitlines()) <= set(path.read_text().splitlines())
    assert save(path, "p4", POOL | {"replicas": 2})["p4"]["replicas"] == 2
    assert list(save(path, "p4", None)) == ["plain"]
    assert path.read_bytes() == text.encode()
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("entry", [None, POOL])
@pytest.mark.parametrize("before", ["- name: plain", "# About repair."])
def test_comments_below_a_pool_outlive_it(tmp_path, entry, before):
    path = tmp_path / "user.yaml"
    path.write_text(FLUSH.replace(before, f"- name: p4\n  labels:\n    a: b\n# Kept.\n{before}"))
    assert save(path, "p4", entry).get("p4") == entry
    assert {"# Kept.", *FLUSH.splitlines()} <= set(path.read_text().splitlines())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("password: [hunter2", "not one YAML document"),
        (FLUSH.replace("UserCluster", "AdminCluster"), "not a user cluster's file"),
        (FLUSH.replace('"ml"', "other"), "describes the cluster"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, text, message):
    (tmp_path / "user.yaml").write_text(text)
    with pytest.raises(ProviderError, match=message) as caught:
        ClusterFile(tmp_path / "user.yaml", "ml")
    assert "hunter2" not in str(caught.value)
