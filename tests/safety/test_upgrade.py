"""What the first release deployed goes on running when today's code takes the stack over."""

import pytest

from tests.examples import report
from tests.lifecycle import CLAIM, gpu_pods
from tests.repeats import in_full
from tests.safety import old_release

ELSEWHERE = {"namespace": "team-c", "pools": {"a10": {"gpuPercent": 50, "gpuMemory": "8Gi"}}}
CHANGES = {"existing-hami": {"tenants.tenant-c": ELSEWHERE}}


def users(outputs):
    """For each tenant's namespace, a grant and the settings that the release gave pods for it."""
    found = {}
    for name, by_pool in outputs["podSettings"].items():
        tenant = outputs["plan"]["tenants"][name]
        for pool in list(by_pool)[:1]:
            found[tenant["namespace"]] = tenant["grants"][pool], by_pool[pool]
    return found


def pods(count, settings, name):
    rest = {key: value for key, value in settings.items() if key != "resources"}
    return gpu_pods(count, settings["resources"]["limits"], name=name, **rest)


def identities(rehearsal, namespaces):
    if not rehearsal.has_kubernetes:
        return rehearsal.platform.machines()
    kube = rehearsal.kube
    objects = kube.items("/api/v1/nodes")
    for namespace in namespaces:
        path = f"/api/v1/namespaces/{namespace}"
        objects += [kube.get(path), kube.get(f"{path}/persistentvolumeclaims/data")]
        objects += kube.items(f"{path}/pods", labelSelector="app=old")
    return {
        each["metadata"]["uid"]: (each["metadata"]["name"], "deletionTimestamp" in each["metadata"])
        for each in objects
    }


@pytest.mark.engine
@pytest.mark.parametrize("stack", in_full(old_release.STACKS, but=["existing-hami"]))
def test_todays_code_takes_over_and_disturbs_nothing(rehearse, stack):
    sections = old_release.example(stack, CHANGES.get(stack))
    labels = {name: pool.needs.labels for name, pool in report(sections).plan.pools.items()}
    rehearsal = rehearse(sections, name=stack, node_labels=labels)
    with old_release.running(rehearsal) as ran:
        rehearsal.up()
    assert ran >= ({"program", "plugin"} if stack == "existing-hami" else {"program"})
    tenants = users(rehearsal.outputs())
    assert tenants or not rehearsal.has_kubernetes
    for namespace, (_, settings) in tenants.items():
        rehearsal.kube.create(f"/api/v1/namespaces/{namespace}/persistentvolumeclaims", CLAIM)
        (workload,) = rehearsal.apply(namespace, pods(1, settings, "old"))
        assert workload.running == 1, workload
    before = identities(rehearsal, tenants)

    steps = rehearsal.preview().changes
    assert [(s["op"], s["urn"]) for s in steps if s["op"] not in ("create", "update")] == []
    rehearsal.up()

    assert identities(rehearsal, tenants) == before
    assert rehearsal.preview().changes == []
    if tenants:
        assert [each.running for each in rehearsal.workloads()] == [1] * len(tenants)
    for namespace, (grant, settings) in tenants.items():
        limits = settings["resources"]["limits"]
        most = min(grant[name] // int(limits[name]) for name in limits if name in grant)
        # With the old pod, that is one too many.
        (workload,) = rehearsal.apply(namespace, pods(most, settings, "new"))
        assert workload.refused, workload
        assert "exceeded quota" in " ".join(workload.reasons)


def test_the_list_of_stacks_is_the_releases():
    files = (old_release.folder() / "stacks").glob("Pulumi.*.yaml")
    assert sorted(path.name.split(".")[1] for path in files) == list(old_release.STACKS)


def test_without_history_it_skips_and_says_why(tmp_path, monkeypatch):
    monkeypatch.setattr(old_release, "ROOT", tmp_path)
    with pytest.raises(pytest.skip.Exception, match="unshallow"):
        old_release.folder.__wrapped__()
