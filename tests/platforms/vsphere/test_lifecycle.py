import json

import pytest

from tests.examples import example
from tests.lifecycle import assert_clean_end, assert_settled
from tests.safety.interruptions import at_vcenter, interrupted, kill

pytestmark = pytest.mark.engine

STACK = "vsphere-vms"
CARDS = {"gpu-lab-a100-1": 2, "gpu-lab-a100-2": 2, "render-01": 1, "render-02": 1}
USER_DATA = "#cloud-config\npassword: correct-horse\n"


def cards(rehearsal):
    machines = rehearsal.platform.machines()
    return {name: len(models) for name, models in machines.items() if models}


def without_hosts(snapshot):
    """Passthrough stays enabled, since turning it off could take a reboot."""
    return {path: fields for path, fields in snapshot.items() if "functions" not in fields}


def test_from_refusal_to_destroy(rehearse):
    changes = {"pools.a100.cloudInit": {"file": "user-data"}}
    rehearsal = rehearse(example(STACK, changes))
    (rehearsal.project.folder / "user-data").write_text(USER_DATA)
    vcenter, cluster = rehearsal.platform.vcenter, rehearsal.platform.cluster
    first, second = vcenter.vm("render-01"), vcenter.vm("render-02")
    vcenter.move_vm(second, vcenter.host("esxi-01.example.com"))
    vcenter.add_rule(cluster, "keep-apart", [first, second])
    cluster.ha_overrides[first] = {"restartPriority": "high"}
    first.reservation_mib = 1024
    before = vcenter.snapshot()

    # Only the last VM of the last pool needs consent.
    refused = rehearsal.up(check=False)
    assert refused.status
    assert "edit-affinity-rules" in refused.stdout
    assert "Traceback" not in refused.stdout + refused.stderr
    assert vcenter.snapshot() == before

    changes["cluster.vcenter.allow"] = ["edit-affinity-rules"]
    rival = {"image": "ubuntu-2404-efi", "gpu": "T4", "hosts": ["esxi-03.example.com"]}
    rehearsal.change(example(STACK, changes | {"pools.rival": rival}))
    # The sandbox has added a card for it.
    vcenter.host("esxi-03.example.com").functions.pop()
    assert "do not fit on their hosts together" in rehearsal.up(check=False).stdout
    assert vcenter.snapshot() == before

    rehearsal.change(example(STACK, changes))
    listed = [line for line in rehearsal.pulumi("preview").stdout.splitlines() if " - " in line]
    for word in ("render-01", "render-02", "keep-apart"):
        assert any(word in line for line in listed)
    assert vcenter.snapshot() == before

    rehearsal.up()
    assert cards(rehearsal) == CARDS
    exported = [vm for vms in rehearsal.outputs()["vms"].values() for vm in vms]
    assert {vm["name"]: vm["gpus"] for vm in exported} == CARDS
    assert all(vm["address"] for vm in exported)
    state = json.dumps(rehearsal.state())
    assert "correct-horse" not in state
    assert vcenter.password not in state
    assert_settled(rehearsal)

    vcenter.remove_vm(vcenter.vm("gpu-lab-a100-2"))
    first.devices.clear()
    assert rehearsal.refresh(expect_no_changes=True, check=False).status
    rehearsal.up("--refresh")
    assert cards(rehearsal) == CARDS

    assert "protect" in rehearsal.pulumi("destroy", "--preview-only", check=False).stdout
    rehearsal.teardown()
    assert rehearsal.resources() == []
    assert without_hosts(vcenter.snapshot()) == without_hosts(before)


@pytest.mark.full
def test_a_rerun_converges_after_the_engine_is_killed(rehearse):
    rehearsal = rehearse(example(STACK), checkpoints=True)
    vcenter = rehearsal.platform.vcenter
    before = vcenter.snapshot()
    interrupted(rehearsal, rehearsal.up, at_vcenter("CloneVM", nth=2), kill)
    made = vcenter.vm("gpu-lab-a100-1")

    rehearsal.up()
    assert cards(rehearsal) == CARDS
    assert vcenter.vm("gpu-lab-a100-1") is made
    assert_clean_end(rehearsal)
    assert without_hosts(vcenter.snapshot()) == without_hosts(before)


ALONE = """
import gpustack

server = gpustack.VcenterSpec(server={server!r}, ca_file="ca.pem")
spec = gpustack.VspherePoolSpec(
    image={image!r}, gpu="T4", hosts=["esxi-03.example.com"], protect=False
)
gpustack.VspherePool("alone", spec, vcenter=gpustack.Vcenter("lab", server))
"""


def test_a_pool_alone_with_a_new_image_and_a_rotated_password(rehearse):
    rehearsal = rehearse(example(STACK))
    vcenter = rehearsal.platform.vcenter
    (rehearsal.project.folder / "ca.pem").write_text(vcenter.ca_file.read_text())
    rehearsal.pulumi("config", "set", "--secret", "vsphere:password", vcenter.password)
    rehearsal.world.environment.pop("VSPHERE_PASSWORD")
    made = []
    for image in ("ubuntu", "debian"):
        vcenter.add_template(image, vcenter.host("esxi-03.example.com"))
        rehearsal.change(program=ALONE.format(server=vcenter.server, image=image))
        rehearsal.up()
        made.append(vcenter.vm("alone-1"))
    assert [vcenter.exists(vm) for vm in made] == [False, True]
    assert cards(rehearsal) == {"alone-1": 1}
    assert vcenter.password not in json.dumps(rehearsal.state())

    vcenter.password = rehearsal.world.environment["VSPHERE_PASSWORD"] = "rotated"
    rehearsal.destroy()
    assert rehearsal.leftovers() == []
