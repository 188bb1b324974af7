import pytest
from pyVmomi import vim

from gpustack.sandbox.vcenter import HostRule

Pci = vim.vm.device.VirtualPCIPassthrough
Change = vim.vm.device.VirtualDeviceSpec


@pytest.fixture
def vm(vcenter, host):
    return vcenter.add_vm("vm", host, on=False)


@pytest.fixture
def attach(api, host):
    def run(vm, card=0, *, digits="x", lock=True, mmio=None, **fields):
        targets = api(vm).environmentBrowser.QueryConfigTarget(api(host)).pciPassthrough
        found = targets[card].pciDevice
        backing = Pci.DeviceBackingInfo(
            id=found.id,
            systemId=targets[card].systemId,
            vendorId=found.vendorId,
            deviceId=format(found.deviceId, digits),
        )
        settings = {"use64bitMMIO": "TRUE", "64bitMMIOSizeGB": mmio} if mmio else {}
        spec = vim.vm.ConfigSpec(
            deviceChange=[Change(operation="add", device=Pci(key=-1, backing=backing))],
            memoryReservationLockedToMax=lock,
            extraConfig=[
                vim.OptionValue(key=f"pciPassthru.{k}", value=v) for k, v in settings.items()
            ],
            **fields,
        )
        api.wait(api(vm).ReconfigVM_Task(spec))

    return run


def why_it_stays_off(api, vm):
    with pytest.raises(vim.fault.GenericVmConfigFault) as refusal:
        api.wait(api(vm).PowerOnVM_Task())
    assert not vm.on
    return refusal.value.faultMessage[0].message


def test_a_guest_sees_its_card_and_the_hook_hears_of_it(vcenter, api, vm, attach):
    seen = []
    vcenter.on_vm_change.append(lambda vm: seen.append([card.model for card in vm.cards]))
    attach(vm, 1, mmio="256")
    api.wait(api(vm).PowerOnVM_Task())
    assert seen == [[], ["NVIDIA A100-SXM4-80GB"]]


@pytest.mark.parametrize(
    ("mistake", "reason"),
    [
        ({"digits": "d"}, "do not match"),
        ({"lock": False}, "memory reservation"),
        ({"card": 1}, "MMIO"),
        ({"card": 1, "mmio": "128"}, "MMIO"),
        ({"card": 1, "mmio": "256", "firmware": "bios"}, "MMIO"),
    ],
)
def test_mistakes_show_only_at_power_on(api, vm, attach, mistake, reason):
    attach(vm, **mistake)
    assert reason in why_it_stays_off(api, vm)


def test_a_card_must_be_free_and_active(vcenter, api, host, vm, attach):
    attach(vm)
    vcenter.add_device(vcenter.add_vm("other", host), host.gpus[0], dynamic=True)
    assert "already in use" in why_it_stays_off(api, vm)
    host.gpus[0].active = False
    assert "not a passthrough device" in why_it_stays_off(api, vm)


def test_a_refused_edit_changes_nothing(vcenter, vm, attach):
    vm.on = True
    before = vcenter.snapshot()
    with pytest.raises(vim.fault.InvalidPowerState):
        attach(vm, mmio="64")
    with pytest.raises(vim.fault.ConcurrentAccess):
        attach(vm, changeVersion="0")
    assert vcenter.snapshot() == before


def test_a_clone_needs_new_hardware_for_a_dynamic_card(vcenter, api, cluster, host):
    template = vcenter.add_template("/example-dc/vm/templates/ubuntu", host, hardware=15)
    source = api.content.searchIndex.FindByInventoryPath(template.path)
    location = vim.vm.RelocateSpec(host=api(host), pool=api(cluster).resourcePool)
    spec = vim.vm.CloneSpec(location=location, config=vim.vm.ConfigSpec(memoryMB=4096))
    made = api.wait(source.CloneVM_Task(source.parent, "new", spec))
    with pytest.raises(vim.fault.DuplicateName):
        api.wait(source.CloneVM_Task(source.parent, "new", spec))

    backing = Pci.DynamicBackingInfo(
        allowedDevice=[Pci.AllowedDevice(vendorId=4318, deviceId=7864)]
    )
    add = vim.vm.ConfigSpec(
        deviceChange=[Change(operation="add", device=Pci(key=-1, backing=backing))],
        memoryReservationLockedToMax=True,
    )
    with pytest.raises(vim.fault.DeviceUnsupportedForVmVersion):
        api.wait(made.ReconfigVM_Task(add))
    api.wait(made.UpgradeVM_Task("vmx-17"))
    api.wait(made.ReconfigVM_Task(add))
    api.wait(made.PowerOnVM_Task())
    assert made.config.hardware.device[-1].backing.assignedId == host.gpus[0].address
    assert made.config.memoryAllocation.reservation == 4096

    spare = api(vcenter.add_host("esxi-02", cluster))
    with pytest.raises(vim.fault.DisallowedMigrationDeviceAttached):
        api.wait(made.RelocateVM_Task(vim.vm.RelocateSpec(host=spare)))
    with pytest.raises(vim.fault.InvalidPowerState):
        api.wait(made.Destroy_Task())
    made.ShutdownGuest()
    assert [made.runtime.powerState for _ in range(2)] == ["poweredOn", "poweredOff"]
    api.wait(made.Destroy_Task())
    assert host.vms == [template]


def test_a_rule_holds_until_the_vm_leaves_it(vcenter, api, cluster, host, vm):
    others = [vcenter.add_vm("a", host), vcenter.add_vm("b", host, on=False)]
    vcenter.add_rule(cluster, "spread", [vm, *others])
    with pytest.raises(vim.fault.RuleViolation):
        api.wait(api(vm).PowerOnVM_Task())
    [rule] = api(cluster).configurationEx.rule
    rule.vm = [api(other) for other in others]
    spec = vim.cluster.ConfigSpecEx(rulesSpec=[vim.cluster.RuleSpec(operation="edit", info=rule)])
    api.wait(api(cluster).ReconfigureComputeResource_Task(spec, True))
    api.wait(api(vm).PowerOnVM_Task())
    assert vm.on


def test_overrides_come_and_go_and_modify_false_resets(vcenter, api, cluster, vm):
    def change(modify=True, **fields):
        specs = [vim.cluster.DrsVmConfigSpec(**fields)] if fields else []
        spec = vim.cluster.ConfigSpecEx(drsVmConfigSpec=specs)
        api.wait(api(cluster).ReconfigureComputeResource_Task(spec, modify))

    before = vcenter.snapshot()
    change(operation="add", info=vim.cluster.DrsVmConfigInfo(key=api(vm), enabled=False))
    assert api(cluster).configurationEx.drsVmConfig[0].enabled is False
    assert vcenter.snapshot() != before
    change(operation="remove", removeKey=api(vm))
    assert vcenter.snapshot() == before
    vcenter.add_rule(cluster, "spread", [vm])
    change(modify=False)
    assert (cluster.rules, cluster.drs, cluster.ha) == ([], None, False)


def test_a_vm_stays_with_its_datastore_and_its_host_group(vcenter, api, cluster, host, vm):
    apart = vcenter.add_host("apart", cluster, datastores=[vcenter.datastore("local")])
    with pytest.raises(vim.fault.InvalidDatastore):
        api.wait(api(vm).RelocateVM_Task(vim.vm.RelocateSpec(host=api(apart))))
    cluster.host_rules.append(HostRule("licensed", [vm], [apart]))
    assert len(api(cluster).configurationEx.group) == 2
    with pytest.raises(vim.fault.RuleViolation):
        api.wait(api(vm).PowerOnVM_Task())
