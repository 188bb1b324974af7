import httpx
import pytest

from gpustack.sandbox.vks.api import Api
from gpustack.sandbox.vks.cloud import Cloud


@pytest.fixture(scope="module")
def groups():
    """A function that asks a ready cluster for a node group."""
    api = Api(Cloud(str, lambda: None))
    cloud = api.cloud
    cloud.zones = {"sub-a": "HCM03-1A", "sub-b": "HCM03-1B"}
    cluster = cloud.create_cluster(
        {"name": "tests", "version": cloud.versions[0], "networkType": "TIGERA"}
    )
    cluster.finish()
    api.tokens.add("token")
    body = {
        "name": "cards",
        "flavorId": cloud.flavors["g1-standard-4x16-1rtx2080ti"].id_in("HCM03-1A"),
        "diskType": "vtype-a",
        "diskSize": 100,
        "sshKeyId": "ssh-a",
        "subnetId": "sub-a",
        "numNodes": 1,
        "securityGroups": [],
        "upgradeConfig": {"strategy": "SURGE"},
    }
    url = f"{api.endpoints['endpoint']}/v1/clusters/{cluster.body['id']}/node-groups"
    with api.server, httpx.Client(trust_env=False) as http:
        yield lambda changes, token="token": http.post(
            url, json=body | changes, headers={"Authorization": f"Bearer {token}"}
        )


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"name": "sixteen-letters1"}, "name"),
        ({"numNodes": 11}, "numNodes"),
        ({"diskSize": 19}, "diskSize"),
        ({"imageId": "img-a"}, "imageId"),
        ({"subnetId": "sub-b"}, "not in the zone"),
        ({"autoScaleConfig": {"minSize": 2, "maxSize": 3}}, "autoscale range"),
        ({"taints": [{"key": "a", "value": "", "effect": "NoSchedule"}]}, "taints.0.value"),
        ({"secondarySubnets": ["10.0.0.0/16"]}, "native routing"),
    ],
)
def test_a_bad_group_is_refused(groups, changes, reason):
    reply = groups(changes)
    assert reply.status_code == 400
    assert reason in reply.json()["error"]["message"]


def test_a_good_group_needs_a_token_and_a_free_name(groups):
    replies = [groups({"name": "twice"}, token) for token in ("stale", "token", "token")]
    assert [reply.status_code for reply in replies] == [401, 202, 400]
