import uuid

import pytest

import vsphere
from gpustack.sandbox.vcenter import VCenter
from tests.repeats import in_full
from tests.vsphere import lab

WRONG = "AB:" * 31 + "AB"


def test_no_call_reaches_a_server_that_is_not_trusted(world):
    with VCenter() as other:
        for trust in (
            {"ca_file": None},
            {"ca_file": other.ca_file},
            {"ca_file": None, "thumbprint": WRONG},
            {"thumbprint": WRONG},
            {"ca_file": other.ca_file, "thumbprint": world.thumbprint},
        ):
            with pytest.raises(vsphere.UntrustedError, match="is not trusted"):
                lab.login(world, **trust)
    assert world.calls == []


def test_a_pin_or_the_system_can_vouch(world, monkeypatch):
    lab.login(world, ca_file=None, thumbprint=world.thumbprint).close()
    monkeypatch.setenv("SSL_CERT_FILE", str(world.ca_file))
    lab.login(world, ca_file=None).close()
    assert world.count("Login") == 2


def test_a_wrong_password_is_tried_once_and_not_shown(world):
    with pytest.raises(vsphere.FaultError, match="refused the login") as caught:
        vsphere.connect(world.server, world.user, "hunter2", ca_file=world.ca_file)
    assert "hunter2" not in str(caught.value)
    assert world.count("Login") == 1


@pytest.mark.parametrize(
    ("server", "trust", "message"),
    [
        ("127.0.0.1:port", {}, "is not HOST or HOST:PORT"),
        ("me:hunter2@127.0.0.1", {}, "^the server '127.0.0.1' is not"),
        ("127.0.0.1", {"thumbprint": "AB:CD"}, "is not a SHA-256"),
        ("127.0.0.1", {"ca_file": "absent.pem"}, "cannot read the CA file absent.pem"),
    ],
)
def test_bad_settings(server, trust, message):
    with pytest.raises(vsphere.VsphereError, match=message):
        vsphere.connect(server, "user", "password", **trust)


def test_an_expired_login_is_renewed(world, vcenter):
    world.expire_sessions()
    assert len(vsphere.read_inventory(vcenter).hosts) == 3
    assert world.count("Login") == 2


def test_a_vm_is_found_by_name_path_or_either_form_of_its_uuid(world, vcenter):
    vm = world.vm("node-1")
    twin = world.add_vm("/example-dc/vm/other/node-2", vm.host)
    inventory = vsphere.read_inventory(vcenter)
    swapped = str(uuid.UUID(bytes_le=uuid.UUID(vm.uuid).bytes)).upper()
    for name in (vm.name, vm.path, f"vsphere://{vm.uuid}", swapped):
        assert inventory.vm(name).id == vm.moid
    with pytest.raises(vsphere.VsphereError, match=f"several VMs.*{twin.path}"):
        inventory.vm("node-2")


@pytest.mark.slow
@pytest.mark.parametrize("vms", in_full([1100, 5000], but=[1100]))
def test_a_large_inventory_is_read_by_the_page(vms):
    with VCenter() as world:
        cluster = world.add_cluster()
        hosts = [world.add_host(f"esxi-{n}", cluster, cards=["T4"]) for n in range(100)]
        for n in range(vms):
            world.add_vm(f"guest-{n}", hosts[n % 100])
        with lab.login(world) as vcenter:
            inventory = vsphere.read_inventory(vcenter)
    assert (len(inventory.hosts), len(inventory.vms)) == (100, vms)
    assert world.count("ContinueRetrievePropertiesEx")
    assert len(world.calls) <= 25
