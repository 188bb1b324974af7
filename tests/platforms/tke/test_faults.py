import collections

import pytest

from gpustack.provider import ProviderError
from gpustack.sandbox.faults import Fault
from tests.platforms.tke.support import CHANGED, Stack, only

CREATES = ("CreateCluster", "CreateNodePool")


def live_through(api):
    """Creates, changes and destroys, each with one rerun. Returns how many runs failed."""
    stack, failed = Stack(api), 0

    def run(step, *changes):
        nonlocal failed
        try:
            step(*changes)
        except ProviderError:
            failed += 1
            step(*changes)

    run(stack.up)
    cluster = only(api.cloud.clusters)
    assert (list(cluster.pools), len(cluster.machines)) == ([stack.pool.id], 1)
    run(stack.up, CHANGED)
    assert (list(cluster.pools), len(cluster.machines)) == ([stack.pool.id], 2)
    assert (cluster.endpoints, cluster.addons["qgpu"]["Phase"]) == ({True: "Created"}, "Succeeded")
    run(stack.destroy)
    assert not api.cloud.clusters
    return failed


def sweep(api, fault, chosen):
    api.cloud.polls = 0
    assert live_through(api) == 0
    counts = collections.Counter(call.request.headers["x-tc-action"] for call in api.server.calls)
    assert {*CREATES, "ModifyNodePool", "UpdateAddon", "DeleteNodePool"} <= set(counts)
    for action in filter(chosen, counts):
        for nth in range(1, counts[action] + 1):
            injection = api.server.faults.inject(fault, f"^{action}$", nth=nth)
            failed = live_through(api)
            assert injection.fired == 1
            in_doubt = action in CREATES and fault in (Fault.SERVER_ERROR, Fault.LOST_REQUEST)
            assert failed <= (in_doubt or fault is Fault.FORBIDDEN), (action, nth)


@pytest.mark.slow
@pytest.mark.parametrize("fault", [Fault.LOST_REPLY, Fault.SERVER_ERROR])
def test_a_fault_at_any_write_leaves_one_pool(api, fault):
    sweep(api, fault, lambda action: not action.startswith("Describe"))


@pytest.mark.full
@pytest.mark.parametrize(
    "fault", [Fault.THROTTLE, Fault.LOST_REPLY, Fault.SERVER_ERROR, Fault.FORBIDDEN]
)
def test_a_fault_at_any_call_leaves_one_pool(api, fault):
    sweep(api, fault, bool)


@pytest.mark.parametrize("action", CREATES)
def test_a_create_in_doubt_is_not_sent_again(api, stack, action):
    api.server.faults.inject(Fault.LOST_REQUEST, f"^{action}$")
    with pytest.raises(ProviderError, match="Run the command again"):
        stack.up()
    assert len(api.requests(action)) == 1
