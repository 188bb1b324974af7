import pytest
from pyVmomi import vim


def enable(api, host, *functions):
    configs = [vim.host.PciPassthruConfig(id=f.address, passthruEnabled=True) for f in functions]
    api(host).configManager.pciPassthruSystem.UpdatePassthruConfig(configs)


def test_ids_are_signed(api, host):
    assert 0x8086 - 0x10000 in [device.vendorId for device in api(host).hardware.pciDevice]


def test_a_card_is_active_only_with_its_sibling(vcenter, api, host):
    card = vcenter.add_card(host, "T4", audio=True)
    enable(api, host, card)
    assert (card.enabled, card.active) == (True, False)
    enable(api, host, host.functions[-1])
    assert card.active


def test_a_reboot_needs_maintenance_and_outlasts_its_task(vcenter, api, cluster, host):
    old = vcenter.add_host("old", cluster, cards=["P4"], needs_reboot=True)
    vm = vcenter.add_vm("vm", old)
    enable(api, old, *old.gpus)
    with pytest.raises(vim.fault.InvalidState):
        api.wait(api(old).RebootHost_Task(False))
    api.wait(api(old).EnterMaintenanceMode_Task(60, False))
    assert vm.host is host
    booted = api(old).runtime.bootTime
    api.wait(api(old).RebootHost_Task(False))
    assert not old.gpus[0].active
    seen = [api(old).runtime for _ in range(3)]
    assert [(each.connectionState, each.bootTime > booted) for each in seen] == [
        ("connected", False),
        ("notResponding", False),
        ("connected", True),
    ]
    api.wait(api(old).ExitMaintenanceMode_Task(60))
    assert (old.gpus[0].active, old.reboots, old.in_maintenance) == (True, 1, False)


def test_a_vm_with_a_card_blocks_maintenance(vcenter, api, cluster, host):
    vcenter.add_host("spare", cluster)
    vm = vcenter.add_vm("vm", host)
    vcenter.add_device(vm, host.gpus[0])
    with pytest.raises(vim.fault.Timedout):
        api.wait(api(host).EnterMaintenanceMode_Task(60, False))
    waiting = api(host).EnterMaintenanceMode_Task(0, False)
    with pytest.raises(vim.fault.TaskInProgress):
        api.wait(api(host).EnterMaintenanceMode_Task(0, False))
    api(vm).ShutdownGuest()
    api.wait(waiting)
    assert host.in_maintenance
    assert vm.host is host
