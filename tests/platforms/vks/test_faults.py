import pytest

from gpustack.platforms.vks import client
from gpustack.provider import ProviderError
from gpustack.sandbox.faults import Fault
from tests.platforms.vks.support import Stack

CHANGED = {
    "cluster": {"kubernetesVersion": "1.31"},
    "group": {"numNodes": 2, "labels": {"a": "b"}, "kubernetesVersion": "1.31"},
}


def live_through(api):
    """Creates, changes and destroys, each with one rerun. Returns how many runs failed."""
    stack, cloud, failed = Stack(api), api.cloud, 0
    # Each life starts with a sign-in, so that the calls of all lives line up.
    client._session(
        *(stack.cluster.config[k] for k in ("tokenEndpoint", "clientId", "clientSecret"))
    )._expires = 0

    def run(step, **changes):
        nonlocal failed
        try:
            step(**changes)
        except ProviderError:
            failed += 1
            step(**changes)

    run(stack.up)
    assert list(cloud.clusters) == [stack.cluster.id]
    assert [(each.body["id"], each.nodes) for each in cloud.groups] == [(stack.group.id, 1)]
    run(stack.up, **CHANGED)
    (group,) = cloud.groups
    assert (group.nodes, group.body["labels"]["a"]) == (2, "b")
    assert group.body["kubernetesVersion"].startswith("v1.31.")
    run(stack.destroy)
    assert not cloud.clusters
    return failed


@pytest.mark.slow
@pytest.mark.parametrize("repeats", [False, pytest.param(True, marks=pytest.mark.full)])
@pytest.mark.parametrize(
    ("fault", "needs_reruns"),
    [
        (Fault.THROTTLE, False),
        (Fault.LOST_REPLY, False),
        (Fault.EXPIRED_TOKEN, True),  # Only at sign-in, where it means a wrong secret.
        (Fault.SERVER_ERROR, True),
    ],
)
def test_a_fault_at_any_call_leaves_one_cluster_and_one_group(api, fault, needs_reruns, repeats):
    assert live_through(api) == 0
    calls = [call.request for call in api.server.calls]
    assert {call.method for call in calls} == {"GET", "POST", "PUT", "PATCH", "DELETE"}
    for nth, call in enumerate(calls, 1):
        if not repeats and call in calls[: nth - 1]:
            continue
        injection = api.server.faults.inject(fault, nth=nth)
        failed = live_through(api)
        assert injection.fired == 1
        may_fail = call.path.endswith("/token") or fault is Fault.SERVER_ERROR
        assert failed <= (needs_reruns and may_fail and call.method == "POST"), call


@pytest.mark.parametrize("path", ["/clusters", "/node-groups"])
def test_a_create_in_doubt_is_not_sent_again(api, stack, path):
    api.server.faults.inject(Fault.LOST_REQUEST, f"POST .*{path}$")
    with pytest.raises(ProviderError, match="Run the command again"):
        stack.up()
    sent = [call.request for call in api.server.calls if call.request.method == "POST"]
    assert sum(each.path.endswith(path) for each in sent) == 1
