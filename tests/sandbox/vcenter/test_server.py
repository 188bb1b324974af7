import http.client

import pytest
from pyVmomi import vim, vmodl

from gpustack.sandbox.faults import Fault

Collector = vmodl.query.PropertyCollector


def query(api, *paths):
    view = api.content.viewManager.CreateContainerView(
        api.content.rootFolder, [vim.VirtualMachine], True
    )
    step = Collector.TraversalSpec(type=vim.view.ContainerView, path="view")
    return Collector.FilterSpec(
        objectSet=[Collector.ObjectSpec(obj=view, skip=True, selectSet=[step])],
        propSet=[Collector.PropertySpec(type=vim.VirtualMachine, pathSet=list(paths))],
    )


def retrieve(api, spec):
    return api.content.propertyCollector.RetrievePropertiesEx([spec], Collector.RetrieveOptions())


def test_properties_come_by_the_page(vcenter, api, host):
    names = [vcenter.add_vm(f"vm-{index}", host).name for index in range(150)]
    first = retrieve(api, query(api, "name", "runtime.host"))
    last = api.content.propertyCollector.ContinueRetrievePropertiesEx(first.token)
    assert [each.propSet[0].val for each in [*first.objects, *last.objects]] == names
    assert last.token is None
    with pytest.raises(vmodl.query.InvalidProperty):
        retrieve(api, query(api, "config.hardware.device.key"))


def test_an_expired_login_shows_in_the_missing_set(vcenter, api, host):
    spec = query(api, "name")
    vcenter.expire_sessions()
    [missing] = retrieve(api, spec).objects[0].missingSet
    assert isinstance(missing.fault, vim.fault.NotAuthenticated)
    with pytest.raises(vim.fault.NotAuthenticated):
        api(host).RebootHost_Task(False)
    with pytest.raises(vim.fault.InvalidLogin):
        api.content.sessionManager.Login(vcenter.user, "wrong")
    api.content.sessionManager.Login(vcenter.user, vcenter.password)
    assert api(host).name == "esxi-01"
    assert vcenter.count("Login") == 3


def test_privileges_are_reported_and_enforced(vcenter, api, cluster, host):
    vcenter.deny("Host.Config.Maintenance", on=cluster)
    session = api.content.sessionManager.currentSession.key
    asked = ["Host.Config.Maintenance", "Host.Config.PciPassthru"]
    held = api.content.authorizationManager.HasPrivilegeOnEntity(api(host), session, asked)
    assert list(held) == [False, True]
    with pytest.raises(vim.fault.NoPermission) as refusal:
        api(host).EnterMaintenanceMode_Task(0)
    assert refusal.value.privilegeId == asked[0]


def test_custom_fields_are_kept(api, host):
    field = api.content.customFieldsManager.AddCustomFieldDef("note", vim.HostSystem)
    api.content.customFieldsManager.SetField(api(host), field.key, "<&>")
    assert [(v.key, v.value) for v in api(host).customValue] == [(field.key, "<&>")]
    assert [each.name for each in api.content.customFieldsManager.field] == ["note"]


@pytest.mark.parametrize("fault", Fault)
def test_only_a_lost_reply_takes_effect(vcenter, api, host, fault):
    vm = vcenter.add_vm("vm", host)
    vcenter.faults.inject(fault, "PowerOffVM_Task vm")
    with pytest.raises((vmodl.MethodFault, http.client.HTTPException, OSError)):
        api.wait(api(vm).PowerOffVM_Task())
    assert vm.on == (fault is not Fault.LOST_REPLY)


def test_a_task_can_fail_with_any_fault(vcenter, api, host):
    vm = vcenter.add_vm("vm", host)
    vcenter.fail("PowerOff", "FileLocked")
    task = api(vm).PowerOffVM_Task()
    assert isinstance(task.info.error, vim.fault.FileLocked)
    assert vm.on
