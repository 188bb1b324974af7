"""A fault, or the death of the process, at one call after another: the rerun converges."""

import contextlib
import functools
import re

import pytest
from pyVmomi.SoapAdapter import SoapStubAdapter

import vsphere
from gpustack.sandbox.faults import Fault
from tests.repeats import in_full
from tests.vsphere import lab

CLONE = vsphere.Clone("gpu-1", "ubuntu", "mark")
WANTED = lab.request(vms=["node-2", CLONE])
WRITES = "_Task|ShutdownGuest|UpdatePassthruConfig|SetField|AddCustomFieldDef"
KILL, OUTAGE = "kill", "outage"


class Killed(BaseException):
    pass


@contextlib.contextmanager
def struck(world, mishap, match, nth):
    """Yields the injection. A killed process gets its call through, and no other."""
    if mishap == OUTAGE:
        lose = functools.partial(world.faults.inject, Fault.LOST_REQUEST, times=None)
        injection = world.faults_after.inject(lose, match, nth=nth)
    elif mishap == KILL:
        injection = world.faults_after.inject(lambda: None, match, nth=nth)
    else:
        injection = world.faults.inject(mishap, match, nth=nth)
    invoke = SoapStubAdapter.InvokeMethod

    def unless_dead(*arguments):
        if mishap == KILL and injection.fired:
            raise Killed
        return invoke(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SoapStubAdapter, "InvokeMethod", unless_dead)
        yield injection
    world.faults.clear()
    world.faults_after.clear()


def check_honest(world, message):
    if world.host("esxi-1").in_maintenance:
        assert re.search("Host esxi-1 .* in maintenance mode", message)
    for vm in world.entities.values():
        if vm.kind == "VirtualMachine" and not vm.on and not vm.template:
            assert re.search(f"VM {vm.name} .* powered off", message)


def suffer(world, work, mishap, match, nth):
    """Tells whether the mishap struck."""
    running = lab.running(world)
    with lab.login(world) as vcenter, struck(world, mishap, match, nth) as injection:
        try:
            work(vcenter)
        except Killed:
            pass
        except vsphere.VsphereError as error:
            assert mishap in (Fault.FORBIDDEN, OUTAGE), "a passing fault must be ridden out"
            check_honest(world, str(error))
            if mishap is Fault.FORBIDDEN:
                lab.assert_running(world, running)
    return bool(injection.fired)


def up(vcenter):
    lab.attach(vcenter, WANTED)


def down(vcenter):
    vsphere.apply(vcenter, vsphere.plan_delete(vcenter, CLONE.mark).steps)
    lab.detach(vcenter)


def life(mishap, match, nth, *, rerun=True):
    """Both directions suffer the mishap. Tells whether it struck."""
    with lab.estate() as world, lab.login(world) as vcenter:
        before, host = lab.settings(world), world.host("esxi-1")
        world.task_calls = 0 if rerun else 2
        world.shutdown_calls = 1 if rerun else 30
        fired = suffer(world, up, mishap, match, nth)
        if rerun:
            up(vcenter)
            held = [f.address for name in ("node-2", "gpu-1") for f in world.vm(name).held]
            assert sorted(held) == [card.address for card in host.gpus]
            assert all(vm.on for vm in host.vms)
            assert (host.reboots, host.in_maintenance) == (1, False)
            fired |= suffer(world, down, mishap, match, nth)
        down(vcenter)
        assert lab.settings(world) == before
        assert not host.in_maintenance
        assert host.reboots <= 1
        return fired


WORST = [
    (KILL, "EnterMaintenanceMode", 1),
    (KILL, "ReconfigureComputeResource", 1),
    (KILL, "CloneVM|Destroy_Task", 1),
    (OUTAGE, "RebootHost|Relocate", 1),
    (Fault.LOST_REPLY, "RebootHost", 1),
    (Fault.FORBIDDEN, "Destroy_Task", 1),
    (Fault.EXPIRED_TOKEN, "ReconfigVM", 3),
]
REPEATS = [
    (KILL, "ShutdownGuest", 1),
    (KILL, "RebootHost", 1),
    (KILL, "Relocate", 1),
    (Fault.LOST_REPLY, "CloneVM", 1),
    (Fault.FORBIDDEN, "RebootHost|Relocate", 1),
]


@pytest.mark.slow
@pytest.mark.parametrize(("mishap", "match", "nth"), in_full(WORST + REPEATS, but=WORST))
def test_the_worst_moments(mishap, match, nth):
    assert life(mishap, match, nth)


def test_a_change_of_mind_while_the_guest_is_going_down(world, vcenter):
    lab.attach(vcenter)
    world.shutdown_calls = 30
    assert suffer(world, lab.detach, KILL, "ShutdownGuest", 1)
    lab.attach(vcenter)
    for _ in range(30):
        world.advance()
    assert len(world.vm("node-2").cards) == 1


@pytest.mark.full
@pytest.mark.parametrize("match", [WRITES, ""], ids=["writes", "calls"])
@pytest.mark.parametrize(
    "mishap", [KILL, OUTAGE, Fault.LOST_REPLY, Fault.FORBIDDEN, Fault.EXPIRED_TOKEN], ids=str
)
def test_each_call_in_turn(mishap, match):
    nth = 1
    while life(mishap, match, nth):
        nth += 1
    assert nth > 20


@pytest.mark.full
def test_removal_after_a_kill_at_each_write():
    nth = 1
    while life(KILL, WRITES, nth, rerun=False):
        nth += 1
    assert nth > 20
