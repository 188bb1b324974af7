"""One rehearsal, started by a user whose environment points everywhere else."""

import json
import os

import pytest

from gpustack.sandbox import control_loop
from gpustack.sandbox.errors import DeploymentError
from gpustack.sandbox.programs import cache
from gpustack.sandbox.server import JsonServer, Reply
from tests.sandbox.small_world import GPU, PROGRAM, SPEC, OneNode, pod, workload

pytestmark = pytest.mark.engine

LOOK_LIKE_OTHER_TYPES = ["1.30", "0123", "1e3", "0o17", "1_000", "true", "2026-01-02", "", "é😀\n"]


@pytest.fixture(scope="module")
def production(tmp_path_factory):
    """Decoys for the user's cluster, backend and credentials."""
    home = tmp_path_factory.mktemp("decoy-home")
    with JsonServer(lambda request: Reply({})) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("GPUSTACK_CACHE", str(cache.root().parent))
        kubeconfig = home / ".kube" / "config"
        kubeconfig.parent.mkdir()
        kubeconfig.write_text(
            json.dumps(
                {
                    "clusters": [{"name": "decoy", "cluster": {"server": server.url}}],
                    "contexts": [{"name": "decoy", "context": {"cluster": "decoy"}}],
                    "current-context": "decoy",
                }
            )
        )
        (home / "key.json").write_text('{"type": "decoy"}')
        for name, value in {
            "HOME": home,
            "KUBECONFIG": kubeconfig,
            "PULUMI_HOME": home / ".pulumi",
            "PULUMI_BACKEND_URL": f"{server.url}/decoy",
            "PULUMI_ACCESS_TOKEN": "decoy",
            "PULUMI_CONFIG_PASSPHRASE": "decoy",
            "PULUMI_STACK": "decoy",
            "GOOGLE_APPLICATION_CREDENTIALS": home / "key.json",
            "GOOGLE_OAUTH_ACCESS_TOKEN": "decoy",
            "TENCENTCLOUD_SECRET_KEY": "decoy",
            "VSPHERE_PASSWORD": "decoy",
            "HTTPS_PROXY": f"{server.url}/decoy",
        }.items():
            patch.setenv(name, str(value))
        yield home, server


@pytest.fixture(scope="module")
def deployed(fetched_programs, production, rehearse_for_module):
    spec = {
        "cluster": SPEC["cluster"] | {"texts": LOOK_LIKE_OTHER_TYPES},
        "tenants": SPEC["tenants"] | {"given": {"create": False, "namespace": "theirs"}},
    }
    rehearsal = rehearse_for_module(spec, program=PROGRAM, stand_ins=[OneNode])
    rehearsal.up()
    return rehearsal


@pytest.fixture(scope="module")
def outputs(deployed):
    return deployed.outputs()


@pytest.fixture
def rehearsal(deployed):
    yield deployed
    deployed.clear_workloads()


def counts(result):
    return result.running, result.pending, result.refused, result.failed


def test_the_users_cluster_backend_and_credentials_are_ignored(
    production, rehearsal, outputs, tmp_path
):
    home, server = production
    with (tmp_path / "out").open("w") as out:
        script = "env && kubectl get nodes -o name && pulumi whoami -v && pwd"
        assert rehearsal.run(["sh", "-c", script], stdout=out.fileno()) == 0
    seen = (tmp_path / "out").read_text()

    assert "node/only" in seen
    assert f"Backend URL: file://{rehearsal.world.folder}" in seen
    assert seen.endswith(f"{rehearsal.project.folder}\n")
    assert "decoy" not in seen
    assert "decoy" not in json.dumps(outputs["environment"])
    assert "KUBECONFIG" not in outputs["environment"]
    assert os.environ["PULUMI_ACCESS_TOKEN"] == "decoy"
    assert server.calls == []
    assert sorted(path.name for path in home.rglob("*")) == [".kube", "config", "key.json"]


def test_the_engine_reads_strings_as_strings(outputs):
    assert outputs["cluster"]["texts"] == LOOK_LIKE_OTHER_TYPES


def test_nodes_advertise_what_their_plugin_offers(rehearsal):
    assert [(node.pool, node.advertised) for node in rehearsal.nodes()] == [("t4", {GPU: 4})]


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "Job"])
def test_a_quota_refuses_pods(rehearsal, kind):
    (result,) = rehearsal.apply("small", workload(kind, 4))

    assert counts(result) == (1, 0, 3, 0)
    assert result.reasons[0].startswith("exceeded quota: gpus")


def test_a_rollout_at_a_full_quota_is_stuck(rehearsal):
    rehearsal.apply("small", workload("Deployment", 1))
    (result,) = rehearsal.apply("small", workload("Deployment", 1, hostname="changed"))

    assert counts(result) == (0, 0, 1, 0)
    assert "the rollout is stuck, with 1 left of an earlier revision" in result.reasons


def test_pods_beyond_the_capacity_are_pending(rehearsal):
    (result,) = rehearsal.apply("large", workload("Deployment", 5))

    assert counts(result) == (4, 1, 0, 0)
    assert result.reasons == (f"0/1 nodes are available: 1 Insufficient {GPU}.",)


