import pytest

import gpustack
from tests import mocks
from tests.examples import example
from tests.platforms.vks.test_rules import POOL, TWO_ZONES

ALONE = {"machineType": "g2-standard-16x64-1rtx4090", "zones": ["HAN01-1A"]}


def test_a_group_gets_its_zones_subnet_and_goes_with_the_cluster():
    changes = {f"{POOL}.zones": ["HCM03-1B"], f"{POOL}.replace": "delete-first"}
    resources = mocks.registered(example("vks-timeslicing", TWO_ZONES | changes))
    cluster, group = mocks.one(resources, "Cluster"), mocks.one(resources, "NodeGroup")
    assert (group.inputs["zone"], group.inputs["subnetId"]) == ("HCM03-1B", "sub-b")
    assert group.request.deleteBeforeReplace
    assert group.request.deletedWith == cluster.urn
    assert cluster.request.protect


def test_a_group_is_deleted_itself_from_a_cluster_that_stays():
    resources = mocks.registered(example("vks-timeslicing", {"cluster.create": False}))
    assert not mocks.one(resources, "NodeGroup").request.deletedWith
    assert not mocks.one(resources, "Cluster").request.protect


def alone(**keys):
    nodes = gpustack.VksNodes(subnet="sub-a", ssh_key="ssh-a")
    spec = gpustack.VksPoolSpec(**ALONE, **keys)
    return lambda: gpustack.VksPool("cards", spec, cluster_id="k8s-a", location="HAN", nodes=nodes)


def test_a_pool_stands_alone_with_the_same_checks():
    group = mocks.one(mocks.run(alone(disk={"type": "vtype-a"})), "NodeGroup")
    assert group.inputs["labels"] == {"gpustack/pool": "cards"}
    assert group.request.provider
    with pytest.raises(gpustack.SpecError, match="no disk type"):
        mocks.run(alone())


def test_a_misspelt_setting_is_refused():
    with pytest.raises(Exception, match="write vks:clientSecret"):
        mocks.run(alone(disk={"type": "vtype-a"}), {"vks:clientSecrett": "x"})
