"""What `import` makes of nodes and namespaces, as their makers' sources show them."""

import json

import pytest
import yaml

from gpustack.adoption.describing import CannotImportError, describe
from gpustack.adoption.document import stack_files
from gpustack.stack.files import lone_file
from gpustack.stack.report import report_on
from gpustack.status.reading import Reading
from tests.cli.commands import gpustack

GPU = "nvidia.com/gpu"
HAMI = "hami.io/node-nvidia-register"
GKE = "cloud.google.com/gke-"
TYPE = "node.kubernetes.io/instance-type"


class Cluster:
    def __init__(self, **lists):
        self.lists, self.asked = lists, []

    def pages(self, path, **query):
        self.asked.append(path)
        items = self.lists.get(path.rpartition("/")[2], [])
        yield from (items[start : start + 500] for start in range(0, len(items), 500))

    def get(self, path):
        return {"gitVersion": "v1.33.5-eks-113cf36"}


def node(offered, labels=None, name="n1", *, annotations=None, ready="True", spec=None, **info):
    status = {
        "allocatable": {key: str(count) for key, count in offered.items()},
        "conditions": [{"type": "Ready", "status": ready}],
        "nodeInfo": info,
    }
    metadata = {"name": name, "labels": labels or {}, "annotations": annotations or {}}
    return {"metadata": metadata, "spec": spec or {}, "status": status}


def gfd(product, count, memory=40960, **more):
    labels = {"product": product, "count": count, "memory": memory, **more}
    return {f"{GPU}.{key.replace('_', '-')}": str(value) for key, value in labels.items()}


def inside(id, **content):
    namespace, name = id.split("/")
    return {"metadata": {"namespace": namespace, "name": name, "uid": id}, **content}


def pod(id, limits, on="n1"):
    spec = {"nodeName": on, "containers": [{"resources": {"limits": limits}}]}
    return inside(id, spec=spec, status={"phase": "Running"})


def imported(*nodes, context="lab", namespaces=("a",), **lists):
    namespaces = [{"metadata": {"name": name}} for name in namespaces]
    cluster = Cluster(nodes=list(nodes), namespaces=namespaces, **lists)
    found = describe(Reading(cluster), context, None)
    assert not [path for path in cluster.asked if "secrets" in path]
    return found


T4 = node({GPU: 4}, gfd("Tesla-T4", 4))
A100 = "NVIDIA-A100-SXM4-40GB"
MIG = "nvidia.com/mig-"
SLICED = {"mode": "time-slicing", "clients": 4}


