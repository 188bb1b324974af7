"""Clusters that people made before gpustack came, with labels as each maker's sources show."""

import dataclasses
import json
import subprocess
import sys

from gpustack.kube.kinds import KINDS, id_of
from gpustack.sandbox.cards import card_for
from gpustack.sandbox.gpu_operator import GpuOperator
from gpustack.sandbox.gpu_operator.installed import install
from gpustack.sandbox.gpu_operator.policy import POLICIES
from gpustack.sandbox.gpu_operator.repository import NEWEST, default_values
from gpustack.sandbox.machines import DevicePlugin, Distribution, Driver, Machine, Taint
from gpustack.sandbox.waiting import wait_for
from tests.cli.commands import in_process
from tests.lifecycle import gpu_pods, outcome

GPU = "nvidia.com/gpu"
EMPTY = {"cluster": {"platform": "existing", "name": "empty", "context": "theirs"}}
TOLERATES = {"tolerations": [{"operator": "Exists"}]}
_K3S = "/run/k3s/containerd/containerd.sock"
_SLICES = "version: v1\nsharing: {timeSlicing: {resources: [{name: nvidia.com/gpu, replicas: 4}]}}"


@dataclasses.dataclass
class Maker:
    node: dict
    """What its machines have in common."""
    values: dict | None
    """For its operator. With None, the nodes have a bare device plugin."""
    namespace: str = "gpu-operator"
    policy: str = "cluster-policy"


def _toolkit(**env):
    return {"toolkit": {"env": [{"name": key, "value": value} for key, value in env.items()]}}


_OWN_DRIVER = {"driver": {"enabled": False}, "toolkit": {"enabled": False}}
MAKERS = {
    "kubeadm": Maker({"os_image": "Ubuntu 22.04.5 LTS"}, {}, "nvidia", "ours"),
    "k3s": Maker(
        {"distribution": Distribution("+k3s1", socket=_K3S)}, _toolkit(CONTAINERD_SOCKET=_K3S)
    ),
    "rke2": Maker(
        # On EC2.
        {"distribution": Distribution("+rke2r1", socket=_K3S), "provider_id": "aws:///a/i-1"},
        _toolkit(CONTAINERD_SOCKET=_K3S),
    ),
    "k0s": Maker(
        {"distribution": Distribution("+k0s", socket="/run/k0s/containerd.sock")},
        _toolkit(CONTAINERD_SOCKET="/run/k0s/containerd.sock"),
    ),
    "microk8s": Maker({"labels": {"microk8s.io/cluster": "true"}}, {}, "gpu-operator-resources"),
    "talos": Maker(
        {"os": "talos", "os_image": "Talos (v1.13.0)", "driver": Driver(folder="/usr/local")},
        _OWN_DRIVER | {"hostPaths": {"driverInstallDir": "/usr/local"}},
    ),
    "openshift": Maker(
        {
            "labels": {"node.openshift.io/os_id": "rhcos"},
            "os_image": "Red Hat Enterprise Linux CoreOS 9.6.20251105-0 (Plow)",
            "distribution": Distribution(runtime="cri-o://1.33.5"),
        },
        {},
        "nvidia-gpu-operator",
        "gpu-cluster-policy",
    ),
    "eks": Maker(
        {
            "labels": {"eks.amazonaws.com/nodegroup": "gpus"},
            "os_image": "Amazon Linux 2023.9.20251110",
            "distribution": Distribution("-eks-113cf36"),
            "taints": (Taint(GPU, "true"),),
        },
        None,
    ),
    "aks": Maker(
        {
            "labels": {
                "kubernetes.azure.com/cluster": "MC_ml_lab_eastus",
                "kubernetes.azure.com/agentpool": "gpunp",
                "kubernetes.azure.com/accelerator": "nvidia",
            },
            "taints": (Taint("sku", "gpu"),),
            "distribution": Distribution(own_runtime="nvidia-container-runtime"),
            "driver": Driver(),
        },
        _OWN_DRIVER | {"daemonsets": TOLERATES},
    ),
}
# By node: its cards, its type on EC2, and the entry of the device plugin's config.
_NODES = {
    "big-1": ("A100-40GB", 8, "p4d.24xlarge", "whole"),
    "small-1": ("L4", 1, "g6.xlarge", "sliced"),
    "small-2": ("L4", 1, "g6.xlarge", "sliced"),
}
OFFERED = {"big-1": {GPU: 8}, "small-1": {GPU: 4}, "small-2": {GPU: 4}}


