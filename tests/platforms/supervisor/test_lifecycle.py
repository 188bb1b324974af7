import json

import pytest

from tests.batches.support import writes
from tests.examples import changed, example
from tests.lifecycle import (
    assert_as_planned,
    assert_clean_end,
    assert_settled,
    counts,
    gpu_pods,
    outcome,
)
from tests.platforms.supervisor.support import (
    assert_bodies_fit_the_sdk,
    bound,
    cluster_of,
    needs_crd,
    own_classes,
    stand_ins,
)

pytestmark = [pytest.mark.engine, needs_crd]


@pytest.mark.parametrize(
    ("stack", "pool", "grants"),
    [
        pytest.param(
            "supervisor-passthrough", "a100", {"research": 6, "serving": 2}, marks=pytest.mark.full
        ),
        ("supervisor-vgpu", "l40s", {"chat": 4, "search": 2}),
    ],
)
def test_an_example_from_unprepared_hosts_to_destroy(rehearse, stack, pool, grants):
    sections = example(stack)
    nodes = sections["pools"][pool]["nodes"]
    larger = changed(sections, {f"pools.{pool}.nodes": nodes + 1})
    other_class = changed(larger, {f"pools.{pool}.cpu": 12})
    upgraded = changed(other_class, {"cluster.kubernetesVersion": "1.34"})
    rehearsal = rehearse(sections, stand_ins=stand_ins(surge=2), later_specs=[upgraded])
    supervisor = rehearsal.platform
    # Hardware does not grow with the description.
    supervisor.surge = 0
    hosts = [supervisor.vcenter.host(name) for name in sections["pools"][pool]["hosts"]]

    assert "maintenance mode and reboot it" in rehearsal.pulumi("preview").output
    assert not own_classes(supervisor)
    rehearsal.up()
    assert_as_planned(rehearsal, sections)
    for tenant, shares in grants.items():
        assert outcome(rehearsal, tenant, gpu_pods(shares + 1)) == {"running": shares, "refused": 1}
        # Kubernetes can admit the surplus pod while a roll deletes the others: see docs/tenancy.md.
        assert outcome(rehearsal, tenant, gpu_pods(shares)) == {"running": shares}
    quotas = writes(rehearsal.kube, ["ResourceQuota"])
    assert {id.split("/")[0] for _, id in quotas} >= set(grants)
    assert_settled(rehearsal)
    state = json.dumps(rehearsal.state())
    logins = (*supervisor.front.tokens, rehearsal.world.api.token, supervisor.vcenter.password)
    assert not [each for each in (*logins, "sandbox-client-token") if each in state]
    assert not supervisor.rest.sessions

    first, before = own_classes(supervisor), supervisor.vms(pool)
    supervisor.front.tokens.clear()
    rehearsal.change(larger)
    rehearsal.up()
    assert supervisor.vms(pool)[:-1] == before
    assert own_classes(supervisor) == first

    rehearsal.change(other_class)
    rehearsal.up()
    assert [vm.cpus for vm in supervisor.vms(pool)] == [12] * (nodes + 1)
    (second,) = own_classes(supervisor)
    assert [second] != first
    assert bound(supervisor) == ["best-effort-large", second, "guaranteed-small"]

    before = supervisor.vms(pool)
    rehearsal.change(upgraded)
    rehearsal.up()
    assert cluster_of(supervisor)["spec"]["topology"]["version"].startswith("v1.34.6+")
    assert not set(before) & set(supervisor.vms(pool))
    assert counts(*rehearsal.workloads()) == {"running": sum(grants.values())}
    assert writes(rehearsal.kube, ["ResourceQuota"]) == quotas
    assert_as_planned(rehearsal, upgraded)

    assert_clean_end(rehearsal)
    assert "guaranteed-small" in bound(supervisor)
    assert supervisor.rest.namespaces["ml"]["content_libraries"] == ["ubuntu-images"]
    assert [host.reboots for host in hosts] == [1] * len(hosts)
    assert_bodies_fit_the_sdk(supervisor)


@pytest.mark.full
def test_a_queued_pool_with_a_given_class_in_an_older_supervisors_cluster(rehearse):
    changes = {
        "cluster.create": False,
        "cluster.systemPool": None,
        "pools.a100.cpu": None,
        "pools.a100.memory": None,
        "pools.a100.machineType": "two-a100",
        "queues": {},
    }
    sections = example("supervisor-passthrough", changes)
    rehearsal = rehearse(sections, stand_ins=stand_ins("v1beta1"))
    supervisor = rehearsal.platform
    spec, workers = cluster_of(supervisor)["spec"], supervisor.vms("workers")

    rehearsal.pulumi("preview")
    rehearsal.up()
    assert_as_planned(rehearsal, sections)
    assert outcome(rehearsal, "serving", gpu_pods(3)) == {"running": 2, "queued": 1}
    assert_settled(rehearsal)
    assert_clean_end(rehearsal)
    assert cluster_of(supervisor)["spec"] == spec
    assert supervisor.vms("workers") == workers
    assert "two-a100" in supervisor.rest.classes
