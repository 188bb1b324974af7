"""A platform and a program that need no planner, so that the sandbox is tested by itself."""

import textwrap

from gpustack.sandbox.machines import DevicePlugin, Machine
from gpustack.sandbox.world import StandIn

GPU = "nvidia.com/gpu"
SPEC = {
    "cluster": {"platform": "one-node"},
    "tenants": {"small": {"shares": 1}, "large": {"shares": 10}},
}
PROGRAM = textwrap.dedent("""
    import os, pulumi, pulumi_kubernetes as k8s

    config = pulumi.Config()
    provider = k8s.Provider("cluster", kubeconfig=config.require("kubeconfig"))
    options = pulumi.ResourceOptions(provider=provider, protect=True)
    for name, tenant in config.require_object("tenants").items():
        if tenant.get("create", True):
            namespace = k8s.core.v1.Namespace(name, metadata={"name": name}, opts=options)
            k8s.core.v1.ResourceQuota(
                name,
                metadata={"name": "gpus", "namespace": namespace.metadata.name},
                spec={"hard": {"requests.nvidia.com/gpu": str(tenant["shares"])}},
                opts=options,
            )
    pulumi.export("cluster", config.require_object("cluster"))
    pulumi.export("environment", pulumi.Output.secret(dict(os.environ)))
""")


class OneNode(StandIn):
    """One node with four time-shared GPUs, of which a container may have one."""

    def start(self):
        plugin = DevicePlugin({GPU: 4}, lambda _, count: "at most 1 share" if count > 1 else None)
        self.world.kubelet.join(Machine("only", labels={"gpustack/pool": "t4"}), plugin)

    def rewrite(self, config):
        return config | {"gpustack:kubeconfig": self.world.api.kubeconfig()}


def pod_spec(gpus=1, **more):
    container = {"name": "main", "image": "cuda", "resources": {"limits": {GPU: gpus}}}
    return {"containers": [container], **more}


def pod(name, gpus=1, **more):
    spec = pod_spec(gpus, **more)
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def workload(kind, count, gpus=1, name="work", **more):
    labels = {"app": name}
    template = {"metadata": {"labels": labels}, "spec": pod_spec(gpus, **more)}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    if kind == "Job":
        template["spec"]["restartPolicy"] = "Never"
        spec = {"template": template, "parallelism": count}
    elif kind != "DaemonSet":
        spec["replicas"] = count
    version = "batch/v1" if kind == "Job" else "apps/v1"
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}
