"""Against VMware's own simulator, which has no GPUs and cannot enable passthrough or reboot."""

import dataclasses
import hashlib
import select
import ssl
import subprocess

import pytest

import vsphere
from tests.sandbox.programs.for_tests import vcsim
from tests.vsphere import lab
from vsphere import Action, Step

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module")
def simulator():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([vcsim()], **pipes) as process:
        try:
            assert select.select([process.stdout], [], [], 120)[0]
            server = process.stdout.readline().strip()
            host, port = server.split(":")
            certificate = ssl.get_server_certificate((host, int(port)), timeout=60)
            pin = hashlib.sha256(ssl.PEM_cert_to_DER_cert(certificate)).hexdigest()
            with vsphere.connect(server, "user", "pass", thumbprint=pin, timeouts=lab.QUICK) as vc:
                yield vc
        finally:
            process.stdin.close()
            process.wait(60)


def test_the_inventory_is_read_and_a_host_without_cards_refused(simulator):
    inventory = vsphere.read_inventory(simulator)
    vm = inventory.vm("/DC0/vm/DC0_H0_VM0")
    assert inventory.vm(vm.uuid) == vm
    assert inventory.clusters[inventory.hosts[vm.host].cluster].lone
    with pytest.raises(vsphere.RefusedError, match="DC0_H0 has no T4"):
        vsphere.plan_attach(simulator, lab.request(vms=[vm.name], hosts=["DC0_H0"]))


def test_a_clone_is_made_moved_pinned_started_and_deleted(simulator):
    inventory = vsphere.read_inventory(simulator)
    first, second = inventory.host("DC0_C0_H0"), inventory.host("DC0_C0_H1")
    clone = vsphere.Clone("gpu-1", "DC0_C0_RP0_VM0", "mark", cpus=2, user_data="#cloud-config")
    make = Step(Action.CLONE, "Clone.", owner="lab", host=first.id, vm=clone)
    rest = [
        dataclasses.replace(make, action=action, host=second.id)
        for action in (Action.MOVE, Action.SET_OVERRIDES, Action.FINISH)
    ]
    for _ in range(2):
        vsphere.apply(simulator, [make, *rest])
    inventory = vsphere.read_inventory(simulator)
    [vm] = inventory.marked("mark")
    assert (vm.host, vm.cpus, vm.running, vm.attachment.busy) == (second.id, 2, True, False)
    assert inventory.clusters[second.cluster].pins(vm.id)

    vsphere.apply(simulator, vsphere.plan_delete(simulator, "mark").steps)
    assert vsphere.read_inventory(simulator).marked("mark") == ()
