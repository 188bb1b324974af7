import dataclasses

import pytest

from gpustack.sandbox.machines import GOOGLE_DRIVER_FOLDER, Card, Machine
from gpustack.sandbox.pod_specs import PodError
from gpustack.sandbox.vcuda.device_plugin import objection, pages
from gpustack.sandbox.vcuda.fit import Amount
from gpustack.sandbox.vcuda.manager import start
from tests.sandbox.vcuda.vcuda_by_hand import MACHINE, MOUNTS, SOCKET, manager, pod


def without(path):
    return manager(mounts={inside: host for inside, host in MOUNTS.items() if inside != path})


def test_it_shares_cards_unless_told_not_to():
    assert start(manager(), MACHINE, [])
    assert not start(manager(flags=f"{SOCKET} --share-mode=false"), MACHINE, [])


@pytest.mark.parametrize(
    ("deployed", "why"),
    [
        (manager(privileged=False), "not privileged"),
        (manager(hostPID=False), "hostPID"),
        (manager(level=""), "LOG_LEVEL"),
        (manager(flags=""), "dockershim.sock, not containerd's"),
        (manager(flags=f"{SOCKET} --incluster-mode=true"), "no flag --incluster-mode"),
        (manager(flags=f"{SOCKET} --hostname-override=other"), "node's name"),
        (manager(mounts=MOUNTS | {"/etc/gpu-manager/vm": "/opt/vm"}), "at the same path"),
        (manager(mounts=MOUNTS | {"/usr/local/nvidia": "/usr"}), "removes /usr/local/nvidia"),
        (without("/var/lib/kubelet/device-plugins"), "device-plugins"),
        (without("/etc/gpu-manager/vdriver"), "vdriver"),
        (without("/var/run"), "containerd's socket"),
        (without("/sys/fs/cgroup"), "cgroup"),
        (without("/usr/local/host"), "looks for the driver"),
    ],
)
def test_a_pod_that_would_not_work(deployed, why):
    with pytest.raises(PodError, match=why):
        start(deployed, MACHINE, [])


@pytest.mark.parametrize(
    ("change", "why"),
    [({"containerd": 2}, "containerd 2"), ({"cgroup": 2}, "v2"), ({"driver": None}, "no driver")],
)
def test_a_machine_that_cannot_run_it(change, why):
    with pytest.raises(PodError, match=why):
        start(manager(), dataclasses.replace(MACHINE, **change), [])


def test_an_init_container_brings_the_driver_on_gke():
    labels = {"cloud.google.com/gke-nodepool": "t4"}
    machine = dataclasses.replace(MACHINE, driver=None, os="cos", labels=labels)
    installer = {"image": "cos-nvidia-installer:fixed", "securityContext": {"privileged": True}}
    mounts = MOUNTS | {"/usr/local/host": GOOGLE_DRIVER_FOLDER}
    deployed = manager(mounts=mounts, initContainers=[installer])
    assert start(deployed, machine, [deployed])
    with pytest.raises(PodError, match="no driver"):
        start(bare := manager(mounts=mounts), machine, [bare])


def test_a_t4_has_58_pages():
    assert pages(Machine("one", cards=(Card("T4"),))) == 58


@pytest.mark.parametrize(
    ("amount", "why"),
    [((150, 1), "multiple of 100"), ((20, 0), "without memory"), ((20, 59), "larger than 58")],
)
def test_requests_that_no_card_can_serve(amount, why):
    assert why in objection(pod(amount), Amount(100, 58), shares=True)
