"""Each way round a quota, tried against the real API server as the tenant's own user."""

import copy
import itertools

import pytest
import yaml

from gpustack.kube import KubeError
from gpustack.sandbox.waiting import wait_for
from gpustack.tenancy.selection import selected_pool
from tests.examples import example, found

pytestmark = pytest.mark.engine

GPU = "nvidia.com/gpu"
VCORE, VMEMORY = "tencent.com/vcuda-core", "tencent.com/vcuda-memory"
QCORE, QMEMORY = "tke.cloud.tencent.com/qgpu-core", "tke.cloud.tencent.com/qgpu-memory"
PROGRAM = """
import pulumi, pulumi_kubernetes, gpustack
from gpustack.tenancy.plan import Offers

def offers(sections):
    return gpustack.plan(gpustack.StackSpec(**sections)).offers().by_pool.values()

every = Offers(offer for sections in STACKS for offer in offers(sections))
cluster = pulumi_kubernetes.Provider("cluster", kubeconfig=KUBECONFIG)
opts = pulumi.ResourceOptions(provider=cluster)
guards = gpustack.GuardsSpec(outside="deny", exempt_namespaces=["exempt"])
gpustack.Guards("guards", guards, offers=every, opts=opts)
for name, tenant in TENANTS.items():
    spec = gpustack.TenantSpec(access={"admin": ["user:" + name]}, **tenant)
    gpustack.Tenant(name, spec, offers=every, opts=opts)
"""
TENANTS = {
    "sliced": {"pools": {"l4": {"shares": 4}}},
    "both": {"pools": {"l4": {"shares": 4}, "h100": {"shares": 4}}, "defaultPool": "h100"},
    "serving": {"pools": {"l4": {"shares": 4}, "h100": {"shares": 4}}, "defaultPool": "l4"},
    "cores": {"pools": {"vcuda": {"gpuPercent": 100}}},
    "qgpu": {"pools": {"qgpu": {"gpuPercent": 200}}},
    "lean": {"pools": {"qgpu": {"gpuPercent": 200, "gpuMemory": "10Gi"}}},
    "suspended": {},
    "wired": {"quota": {"requests.nvidia.com/mlnxnics": 2}},
    "easing": {"enforcement": "warn", "pools": {"l4": {"shares": 1}}},
    "claims": {"quota": {"gpu.nvidia.com.deviceclass.resource.k8s.io/devices": 1}},
}


def with_pool(stack, name):
    sections = example(stack, {"tenants": None})
    return {**sections, "pools": {name: sections["pools"]["t4"]}}


@pytest.fixture(scope="module")
def cluster(rehearse_for_module):
    """Guards and tenants alone, for the pools of three platforms. No node is needed."""
    rehearsal = rehearse_for_module({"cluster": {"platform": "existing", "name": "lab"}})
    stacks = [
        example("gke-production"),
        with_pool("gke-vcuda", "vcuda"),
        with_pool("tke-qgpu", "qgpu"),
    ]
    values = {"STACKS": stacks, "TENANTS": TENANTS, "KUBECONFIG": str(rehearsal.kubeconfig)}
    rehearsal.change(program="".join(f"{k} = {v!r}\n" for k, v in values.items()) + PROGRAM)
    for namespace in ("exempt", "nobodys"):
        rehearsal.kube.create("/api/v1/namespaces", {"metadata": {"name": namespace}})
    wait_for(
        lambda: rehearsal.kube.find("/api/v1/namespaces/nobodys/serviceaccounts/default"), "it"
    )
    rehearsal.kube.create("/apis/apps/v1/namespaces/nobodys/deployments", OLD)
    rehearsal.up()
    rehearsal.let_policies_act()
    return rehearsal


def container(limits=None, name="main", **more):
    return {
        "name": name,
        "image": "example.com/cuda",
        "resources": {"limits": limits or {}},
        **more,
    }


