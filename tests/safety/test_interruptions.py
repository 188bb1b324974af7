"""An interrupted `up` or `destroy` converges on the rerun, with no duplicate and no orphan."""

import collections

import pytest

from tests.edits.live_stack import WAYS
from tests.examples import example
from tests.lifecycle import assert_as_planned
from tests.repeats import in_full
from tests.safety.interruptions import at_call, at_object, at_vcenter, ctrl_c, interrupted, kill

pytestmark = pytest.mark.engine

TENANT = at_object("/api/v1/namespaces", labelSelector="gpustack/tenant")
TENANT_GOES = at_object(
    "/api/v1/namespaces", lambda each: "deletionTimestamp" in each, labelSelector="gpustack/tenant"
)
NODE = at_object("/api/v1/nodes", labelSelector="gpustack/pool")
HELM = at_object("/api/v1/secrets", labelSelector="owner=helm,status=pending-install")
HELM_GOES = at_object("/api/v1/secrets", labelSelector="owner=helm,status=uninstalling")
GKE_POOL = at_call("POST .*/nodePools$")


def on_prem(pattern):
    return at_call(pattern, lambda platform: platform.server)


def at_rest(pattern):
    return at_call(pattern, lambda platform: platform.rest_server)


# The points of `up`, how much of each kind the platform then holds, and the points of `destroy`.
# On VKS and TKE the pools go with the cluster, in its one call.
STACKS = {
    "gke-timesharing": (
        [at_call("POST .*/clusters$"), GKE_POOL, TENANT, GKE_POOL],
        {"cluster": 1, "node": 2},
        [at_call("DELETE .*/nodePools/"), TENANT_GOES, at_call("DELETE .*/clusters/[^/]+$")],
    ),
    "vks-timeslicing": (
        [at_call("POST .*/clusters$"), TENANT, at_call("POST .*/node-groups$"), HELM],
        {"cluster": 1, "node": 1},
        [HELM_GOES, TENANT_GOES, at_call("DELETE .*/clusters/[^/]+$")],
    ),
    "tke-qgpu": (
        # The first pool is the endpoint's temporary node.
        [
            *map(at_call, ("^CreateCluster$", "CreateNodePool", "CreateClusterEndpoint")),
            *(at_call("DeleteNodePool"), TENANT, at_call("CreateNodePool")),
            at_call("InstallAddon"),
        ],
        {"cluster": 1, "node": 1, "add-on": 1},
        [TENANT_GOES, at_call("^DeleteCluster$")],
    ),
    "anthos-passthrough": (
        [on_prem("POST .*NodePools$"), at_vcenter("RebootHost"), at_vcenter("ReconfigVM"), HELM],
        {"node": 1},
        [HELM_GOES, at_vcenter("ShutdownGuest"), on_prem("DELETE")],
    ),
    "supervisor-passthrough": (
        # Ctrl-C ends a call only at its next wait, so a pool's later writes are no points.
        [on_prem("POST .*/clusters$"), at_vcenter("RebootHost"), at_rest("POST .*-classes$"), HELM],
        {"Cluster": 1, "VM": 1, "node": 2},
        [HELM_GOES, at_rest("DELETE .*-classes/"), on_prem("DELETE")],
    ),
    "vsphere-vms": (
        [at_vcenter("UpdatePassthru"), at_vcenter("CloneVM"), at_vcenter("PowerOnVM")],
        {"VM": 2},
        # Either pool may go first.
        [at_vcenter("ReconfigVM|Destroy_Task")] * 2,
    ),
    "existing-hami": (
        [TENANT, NODE, HELM],
        {},
        [HELM_GOES, TENANT_GOES],
    ),
}
CASES = [
    (stack, how, way)
    for stack, (points, *_) in STACKS.items()
    for how in (ctrl_c, kill)
    for way in (WAYS if TENANT in points else ["resources"])
]


@pytest.mark.parametrize(
    ("stack", "how", "way"), in_full(CASES, but=[("existing-hami", kill, "resources")])
)
def test_a_rerun_converges(rehearse, stack, how, way):
    going_up, held, going_down = STACKS[stack]
    sections = example(stack, {"cluster.protect": False} | WAYS[way])
    rehearsal = rehearse(sections, checkpoints=True)
    for point in going_up:
        print(interrupted(rehearsal, rehearsal.up, point, how))
    rehearsal.up()
    kinds = collections.Counter(name.split()[0] for name in rehearsal.platform.leftovers())
    assert {kind: kinds[kind] for kind in held} == held, rehearsal.platform.leftovers()
    if rehearsal.has_kubernetes:
        assert_as_planned(rehearsal, sections)
    else:
        cards = filter(None, rehearsal.platform.machines().values())
        assert sorted(map(len, cards)) == [1, 1, 2, 2]
    assert rehearsal.preview().changes == []

    for point in going_down:
        print(interrupted(rehearsal, rehearsal.destroy, point, how))
    rehearsal.destroy()
    assert rehearsal.resources() == []
    assert rehearsal.leftovers() == []


@pytest.mark.full
def test_a_pool_that_was_half_replaced_leaves_no_duplicate(rehearse):
    rehearsal = rehearse(example("gke-timesharing"), checkpoints=True)
    rehearsal.up()
    first = rehearsal.platform.pool("t4").body["name"]
    rehearsal.change(example("gke-timesharing", {"pools.t4.spot": True}))
    assert "recorded NodePool gpustack-t4" in interrupted(rehearsal, rehearsal.up, GKE_POOL, kill)

    # The edit is taken back, so the first pool must be the one that stays.
    rehearsal.change(example("gke-timesharing"))
    rehearsal.up()
    assert [name for name in rehearsal.platform.leftovers() if "t4" in name] == [
        f"node pool {first}"
    ]