@pytest.mark.parametrize(
    ("retries", "left", "said"),
    [
        (6, {"running": 3, "pending": 1, "failed": 0}, "replace"),
        (0, {"running": 0, "pending": 0, "failed": 4}, "backoff limit"),
    ],
)
def test_a_job_that_loses_a_pod_to_a_preemption_is_reported(rehearsal, retries, left, said):
    job = workload("Job", 4)
    job["spec"]["backoffLimit"] = retries
    urgent = {"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "value": 1000}
    rehearsal.apply("large", [urgent | {"metadata": {"name": "urgent"}}, job])
    (winner,) = rehearsal.apply("large", pod("first", priorityClassName="urgent"))
    loser, _ = rehearsal.workloads()
    assert winner.running == 1
    assert {key: getattr(loser, key) for key in left} == left
    # On a slow machine the replacement is there already.
    assert said in loser.reasons[0] or "Insufficient" in loser.reasons[0]


def test_the_kubelet_fails_a_pod_as_the_device_plugin_would(rehearsal):
    greedy, replaced = rehearsal.apply("large", [pod("greedy", 2), workload("Deployment", 2, 2)])
    (after,) = rehearsal.apply("large", workload("Deployment", 4, name="modest"))

    assert counts(greedy) == (0, 0, 0, 1)
    assert counts(replaced) == (0, 0, 0, 2)
    assert "at most 1 share" in replaced.reasons[0]
    status = rehearsal.kube.get("/api/v1/namespaces/large/pods/greedy")["status"]
    assert status["reason"] == "UnexpectedAdmissionError"
    assert counts(after) == (4, 0, 0, 0)
    assert rehearsal.workloads() == [greedy, replaced, after]


def test_what_is_refused_outright_does_not_stop_the_rest(rehearsal):
    unknown = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}}
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
    results = rehearsal.apply(
        "theirs",
        [
            workload("Deployment", 3, gpus=0.5),
            unknown,
            settings,
            workload("DaemonSet", 1, name="agent"),
            pod("lost", schedulerName="absent"),
        ],
    )

    assert [(result.kind, counts(result)) for result in results] == [
        ("Deployment", (0, 0, 3, 0)),
        ("Widget", (0, 0, 1, 0)),
        ("DaemonSet", (1, 0, 0, 0)),
        ("Pod", (0, 1, 0, 0)),
    ]
    assert "must be an integer" in results[0].reasons[0]
    assert "no scheduler named absent" in results[3].reasons[0]


def test_manifests_can_be_applied_as_someone_else(rehearsal):
    (stranger,) = rehearsal.apply("large", pod("a"), user="ann")
    (admin,) = rehearsal.apply("large", pod("b"), user="ann", groups=["system:masters"])

    assert stranger.refused == 1
    assert 'User "ann"' in stranger.reasons[0]
    assert admin.running == 1


def test_apply_waits_for_a_policy_to_come_and_to_go_whoever_wrote_it(rehearsal):
    group, kube = "/apis/admissionregistration.k8s.io/v1", rehearsal.kube
    policies = f"{group}/validatingadmissionpolicies"
    rule = {key: ["*"] for key in ("apiGroups", "apiVersions")}
    rule |= {"operations": ["CREATE"], "resources": ["deployments"]}
    parts = {
        policies: {
            "matchConstraints": {"resourceRules": [rule]},
            "validations": [{"expression": "false"}],
        },
        f"{group}/validatingadmissionpolicybindings": {
            "policyName": "no",
            "validationActions": ["Deny"],
        },
    }
    for path, spec in parts.items():
        kube.create(path, {"metadata": {"name": "no"}, "spec": spec})
    assert rehearsal.apply("large", workload("Deployment", 1))[0].refused == 1

    for path in parts:
        kube.delete(f"{path}/no")
    assert rehearsal.apply("large", workload("Deployment", 1))[0].running == 1
    assert kube.items(policies) == []


def test_the_stand_ins_learn_of_a_write_to_any_object(rehearsal):
    before = control_loop._revision(rehearsal.kube)
    notes = {"metadata": {"name": "notes"}}
    made = rehearsal.kube.create("/api/v1/namespaces/default/configmaps", notes)
    written = made["metadata"]["resourceVersion"]
    assert int(before) < int(written) <= int(control_loop._revision(rehearsal.kube))


def test_a_change_is_previewed_and_only_the_teardown_lifts_protection(rehearsal):
    spec = rehearsal.world.spec
    rehearsal.change(spec | {"tenants": spec["tenants"] | {"small": {"shares": 2}}})
    quotas = [step for step in rehearsal.preview().changes if "ResourceQuota" in step["urn"]]
    assert [(step["op"], step["urn"].split("::")[-1]) for step in quotas] == [("update", "small")]

    rehearsal.apply("large", workload("Deployment", 2))
    with pytest.raises(DeploymentError) as failure:
        rehearsal.destroy()
    assert "protect" in failure.value.output
    assert sorted(rehearsal.leftovers()) == [
        "Namespace large",
        "Namespace small",
        "ResourceQuota large/gpus",
        "ResourceQuota small/gpus",
    ]

    rehearsal.teardown()
    assert rehearsal.leftovers() == []
    assert rehearsal.resources() == []
    assert rehearsal.kube.find("/api/v1/namespaces/theirs")