def pod(limits=None, pool=None, **spec):
    selector = {"nodeSelector": {"gpustack/pool": pool}} if pool else {}
    return {"containers": [container(limits)], **selector, **spec}


def manifest(kind, spec, name="work"):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": spec}
    job = {"template": {"spec": {**spec, "restartPolicy": "Never"}}}
    managed = {"selector": {"matchLabels": labels}, "template": template}
    bodies = {
        "pods": spec,
        "jobs": job,
        "cronjobs": {"schedule": "0 0 * * *", "jobTemplate": {"spec": job}},
    }
    return {"metadata": {"name": name}, "spec": bodies.get(kind, managed)}


OLD = manifest("deployments", pod({GPU: 1}), "old")
ROOTS = {"pods": "/api/v1", "jobs": "/apis/batch/v1", "cronjobs": "/apis/batch/v1"}


def user_of(cluster, namespace):
    return cluster.world.api.connect(namespace if namespace in TENANTS else None)


def attempt(cluster, namespace, call):
    with user_of(cluster, namespace) as kube:
        try:
            call(kube)
        except KubeError as error:
            return error.reason
    return None


def refusal(cluster, namespace, spec, kind="pods"):
    path = f"{ROOTS.get(kind, '/apis/apps/v1')}/namespaces/{namespace}/{kind}"
    return attempt(
        cluster, namespace, lambda kube: kube.create(path, manifest(kind, spec), dryRun="All")
    )


def env(name, **value):
    return {"containers": [container(env=[{"name": name, **value}])]}


def beside(kind, limits, pool="l4"):
    always = {"restartPolicy": "Always"} if kind == "sidecar" else {}
    return pod(pool=pool, initContainers=[container(limits, kind, **always)])


