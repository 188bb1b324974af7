"""No VM that was running is left off after a failure."""

import dataclasses
import itertools

import pytest

import vsphere
from gpustack.sandbox.faults import Fault
from gpustack.sandbox.vcenter.wire import ApiFault
from tests.repeats import in_full
from tests.vsphere import lab
from tests.vsphere.lab import attach, detach, request

pytestmark = pytest.mark.slow

CLONE = vsphere.Clone("gpu-1", "ubuntu", "mark", cpus=4)


def refuse_to_start(world, vm, when):
    def refuse():
        if when():
            raise ApiFault("GenericVmConfigFault", "Module 'DevicePowerOn' power on failed.")

    world.faults.inject(refuse, f"PowerOnVM_Task {vm.name}", times=None)


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_vm_that_cannot_start_with_its_card_starts_without(world, vcenter, dynamic):
    before, vm = lab.settings(world), world.vm("node-2")
    refuse_to_start(world, vm, lambda: vm.devices)
    for _ in range(2):
        with pytest.raises(vsphere.StepError, match=r"(?s)DevicePowerOn.*node-2 runs .* without"):
            attach(vcenter, request(dynamic=dynamic))
        assert (vm.on, vm.devices, vm.reservation_mib) == (True, [], 1024)
    world.faults.clear()
    attach(vcenter, request(dynamic=dynamic))
    assert len(vm.cards) == 1
    detach(vcenter)
    assert lab.settings(world) == before


def test_a_vm_that_its_new_host_cannot_run_goes_back(world, vcenter):
    vm = world.vm("node-2")
    world.host("esxi-1").cpus, vm.cpus = 8, 16
    with pytest.raises(vsphere.StepError, match="on host esxi-2"):
        attach(vcenter)
    assert (vm.on, vm.host.name) == (True, "esxi-2")


def test_a_vm_that_its_old_host_cannot_run_stays_where_it_ran(world, vcenter):
    attach(vcenter)
    world.host("esxi-2").cpus = 2
    with pytest.raises(vsphere.StepError):
        detach(vcenter)
    assert (world.vm("node-2").on, world.vm("node-2").host.name) == (True, "esxi-1")


def test_a_clone_that_cannot_start_at_its_new_size_keeps_the_old_and_its_card(world, vcenter):
    attach(vcenter, request(vms=[CLONE]))
    with pytest.raises(vsphere.StepError, match="earlier size"):
        attach(vcenter, request(vms=[dataclasses.replace(CLONE, cpus=512, memory_mib=16384)]))
    vm = world.vm("gpu-1")
    assert (vm.cpus, vm.memory_mib, len(vm.cards)) == (4, 8192, 1)
    boots = vm.boots
    attach(vcenter, request(vms=[CLONE]))
    assert vm.boots == boots


def test_more_memory_than_the_host_has_is_refused_before_the_clone_stops(world, vcenter):
    attach(vcenter, request(vms=[CLONE]))
    with pytest.raises(vsphere.RefusedError, match="not the 2097152 MiB needed"):
        attach(vcenter, request(vms=[dataclasses.replace(CLONE, memory_mib=2**21)]))


def test_a_running_clone_that_has_given_up_its_card_for_a_move_is_started(world, vcenter):
    attach(vcenter, request(vms=[CLONE]))
    world.add_card(world.host("esxi-3"), "T4")
    world.faults.inject(Fault.FORBIDDEN, "Relocate", times=None)
    with pytest.raises(vsphere.StepError):
        attach(vcenter, request(vms=[CLONE], hosts=["esxi-3"]))
    assert world.vm("gpu-1").on


def test_a_new_clone_has_its_first_boot_only_with_its_card(world, vcenter):
    world.faults.inject(Fault.FORBIDDEN, "PowerOnVM_Task gpu-1", times=2)
    with pytest.raises(vsphere.StepError, match="gpu-1 is still powered off"):
        attach(vcenter, request(vms=[CLONE]))
    assert (world.vm("gpu-1").boots, len(world.vm("gpu-1").devices)) == (0, 1)


FIRST, REBOOT, SECOND = CALLS = ("ShutdownGuest node-1", "RebootHost", "ShutdownGuest node-2")


@pytest.mark.parametrize(
    ("mishap", "after"),
    in_full(
        itertools.product(("refusal", "outage", "interrupt"), CALLS),
        but=[("refusal", FIRST), ("refusal", SECOND), ("outage", SECOND), ("interrupt", REBOOT)],
    ),
)
def test_what_is_under_way_is_seen_through(world, after, mishap):
    running = lab.running(world)
    world.shutdown_calls = world.reboot_calls = 30

    def interrupt(*_):
        patch.undo()
        raise KeyboardInterrupt

    def strike():
        if mishap == "interrupt":
            patch.setattr(vsphere.collector, "read", interrupt)
        elif mishap == "outage":
            world.faults.inject(Fault.UNAVAILABLE, times=80)
        else:
            world.faults.inject(Fault.FORBIDDEN)

    world.faults_after.inject(strike, after)
    with (
        pytest.MonkeyPatch.context() as patch,
        lab.login(world, timeouts=lab.PATIENT) as vcenter,
        pytest.raises((vsphere.StepError, KeyboardInterrupt)),
    ):
        attach(vcenter)
    lab.assert_running(world, running)
    assert not world.host("esxi-1").in_maintenance


def test_a_failed_rerun_starts_what_a_crash_left_off():
    with lab.estate(needs_reboot=False) as world, lab.login(world) as vcenter:
        wanted = request(vms=["node-1", "node-2"])
        plan = vsphere.plan_attach(vcenter, wanted)
        vsphere.apply(vcenter, [*plan.hosts, *plan.vms["node-2"][:-2]])
        assert not world.vm("node-2").on
        world.faults.inject(Fault.FORBIDDEN, "ShutdownGuest node-1")
        with pytest.raises(vsphere.StepError):
            attach(vcenter, wanted)
        assert world.vm("node-2").on


@pytest.mark.full
def test_a_resize_with_a_fault_at_each_call(world, vcenter):
    attach(vcenter, request(vms=[CLONE]))
    running, world.shutdown_calls = lab.running(world), 5
    for nth in range(1, 1000):
        steps = vsphere.plan_attach(
            vcenter, request(vms=[dataclasses.replace(CLONE, cpus=8)])
        ).steps
        fault = world.faults.inject(Fault.FORBIDDEN, nth=nth)
        try:
            vsphere.apply(vcenter, steps)
        except vsphere.StepError:
            lab.assert_running(world, running)
        world.faults.clear()
        if not fault.fired:
            break
        attach(vcenter, request(vms=[CLONE]))
    assert nth > 20
