"""The stand-in by itself, with the real engine and Kubernetes and a program that needs no plan."""

import pytest
import yaml

from tests.examples import example

pytestmark = pytest.mark.engine

PROGRAM = """
import pulumi, pulumi_gcp as gcp

settings = pulumi.Config("gcp")
provider = gcp.Provider(
    "google",
    project="example-project",
    access_token=settings.require("accessToken"),
    gkeonprem_custom_endpoint=settings.require("gkeonpremCustomEndpoint"),
)
gcp.gkeonprem.VMwareNodePool(
    "made",
    location="us-west1",
    vmware_cluster="user-cluster1",
    config={"image_type": "ubuntu_cgv2", "replicas": 2, "labels": {"gpustack/pool": "made"}},
    opts=pulumi.ResourceOptions(provider=provider),
)
"""


def ready(rehearsal, vm):
    [condition] = rehearsal.kube.get(f"/api/v1/nodes/{vm.name}")["status"]["conditions"]
    return condition["status"] == "True"


def test_nodes_follow_pools_and_vms(rehearse, tmp_path):
    theirs = {"config": str(tmp_path / "file"), "adminKubeconfig": str(tmp_path / "admin")}
    spec = example("anthos-passthrough", {"pools.p4.create": False, "cluster.gkectl": theirs})
    rehearsal = rehearse(spec, program=PROGRAM)
    anthos, kubelet = rehearsal.platform, rehearsal.world.kubelet
    vcenter, host = anthos.vcenter, anthos.vcenter.host("esxi-01.example.com")
    stack = rehearsal.project.stack_file.read_text()
    assert not any(text in stack for text in (str(tmp_path), "~/.kube", "vcenter.example.com"))
    assert host.needs_reboot
    assert [function.enabled for function in host.gpus] == [False]
    assert [node.pool for node in rehearsal.nodes()] == [None, None, None, "p4"]

    [vm] = anthos.vms("p4")
    assert vm.host is not host
    node = rehearsal.kube.get(f"/api/v1/nodes/{vm.name}")
    assert node["spec"]["providerID"] == f"vsphere://{vm.uuid}"
    vm.on = False
    vcenter.move_vm(vm, host)
    vcenter.add_device(vm, host.gpus[0])
    assert not ready(rehearsal, vm)
    assert kubelet.machines[vm.name].cards == ()
    vm.on = True
    vcenter.changed(vm)
    assert ready(rehearsal, vm)
    assert kubelet.machines[vm.name].cards == (host.gpus[0].card,)
    assert f"a PCI device of node {vm.name}" in anthos.leftovers()

    rehearsal.up()
    rehearsal.preview("--refresh", expect_no_changes=True)
    before = set(kubelet.machines)
    anthos.upgrade()
    assert len(kubelet.machines) == len(before) == 6
    assert not before & kubelet.machines.keys()
    assert not any(machine.cards for machine in kubelet.machines.values())
    spread = [(len(r.vms), len({each.host for each in r.vms})) for r in anthos.cluster.rules]
    assert spread == [(3, 3), (1, 1), (2, 2)]
    assert anthos.repair(anthos.vms("p4")[0].name) == anthos.vms("p4")[0].name
    assert [name[:14] for name in anthos.leftovers()] == ["node pool made"]
    rehearsal.teardown()
    assert rehearsal.leftovers() == []

    document = yaml.safe_load(anthos.cluster_file.read_text())
    document["nodePools"][1]["replicas"] = 2
    anthos.cluster_file.write_text(yaml.safe_dump(document))
    files = [f"--kubeconfig={anthos.admin_kubeconfig}", f"--config={anthos.cluster_file}"]
    assert rehearsal.run(["gkectl", "update", "cluster", *files, "--yes"]) == 0
    assert len(anthos.vms("p4")) == 2