ON_L4 = pod({GPU: 1}, "l4")
AFFINITY = {"key": "gpustack/pool", "operator": "In", "values": ["h100"]}
TERMS = {"nodeSelectorTerms": [{"matchExpressions": [AFFINITY]}]}
SELECT = 'add to the pod\'s spec: nodeSelector: {gpustack/pool: "l4"}'
FRACTION = {VCORE: 20, VMEMORY: 10}
SCHEDULED = {"schedulerName": "gpu-scheduler"}
# The tenant, what it tries, what the refusal says, and the legitimate twin.
LEAKS = {
    "a renamed share": ("sliced", pod({f"{GPU}.shared": 1}), "no pool that offers", ON_L4),
    "a MIG profile": ("sliced", pod({"nvidia.com/mig-1g.5gb": 1}), "l4 (nvidia.com/gpu)", ON_L4),
    "vcuda": ("sliced", pod(FRACTION, **SCHEDULED), "no pool that offers", ON_L4),
    "qGPU": ("sliced", pod({QCORE: 30, QMEMORY: 5}), "no pool that offers", ON_L4),
    "no grant": ("suspended", ON_L4, "granted nothing", pod({"cpu": 1, GPU: 0})),
    "no selector": ("sliced", pod({GPU: 1}), SELECT, ON_L4),
    "another's selector": ("sliced", pod({GPU: 1}, "h100"), SELECT, ON_L4),
    "affinity": (
        "sliced",
        pod(
            {GPU: 1},
            affinity={"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": TERMS}},
        ),
        SELECT,
        ON_L4,
    ),
    "a wildcard toleration": (
        "sliced",
        pod({GPU: 1}, tolerations=[{"operator": "Exists"}]),
        SELECT,
        pod({GPU: 1}, "l4", tolerations=[{"operator": "Exists"}]),
    ),
    "nodeName": ("sliced", pod({GPU: 1}, "l4", nodeName="n1"), "kubernetes.io/hostname: n1", ON_L4),
    "nodeName without a GPU": ("sliced", pod(nodeName="n1"), "goes round the scheduler", pod()),
    "no tenant's namespace": ("nobodys", ON_L4, "exemptNamespaces", pod({"cpu": 1})),
    "a system class": ("sliced", pod(priorityClassName="system-node-critical"), "evict", pod()),
    "visible devices": (
        "sliced",
        env("NVIDIA_VISIBLE_DEVICES", value="all"),
        "outside the quota",
        env("NVIDIA_VISIBLE_DEVICES", value="void"),
    ),
    "visible devices by reference": (
        "sliced",
        env("NVIDIA_VISIBLE_DEVICES", valueFrom={"fieldRef": {"fieldPath": "metadata.name"}}),
        "outside the quota",
        env("OTHER", value="all"),
    ),
    "two time slices": (
        "both",
        pod({GPU: 2}, "l4", priorityClassName="gpustack-l4"),
        "gpu: 1}",
        pod({GPU: 2}, "h100"),
    ),
    "no class": (
        "both",
        ON_L4,
        "priorityClassName: gpustack-l4",
        {**ON_L4, "priorityClassName": "gpustack-l4"},
    ),
    "another pool's class": (
        "both",
        pod({GPU: 1}, "h100", priorityClassName="gpustack-l4"),
        "remove priorityClassName",
        pod({GPU: 1}, "h100"),
    ),
    "vcuda without its scheduler": (
        "cores",
        pod(FRACTION),
        "schedulerName: gpu-scheduler",
        pod(FRACTION, **SCHEDULED),
    ),
    "vcuda without memory": (
        "cores",
        pod({VCORE: 20}, **SCHEDULED),
        "1 to 58",
        pod({VCORE: 100}, **SCHEDULED),
    ),
    "a qGPU core of 33": (
        "qgpu",
        pod({QCORE: 33, QMEMORY: 5}),
        "multiple of 5",
        pod({QCORE: 35, QMEMORY: 5}),
    ),
    "a qGPU core of 1000": ("qgpu", pod({QCORE: 1000}), "up to 400", pod({QCORE: 200})),
    "whole cards beyond the memory": (
        "lean",
        pod({QCORE: 200}),
        f"{QMEMORY}: 14",
        pod({QCORE: 50, QMEMORY: 10}),
    ),
    "an init container": (
        "sliced",
        beside("init", {GPU: 1}, "h100"),
        SELECT,
        beside("init", {GPU: 1}),
    ),
    "a sidecar": ("sliced", beside("sidecar", {GPU: 2}), "one share", beside("sidecar", {GPU: 1})),
}


@pytest.mark.parametrize(("tenant", "leak", "said", "twin"), LEAKS.values(), ids=LEAKS)
def test_a_leak_is_refused_at_apply_and_its_twin_admitted(cluster, tenant, leak, said, twin):
    for kind in ("pods", "deployments", "statefulsets", "daemonsets", "jobs", "cronjobs"):
        assert said in (refusal(cluster, tenant, leak, kind) or "admitted"), kind
        assert refusal(cluster, tenant, twin, kind) is None, kind


def followed(spec, message):
    """The pod, with the lines that a refusal gives last."""
    lines = message.rpartition("the pod's spec: ")[2].partition(";")[0]
    return spec | yaml.safe_load(f"{{{lines}}}")


@pytest.mark.parametrize("pool", [None, "l4", "h100"])
def test_one_refusal_gives_the_whole_fix_for_a_server_that_needs_two_cards(cluster, pool):
    vllm = pod({GPU: 2}, pool)
    said = refusal(cluster, "serving", vllm, "deployments")
    fixed = followed(vllm, said)
    assert refusal(cluster, "serving", fixed, "deployments") is None, said
    assert fixed["nodeSelector"] == {"gpustack/pool": "h100"}
    assert fixed["priorityClassName"] == "gpustack-h100"
    assert fixed["containers"] == vllm["containers"]