@pytest.mark.parametrize(
    ("given", "gpu", "count", "sharing"),
    [
        (T4, "T4", 4, None),
        (
            node({GPU: 8}, gfd("Tesla-T4-SHARED", 2, sharing_strategy="time-slicing")),
            "T4",
            2,
            SLICED,
        ),
        (
            node({f"{GPU}.shared": 4, GPU: 0}, gfd("NVIDIA-L4", 1, sharing_strategy="mps")),
            "L4",
            1,
            {"mode": "mps", "clients": 4, "rename": True},
        ),
        (
            node({GPU: 14}, gfd(f"{A100}-MIG-1g.5gb", 14, 4864)),
            "A100-40GB",
            2,
            {"mode": "mig", "profile": "1g.5gb"},
        ),
        (
            node({GPU: 6}, gfd(f"{A100}-MIG-2g.10gb-SHARED", 3, 9856)),
            "A100-40GB",
            1,
            {"mode": "mig", "profile": "2g.10gb", "clients": 2},
        ),
        (
            node({f"{MIG}1g.5gb": 4, f"{MIG}3g.20gb": 2}, gfd(A100, 2)),
            "A100-40GB",
            2,
            {"mode": "mig", "layout": {"1g.5gb": 2, "3g.20gb": 1}},
        ),
        (
            node({f"{MIG}1g.5gb": 14}, gfd(A100, 1) | {f"{MIG}1g.5gb.replicas": "2"}),
            "A100-40GB",
            1,
            {"mode": "mig", "layout": {"1g.5gb": 7}, "clients": 2},
        ),
        (node({GPU: 1}, gfd("NVIDIA-A100-80GB-PCIe", 1, 81920)), "A100-80GB", 1, None),
        (
            node({GPU: 1}, gfd("NVIDIA-GeForce-RTX-3060", 1, 12288)),
            {"name": "NVIDIA-GeForce-RTX-3060", "memory": "12288Mi"},
            1,
            None,
        ),
        # A vGPU is not the whole card.
        (
            node({GPU: 4}, gfd("GRID-V100-8C-SHARED", 1, 8192, sharing_strategy="time-slicing")),
            {"name": "GRID-V100-8C", "memory": "8192Mi"},
            1,
            SLICED,
        ),
        (
            node({GPU: 20}, annotations={HAMI: "GPU-a,10,15360,100,NVIDIA-Tesla T4,0,true:" * 2}),
            "T4",
            2,
            {"mode": "hami", "clients": 10},
        ),
        (
            node(
                {GPU: 5},
                annotations={
                    HAMI: json.dumps([{"type": "NVIDIA A10", "count": 5, "devmem": 23028}])
                },
            ),
            "A10",
            1,
            {"mode": "hami", "clients": 5},
        ),
        (node({GPU: 4}, gfd("Tesla-T4", 4), annotations={HAMI: "[{"}), "T4", 4, None),
        (
            node({GPU: 1}, gfd("Tesla-T4", 1), annotations={HAMI: "GPU-a,10,15360,100,Tesla T4:"}),
            "T4",
            1,
            None,
        ),
        (
            node({"tencent.com/vcuda-core": 200, "tencent.com/vcuda-memory": 118}),
            {"name": "unknown", "memory": "15360Mi"},
            2,
            {"mode": "vcuda"},
        ),
        (node({GPU: 4}, {TYPE: "g4dn.xlarge"}), "T4", 1, SLICED),
        (node({GPU: 4}, {TYPE: "g5.12xlarge"}), "A10G", 4, None),
        (node({GPU: 2}, {TYPE: "Standard_NC48ads_A100_v4"}), "A100-80GB", 2, None),
        (node({GPU: 3}), {"name": "unknown", "memory": "16384Mi"}, 3, None),
    ],
)
def test_a_nodes_cards_and_sharing(given, gpu, count, sharing):
    (pool,) = imported(given).sections["pools"].values()
    assert (pool["gpu"], pool["gpusPerNode"], pool.get("sharing")) == (gpu, count, sharing)


@pytest.mark.parametrize(
    ("odd", "why"),
    [
        (node({GPU: 7}, gfd(A100, 8), "odd"), "advertises 7 nvidia.com/gpu, which is no sharing"),
        (node({GPU: 1, f"{MIG}1g.5gb": 7}, gfd(A100, 2), "odd"), "which is no sharing mode"),
        (
            node(
                {GPU: 7},
                gfd(f"{A100}-MIG-1g.5gb", 7) | {"nvidia.com/mig.config.state": "failed"},
                "odd",
            ),
            "state is failed",
        ),
        (node({GPU: 4}, gfd("Tesla-T4", 4), "odd", ready="False"), "is not ready"),
        (node({}, {f"{GPU}.present": "true"}, "odd"), "has cards but advertises none"),
        (node({"amd.com/gpu": 8}, name="odd"), "offers amd.com/gpu"),
    ],
)
def test_a_node_that_no_pool_describes_is_listed(odd, why):
    found = imported(T4, odd)
    assert found.sections["pools"]["t4"]["nodeNames"] == ["n1"]
    (line,) = found.left_out
    assert line.startswith("The node odd ")
    assert why in line


