"""The plugin's VMwareNodePool and gkectl, on a user cluster with no vCenter behind it."""

import io
import types

import pytest
import yaml

from gpustack.provider import InputError, ProviderError
from gpustack.sandbox.anthos import gkectl
from gpustack.sandbox.anthos.admin import AdminCluster
from gpustack.sandbox.anthos.api import OnPremApi
from gpustack.sandbox.anthos.cluster import UserCluster
from gpustack.sandbox.anthos.pools import NodePool
from gpustack.sandbox.server import JsonServer
from tests.sandbox.gke.support import Managed, changed

TOKEN = "gcp:gkeonprem/vMwareNodePool:VMwareNodePool"
INPUTS = {
    "name": "gpu",
    "project": "p",
    "location": "us-west1",
    "vmwareCluster": "c",
    "config": {"imageType": "ubuntu_cgv2", "labels": {"a": "b"}},
}
ENTRY = {"name": "gpu", "cpus": 4, "memoryMB": 8192, "replicas": 1}


@pytest.fixture
def site(tmp_path):
    events = []
    machines = types.SimpleNamespace(
        create=lambda name, pool, replaces: events.append(f"+{name}"),
        delete=lambda name: events.append(f"-{name}"),
    )
    cluster = UserCluster("c", "1.35", machines)
    cluster.put(NodePool("plain", replicas=3))
    events.clear()
    api = OnPremApi(cluster, "projects/p/locations/us-west1/vmwareClusters/c")
    admin = AdminCluster(cluster)
    file, kubeconfig = tmp_path / "cluster.yaml", tmp_path / "admin"
    with JsonServer(lambda r: (admin if r.path == "/admin" else api).handle(r)) as server:
        admin.write_pools(file, cluster.pools.values())
        kubeconfig.write_text(admin.kubeconfig(server.url))
        original = yaml.safe_load(file.read_text())

        def update(*flags, pools=(), given=kubeconfig, **settings):
            document = original | {"nodePools": [*original["nodePools"], *pools]} | settings
            file.write_text(yaml.safe_dump(document))
            arguments = ["update", "cluster", "--kubeconfig", str(given), "--config", str(file)]
            return gkectl.main(server.port, kubeconfig, [*arguments, *flags])

        yield types.SimpleNamespace(
            cluster=cluster,
            events=events,
            update=update,
            provider_config=api.provider_config(server.url),
        )


def test_only_an_edit_to_replicas_keeps_the_vms(site):
    pool = Managed(site, TOKEN, "gpu", INPUTS).create()
    pool.refresh()
    assert pool.verdict(INPUTS) == "same"
    assert pool.warnings == []
    pool.update(changed(INPUTS, {"config.labels.a": "c"}))
    assert site.events == ["+gpu-00004", "+gpu-00005", "-gpu-00004"]
    pool.update(changed(pool.inputs, {"config.replicas": 2, "displayName": "GPUs"}))
    pool.update(changed(pool.inputs, {"config.replicas": 0}))
    assert site.events[3:] == ["+gpu-00006", "-gpu-00005", "-gpu-00006"]
    pool.delete()
    assert list(site.cluster.pools) == ["plain"]


@pytest.mark.parametrize(
    ("change", "verdict"),
    [
        ({"name": "other"}, "replace"),
        ({"location": "us-east1"}, "replace"),
        ({"vmwareCluster": "other"}, "update"),
        ({"config.cpus": 8}, "update"),
        ({"config.imageType": "cos_cgv2"}, "update"),
        ({"config.cpus": 4}, "same"),
        ({"config.labels": None}, "same"),
    ],
)
def test_what_a_change_does(site, change, verdict):
    assert Managed(site, TOKEN, "gpu", INPUTS).create().verdict(changed(INPUTS, change)) == verdict


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"config.gpus": 1}, InputError, "unknown key"),
        ({"config.taints": [{"key": "a"}]}, InputError, "Missing required"),
        ({"config.taints": [{"key": "a", "value": "", "effect": "NoSchedule"}]}, InputError, "NO_"),
        ({"config.memoryMb": 8193}, ProviderError, "multiple of 4"),
        ({"config.imageType": "ubuntu"}, ProviderError, "image type"),
        ({"config.labels": {"node.kubernetes.io/a": "b"}}, ProviderError, "reserved"),
        ({"name": "plain"}, ProviderError, "already exists"),
        ({"vmwareCluster": "other"}, ProviderError, "enrolled"),
    ],
)
def test_the_provider_or_the_api_refuses(site, change, error, message):
    with pytest.raises(error, match=message):
        Managed(site, TOKEN, "gpu", changed(INPUTS, change)).create()
    assert site.events == []


def test_a_refresh_sees_an_edit_made_with_gkectl(site):
    pool = Managed(site, TOKEN, "gpu", INPUTS).create()
    assert site.update("--yes", pools=[ENTRY | {"cpus": 8, "labels": {"a": "b"}}]) == 0
    pool.refresh()
    assert pool.state["config"]["cpus"] == 8
    assert pool.verdict(INPUTS) == "update"


def test_gkectl_asks_first_and_deletes_what_the_file_leaves_out(site, monkeypatch):
    for answer, status in (("", 1), ("n\n", 1), ("y\n", 0)):
        assert site.update("--dry-run", pools=[ENTRY]) == 0
        assert site.events == []
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        assert site.update(pools=[ENTRY]) == status
    assert site.update("--yes") == 0
    assert site.events == ["+gpu-00004", "-gpu-00004"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"pools": [ENTRY], "autoRepair": {"enabled": False}}, "one kind of change"),
        ({"pools": [ENTRY | {"memoryMb": 1}]}, "unknown field 'memoryMb'"),
        ({"pools": [ENTRY | {"labels": {"a": True}}]}, "expected str"),
        ({"pools": [{"name": "gpu"}]}, "lacks cpus, memoryMB, replicas"),
        ({"pools": [ENTRY | {"name": "GPU"}]}, "its name must be"),
        ({"pools": [ENTRY, ENTRY]}, "two node pools"),
        ({"nodePools": [ENTRY]}, "3 nodes without taints"),
        ({"gkeOnPremVersion": "1.36.0"}, "cannot change gkeOnPremVersion"),
        ({"name": "other"}, "not found"),
    ],
)
def test_gkectl_refuses(site, capsys, edit, message):
    assert site.update("--yes", **edit) == 1
    assert message in capsys.readouterr().err
    assert site.events == []


def test_gkectl_takes_no_other_admin_kubeconfig(site, tmp_path, capsys):
    assert site.update("--yes", pools=[ENTRY], given=tmp_path / "theirs") == 1
    assert "not the sandbox's admin kubeconfig" in capsys.readouterr().err