def test_one_refusal_names_every_mistake(cluster):
    many = pod({VCORE: 20}, nodeName="n1") | {"priorityClassName": "system-node-critical"}
    said = refusal(cluster, "cores", many)
    for part in ("goes round the scheduler", "evict", "1 to 58", "schedulerName: gpu-scheduler"):
        assert part in said


def on(operator, *values, key="gpustack/pool"):
    return {"key": key, "operator": operator, **({"values": list(values)} if values else {})}


@pytest.mark.parametrize(
    ("terms", "selects"),
    [
        ([[on("In", "l4")]], "l4"),
        ([[on("In", "l4"), on("Exists", key="zone")], [on("In", "l4")]], "l4"),
        ([[on("In", "l4", "h100"), on("NotIn", "h100")]], "l4"),
        ([[on("In", "l4", "h100"), on("In", "l4", "a100")]], "l4"),
        ([[on("In", "h100")]], "h100"),
        ([[on("In", "l4", "h100")]], None),
        ([[on("In", "l4")], [on("In", "h100")]], None),
        ([[on("In", "l4")], [on("Exists", key="zone")]], None),
        ([[on("NotIn", "h100")]], None),
        ([[on("Exists")]], None),
        ([[on("In", "l4", key="pool")]], None),
    ],
)
def test_a_required_affinity_selects_the_only_pool_that_it_allows(cluster, terms, selects):
    required = {"nodeSelectorTerms": [{"matchExpressions": each} for each in terms]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}
    spec = pod({GPU: 1}, affinity=affinity)
    assert selected_pool(spec) == selects
    assert (refusal(cluster, "sliced", spec) is None) == (selects == "l4")


def test_a_preferred_affinity_selects_nothing(cluster):
    wish = [{"weight": 1, "preference": {"matchExpressions": [on("In", "l4")]}}]
    affinity = {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wish}}
    assert SELECT in refusal(cluster, "sliced", pod({GPU: 1}, affinity=affinity))


@pytest.mark.parametrize(
    "name", ["mlnxnics", "hostdev", "rdma_shared_device_a", "gpudirect_rdma", "rail0", "priority"]
)
def test_what_is_no_gpu_passes_in_any_namespace(cluster, name):
    other = {f"nvidia.com/{name}": 1}
    assert refusal(cluster, "sliced", pod({GPU: 1, **other}, "l4")) is None
    for namespace in ("sliced", "suspended", "nobodys"):
        assert refusal(cluster, namespace, pod(other)) is None


@pytest.mark.parametrize(
    "name",
    [
        *("gpu.shared", "gpumem", "gpumem-percentage", "gpucores", "mig-1g.10gb.shared", "a100"),
        *("pgpu", "vgpu", "GA102GL_A10", "TU104GL_TESLA_T4", "NVIDIA_A10-12Q", "GRID_T4-2Q"),
    ],
)
def test_every_name_of_a_gpu_is_guarded(cluster, name):
    assert "no tenant's" in refusal(cluster, "nobodys", pod({f"nvidia.com/{name}": 1}))


def test_a_quota_counts_network_devices(cluster):
    assert refusal(cluster, "wired", pod({"nvidia.com/mlnxnics": 2})) is None
    assert "exceeded quota" in refusal(cluster, "wired", pod({"nvidia.com/mlnxnics": 3}))


def test_the_plan_refuses_the_pod_security_labels_that_the_api_server_does(cluster):
    values = ["baseline", "Baseline", "privileged", "", "latest", "v1.33", "v1.033", "v2.0", "1.33"]
    for name, value in itertools.product(["warn", "enforce-version", "enforced"], values):
        labels = {f"pod-security.kubernetes.io/{name}": value}
        body = {"metadata": {"name": "labelled", "labels": labels}}
        said = attempt(
            cluster, None, lambda kube, b=body: kube.create("/api/v1/namespaces", b, dryRun="All")
        )
        codes = found("gke-timesharing", {"tenants.tenant-a.labels": labels}).values()
        assert ("invalid" in codes) == bool(said), labels