@pytest.mark.parametrize(
    ("labels", "info", "distribution", "image"),
    [
        (
            {"eks.amazonaws.com/compute-type": "auto"},
            {"osImage": "Bottlerocket (EKS Auto)"},
            "eks",
            "auto-mode",
        ),
        (
            {},
            {"kubeletVersion": "v1.33.5-eks-1", "osImage": "Bottlerocket OS 1.54.0"},
            "eks",
            "bottlerocket",
        ),
        ({"eks.amazonaws.com/x": "y"}, {"kubeletVersion": "v1.33.5+k3s1"}, "k3s", None),
        ({}, {"osImage": "Ubuntu 22.04.5 LTS"}, "kubeadm", "ubuntu22.04"),
    ],
)
def test_the_distribution_and_the_image(labels, info, distribution, image):
    sections = imported(node({GPU: 4}, gfd("Tesla-T4", 4) | labels, **info)).sections
    assert sections["cluster"]["distribution"] == distribution
    assert sections["pools"]["t4"].get("image") == image


def test_a_gke_pool_keeps_its_name_and_is_not_created():
    labels = {
        f"{GKE}nodepool": "infer",
        f"{GKE}accelerator": "nvidia-l4",
        f"{GKE}gpu-sharing-strategy": "mps",
        f"{GKE}max-shared-clients-per-gpu": "3",
        TYPE: "g2-standard-24",
    }
    taints = {"taints": [{"key": GPU, "value": "present", "effect": "NoSchedule"}]}
    found = imported(node({GPU: 6}, labels, spec=taints), context="gke_my-project_us-east4_ml")
    cluster = {"platform": "gke", "name": "ml", "project": "my-project", "location": "us-east4"}
    assert (cluster | {"create": False}).items() <= found.sections["cluster"].items()
    assert found.sections["pools"]["infer"] == {
        "gpu": "L4",
        "gpusPerNode": 2,
        "machineType": "g2-standard-24",
        "nodes": 1,
        "create": False,
        "sharing": {"mode": "mps", "clients": 3},
    }
    assert "gpustack/pool=infer" in found.comments["pools", "infer"][0]


def test_the_lowest_of_a_namespaces_quotas_counts():
    quotas = [
        inside("a/one", spec={"hard": {f"requests.{GPU}": "3", "memory": "1Ti"}}),
        inside("a/two", spec={"hard": {f"requests.{GPU}": "2", f"requests.{MIG}1g.5gb": "1"}}),
        inside("a/few", spec={"hard": {f"requests.{GPU}": "1"}, "scopes": ["BestEffort"]}),
        inside("b/one", spec={"hard": {GPU: "1"}}),
    ]
    found = imported(T4, namespaces="abc", resourcequotas=quotas)
    assert found.sections["tenants"] == {
        "a": {"create": False, "pools": {"t4": {"shares": 2}}, "memory": "1Ti"},
        "b": {"create": False, "pools": {"t4": {"shares": 1}}},
    }
    assert "Kubernetes ignores it" in found.comments["tenants", "b", "pools"][0]
    assert found.left_out == [
        f"a has a quota on {MIG}1g.5gb, which no pool grants.",
        "The quota a/few counts only some pods. It stays.",
    ]


def test_a_pod_on_hami_that_states_no_memory_holds_a_cards():
    hami = node({GPU: 10}, annotations={HAMI: "GPU-a,10,15360,100,Tesla T4:"})
    sections = imported(hami, pods=[pod("a/p", {GPU: "1", f"{GPU}cores": "30"})]).sections
    assert sections["tenants"]["a"]["pools"] == {
        "t4-hami": {"gpuPercent": 30, "gpuMemory": "14853Mi"}
    }


def test_the_clusters_own_namespaces_are_no_tenants():
    names = ["kube-system", "openshift-monitoring", "default"]
    pods = [pod(f"{name}/p", {GPU: "1"}) for name in names]
    sections = imported(T4, namespaces=names, pods=pods).sections
    assert list(sections["tenants"]) == ["default"]
    assert sections["cluster"]["exemptNamespaces"] == ["openshift-monitoring"]