class Cluster:
    """8 A100s and 8 slices of L4s. `vision` has a quota and uses both, and `lab` has none."""

    def __init__(self, rehearsal, name):
        self.rehearsal, self.kube, maker = rehearsal, rehearsal.kube, MAKERS[name]
        self.folder = rehearsal.world.folder / "imported"
        for node, (card, count, instance, entry) in _NODES.items():
            labels = {"size": node.partition("-")[0], **maker.node.get("labels", {})}
            plugin = None
            if maker.values is None:
                labels["node.kubernetes.io/instance-type"] = instance
                plugin = DevicePlugin(OFFERED[node])
            else:
                labels["nvidia.com/device-plugin.config"] = entry
            cards = (card_for(card),) * count
            machine = Machine(node, "64", "512Gi", cards=cards, **maker.node | {"labels": labels})
            rehearsal.world.kubelet.join(machine, plugin)
        if maker.values is not None:
            self._install_operator(maker, name)
        wait_for(lambda: self.offered() == OFFERED, "the GPUs", timeout=120)

        for namespace in ("vision", "lab", "web"):
            self.create("Namespace", namespace)
        hard = {f"requests.{GPU}": "6", "cpu": "40", "pods": "50"}
        self.create(
            "ResourceQuota", "vision/team", {"spec": {"hard": hard}}, by="argocd-controller"
        )
        defaults = {"type": "Container", "defaultRequest": {"cpu": "500m"}}
        self.create("LimitRange", "vision/team", {"spec": {"limits": [defaults]}})
        self._bind("vision/team", "edit", {"kind": "Group", "name": "vision@example.edu"})
        self.create("Secret", "vision/login", {"stringData": {"password": "hunter2-hunter2"}})
        for namespace, work in (
            ("vision", gpu_pods(2, name="train", nodeSelector={"size": "big"}, **TOLERATES)),
            ("vision", gpu_pods(3, name="serve", nodeSelector={"size": "small"}, **TOLERATES)),
            ("lab", gpu_pods(1, name="notebook", nodeSelector={"size": "small"}, **TOLERATES)),
            ("web", gpu_pods(1, {}, name="site")),
        ):
            assert outcome(rehearsal, namespace, work) == {"running": work["spec"]["replicas"]}

    def create(self, kind, id, content=None, *, by="kubectl-create"):
        namespace, _, name = id.rpartition("/")
        body = {"metadata": {"name": name}, **(content or {})}
        self.kube.create(KINDS[kind].collection(namespace), body, fieldManager=by)

    def reader(self, resources=("*",), name="reader"):
        """The kubeconfig of someone who may only get and list."""
        rule = {"apiGroups": ["*"], "resources": list(resources), "verbs": ["get", "list"]}
        self.create("ClusterRole", name, {"rules": [rule]})
        self._bind(name, name, {"kind": "User", "name": name})
        api, path = self.rehearsal.world.api, self.rehearsal.world.folder / name
        path.write_text(api.kubeconfig({"token": api.token, "as": name}, context="admin@ml-lab"))
        return path

    def run(self, *command, cwd=None, status=0):
        done = subprocess.run(
            list(map(str, command)),
            cwd=cwd or self.folder,
            env=self.rehearsal.command_environment(),
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout if status == 0 else done.stdout + done.stderr

    def adopt(self):
        """Imports as a reader, and leaves the project ready for an administrator to deploy."""
        config = self.reader()
        said = self.run("gpustack", "import", self.folder, "--kubeconfig", config, cwd="/")
        self.stack_file = self.folder / "stacks/Pulumi.ml-lab.yaml"
        self.first_findings = self.findings()
        config.write_text(self.rehearsal.world.api.kubeconfig(context="admin@ml-lab"))
        (self.folder / ".venv").symlink_to(sys.prefix)
        self.run("pulumi", "stack", "init", "ml-lab")
        return said

    def edit(self, old, new):
        text = self.stack_file.read_text()
        assert old in text, text
        self.stack_file.write_text(text.replace(old, new, 1))

    def findings(self, status=0):
        where = {"cwd": self.folder, "env": self.rehearsal.command_environment()}
        done = in_process("plan", "ml-lab", "--live", "--format=json", **where)
        assert done.returncode == status, done.stdout + done.stderr
        found = {}
        for each in json.loads(done.stdout)["stacks"][0]["findings"]:
            key = each["code"], each["path"]
            found[key] = f"{found.get(key, '')}{each['message']}; {each['fix']}\n"
        return found

    def status(self):
        return json.loads(self.run("gpustack", "status", "ml-lab", "--format=json"))

    def up(self):
        self.run("pulumi", "up", "--yes", "--skip-preview")

    def offered(self):
        return {node.name: node.advertised for node in self.rehearsal.nodes() if node.advertised}

    def pods(self):
        return {id_of(pod): pod["metadata"]["uid"] for pod in self.kube.items("/api/v1/pods")}

    def restart(self, namespace):
        """Deletes its pods, and returns how many of each workload then run."""
        self.kube.delete(f"/api/v1/namespaces/{namespace}/pods", gracePeriodSeconds=0)
        return {w.name: w.running for w in self.rehearsal.workloads() if w.namespace == namespace}

    def snapshot(self):
        kinds = """ClusterPolicy ConfigMap DaemonSet LimitRange Namespace Node PriorityClass
            ResourceQuota RoleBinding ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding"""
        return {
            (kind, id_of(each)): [
                *(each["metadata"].get(key) or None for key in ("uid", "labels", "annotations")),
                *(each.get(key) for key in ("spec", "data", "subjects")),
            ]
            for kind in kinds.split()
            for each in (self.kube.find(KINDS[kind].collection()) or {}).get("items", ())
        }

    def _bind(self, id, role, subject):
        content = {"roleRef": {"kind": "ClusterRole", "name": role}, "subjects": [subject]}
        self.create("RoleBinding" if "/" in id else "ClusterRoleBinding", id, content)

    def _install_operator(self, maker, name):
        operator = next(each for each in self.rehearsal.stand_ins if isinstance(each, GpuOperator))
        operator.controller.own_nfd = True
        install(self.kube, maker.namespace, default_values(NEWEST), maker.policy)
        entries = {"whole": "version: v1", "sliced": _SLICES}
        self.create("ConfigMap", f"{maker.namespace}/slices", {"data": entries})
        spec = maker.values | {"devicePlugin": {"config": {"name": "slices", "default": "whole"}}}
        if name == "aks":
            spec["operator"] = {"runtimeClass": "nvidia-container-runtime"}
        self.kube.patch(f"{POLICIES}/{maker.policy}", {"spec": spec}, fieldManager="helm")