def test_what_a_pod_states_is_counted(cluster):
    assert "exceeded quota" in refusal(cluster, "lean", pod({QCORE: 100, QMEMORY: 14}))
    sidecars = [container({GPU: 1}, f"side-{n}", restartPolicy="Always") for n in range(4)]
    assert "exceeded quota" in refusal(cluster, "sliced", {**ON_L4, "initContainers": sidecars})


def test_a_debugger_gets_no_gpus(cluster):
    path = "/api/v1/namespaces/suspended/pods"
    cluster.kube.create(path, manifest("pods", pod()))

    def debug(name):
        debugger = {
            "name": "debug",
            "image": "example.com/sh",
            "env": [{"name": name, "value": "all"}],
        }
        change = {"spec": {"ephemeralContainers": [debugger]}}
        # No standard role may add one, so the administrator stands in for a user given that right.
        return attempt(
            cluster, None, lambda kube: kube.patch(f"{path}/work/ephemeralcontainers", change)
        )

    assert "outside the quota" in debug("NVIDIA_VISIBLE_DEVICES")
    assert debug("OTHER") is None
    cluster.kube.delete(f"{path}/work")


@pytest.mark.parametrize(
    ("tenant", "device", "refused"),
    [
        ("sliced", "gpu.nvidia.com", True),
        ("nobodys", "mig.nvidia.com", True),
        ("sliced", "nic.example.com", False),
        ("claims", "gpu.nvidia.com", False),
    ],
)
def test_a_claim_of_a_gpu_needs_a_quota_that_counts_it(cluster, tenant, device, refused):
    exactly = {"name": "a", "exactly": {"deviceClassName": device}}
    either = {"name": "a", "firstAvailable": [{"name": "b", "deviceClassName": device}]}
    for request, kind in itertools.product(
        (exactly, either), ("resourceclaims", "resourceclaimtemplates")
    ):
        spec = {"devices": {"requests": [request]}}
        body = {
            "metadata": {"name": "a"},
            "spec": spec if kind == "resourceclaims" else {"spec": spec},
        }
        path = f"/apis/resource.k8s.io/v1/namespaces/{tenant}/{kind}"
        said = attempt(
            cluster, tenant, lambda kube, p=path, b=body: kube.create(p, b, dryRun="All")
        )
        assert (device in said) if refused else (said is None)


def test_a_tenant_cannot_edit_what_limits_it(cluster):
    namespace = "/api/v1/namespaces/sliced"
    edits = {
        namespace: {"metadata": {"labels": {"gpustack/enforcement": "warn"}}},
        f"{namespace}/resourcequotas/gpustack": {"spec": {"hard": {f"requests.{GPU}": 9}}},
    }
    for path, change in edits.items():
        assert "forbidden" in attempt(
            cluster, "sliced", lambda kube, p=path, c=change: kube.patch(p, c)
        )
        assert attempt(cluster, "sliced", lambda kube, p=path: kube.get(p)) is None


def test_system_exempt_and_easing_namespaces_are_not_refused(cluster):
    for namespace in ("kube-system", "exempt", "easing"):
        assert refusal(cluster, namespace, pod({GPU: 1}, nodeName="n1")) is None


def test_an_older_workload_can_be_scaled_and_deleted_but_not_changed(cluster):
    path = "/apis/apps/v1/namespaces/nobodys/deployments/old"
    template = copy.deepcopy(OLD["spec"]["template"])
    template["spec"]["containers"][0]["image"] = "example.com/newer"
    change = {"spec": {"template": template}}
    assert "no tenant's" in attempt(cluster, None, lambda kube: kube.patch(path, change))

    pods = "/api/v1/namespaces/nobodys/pods"
    assert cluster.kube.items(pods)
    cluster.kube.patch(path, {"spec": {"replicas": 0}})
    wait_for(lambda: not cluster.kube.items(pods), "the older pod to go")
    cluster.kube.delete(path)