def test_what_the_planner_refuses_is_listed():
    quota = inside("a/q", spec={"hard": {f"requests.{GPU}": "1", "limits.example.com/nic": "2"}})
    found = imported(T4, resourcequotas=[quota])
    assert not found.sections["tenants"]["a"].get("quota")
    assert found.left_out[0].startswith("tenants.a.quota.limits.example.com/nic cannot be written")


def test_a_pool_that_the_planner_refuses_is_left_out_whole():
    def on_gke(name, clients):
        labels = {
            "nodepool": name,
            "accelerator": "nvidia-l4",
            "max-shared-clients-per-gpu": clients,
        }
        labels = {GKE + key: str(value) for key, value in labels.items()}
        return node({GPU: clients}, labels | {TYPE: "g2-standard-8"}, name)

    found = imported(on_gke("few", 2), on_gke("many", 99), context="gke_my-project_us-east4_ml")
    assert list(found.sections["pools"]) == ["few"]
    assert found.left_out[-1].startswith("pools.many cannot be written, because clients is 99")


def test_progress_is_told_page_by_page():
    lines = []
    Reading(Cluster(nodes=[T4] * 1200), lines.append)
    assert lines == ["Read 500 nodes", "Read 1,000 nodes", "Read 1,200 nodes"]


@pytest.mark.parametrize("count", [0, 60])
def test_text_from_the_cluster_stays_text(tmp_path, count):
    names = ["1e3", "no", "0o17", "null", "2024-01-01", "007", *(f"t{n}" for n in range(count))]
    nodes = [node({GPU: 4}, gfd("Tesla-T4", 4), name) for name in names[:6]]
    subjects = [{"kind": "User", "name": name} for name in ("a: #b", "{x}, [y]", "'\"", "é ${z}")]
    role = {"kind": "ClusterRole", "name": "view"}
    context = "a\nconfig: {}\x1b[0m"
    found = imported(
        *nodes,
        context=context,
        namespaces=names,
        pods=[pod(f"{name}/p", {GPU: "1"}, "no") for name in names],
        rolebindings=[inside("no/r", roleRef=role, subjects=subjects)],
    )
    text, others = stack_files(found, context)
    assert bool(others) == bool(count)
    for name, content in {"Pulumi.a.yaml": text, **others}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8")
    spec = report_on(lone_file(tmp_path / "Pulumi.a.yaml")).spec
    assert spec.cluster.context == context
    assert sorted(spec.tenants) == sorted(names)
    assert spec.pools["t4"].node_names == sorted(names[:6])
    assert spec.tenants["no"].access.view == [f"user:{each['name']}" for each in subjects]
    assert (
        text.count("# Guess: ") + sum(t.count("# Guess: ") for t in others.values())
        == found.guesses
    )


def test_a_cluster_without_gpus_is_refused():
    with pytest.raises(CannotImportError, match=r"no node of lab advertises GPUs.*gpustack init"):
        imported(node({}))


@pytest.mark.slow
def test_an_unreachable_cluster_leaves_no_folder(tmp_path):
    config = {
        "clusters": [{"name": "c", "cluster": {"server": "https://127.0.0.1:1"}}],
        "contexts": [{"name": "c", "context": {"cluster": "c"}}],
    }
    (tmp_path / "config").write_text(yaml.safe_dump(config))
    done = gpustack("import", "new", "--kubeconfig=config", "--context=c", cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.startswith("error: cannot reach Kubernetes at https://127.0.0.1:1")
    assert not (tmp_path / "new").exists()


def test_a_folder_that_holds_files_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    done = gpustack("import", ".", "--kubeconfig=none", cwd=tmp_path)
    assert done.returncode == 2
    assert "already has notes.txt" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
