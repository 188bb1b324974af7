"""vcuda as someone without gpustack would deploy it, under other names."""

from gpustack.sandbox.machines import Card, Driver, Machine
from gpustack.sandbox.vcuda.fit import CORE, MEMORY

MACHINE = Machine("two-cards", cards=(Card("T4"),) * 2, driver=Driver(), containerd=1, cgroup=1)
MOUNTS = {
    "/var/lib/kubelet/device-plugins": "/var/lib/kubelet/device-plugins",
    "/etc/gpu-manager/vm": "/etc/gpu-manager/vm",
    "/etc/gpu-manager/vdriver": "/etc/gpu-manager/vdriver",
    "/var/run": "/var/run",
    "/sys/fs/cgroup": "/sys/fs/cgroup",
    "/usr/local/host": "/usr",
}
SOCKET = "--container-runtime-endpoint=/var/run/containerd/containerd.sock"


def manager(*, flags=SOCKET, mounts=MOUNTS, privileged=True, level="2", **more):
    container = {
        "name": "main",
        "image": "example.com/cutter",
        "env": [
            {"name": "NODE_NAME", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
            {"name": "LOG_LEVEL", "value": level},
            {"name": "EXTRA_FLAGS", "value": flags},
        ],
        "securityContext": {"privileged": privileged},
        "volumeMounts": [{"name": f"v{n}", "mountPath": path} for n, path in enumerate(mounts)],
    }
    volumes = [{"name": f"v{n}", "hostPath": {"path": p}} for n, p in enumerate(mounts.values())]
    return {"spec": {"hostPID": True, "containers": [container], "volumes": volumes, **more}}


def pod(*amounts, name="work", **more):
    containers = [
        {"name": f"c{n}", "image": "cuda", "resources": {"limits": {CORE: str(c), MEMORY: str(m)}}}
        for n, (c, m) in enumerate(amounts)
    ]
    spec = {"containers": containers, **more}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
