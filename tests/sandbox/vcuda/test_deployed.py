"""The stand-in and its real second scheduler, driven by hand."""

import json
import time

import pytest

from gpustack.sandbox.machines import DevicePlugin
from gpustack.sandbox.vcuda import Vcuda, fit
from gpustack.sandbox.vcuda.fit import ASSIGNED, CARDS, CORE, MEMORY
from gpustack.sandbox.vcuda.manager import RIGHTS
from gpustack.sandbox.waiting import wait_for
from gpustack.sandbox.world import StandIn
from tests.sandbox.vcuda.vcuda_by_hand import MACHINE, manager, pod

pytestmark = pytest.mark.engine

RBAC = "/apis/rbac.authorization.k8s.io/v1"
SYSTEM = "/api/v1/namespaces/kube-system"
SCHEDULER = {
    "metadata": {"name": "placer"},
    "spec": {
        "serviceAccountName": "placer",
        "containers": [
            {
                "name": "a",
                "image": "scheduler",
                "command": ["/usr/local/bin/kube-scheduler", "--config", "/etc/placer/file"],
                "volumeMounts": [{"name": "config", "mountPath": "/etc/placer"}],
            },
            {"name": "b", "image": "b", "command": ["gpu-admission", "--address=127.0.0.1:4000"]},
        ],
        "volumes": [{"name": "config", "configMap": {"name": "placer"}}],
    },
}


class TwoCards(StandIn):
    def start(self):
        self.world.kubelet.join(MACHINE)


def config(**more):
    extender = {"urlPrefix": "http://localhost:4000/scheduler", "filterVerb": "predicates", **more}
    document = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "leaderElection": {"leaderElect": False},
        "profiles": [{"schedulerName": "placer"}],
        "extenders": [extender],
    }
    return {"metadata": {"name": "placer"}, "data": {"file": json.dumps(document)}}


def test_vcuda_deployed_by_hand(rehearse, monkeypatch):
    rehearsal = rehearse({"cluster": {"platform": "two-cards"}}, stand_ins=[TwoCards, Vcuda])
    kube, world = rehearsal.kube, rehearsal.world

    def until(condition):
        wait_for(condition, "vcuda", check=world.check)

    def grant(account, role, rights=None):
        if rights:
            rules = [{"apiGroups": [""], "resources": [r], "verbs": v} for r, v in rights.items()]
            kube.create(f"{RBAC}/clusterroles", {"metadata": {"name": role}, "rules": rules})
        subject = {"kind": "ServiceAccount", "name": account, "namespace": "kube-system"}
        binding = {"roleRef": {"kind": "ClusterRole", "name": role}, "subjects": [subject]}
        kube.create(f"{RBAC}/clusterrolebindings", {"metadata": {"generateName": "b"}, **binding})

    def run(name, amount, scheduler="placer"):
        (result,) = rehearsal.apply("default", pod(amount, name=name, schedulerName=scheduler))
        return result

    def waits_because():
        first = rehearsal.workloads()[0]
        assert first.pending == 1
        return first.reasons[0]

    for account in ("cutter", "placer"):
        kube.create(f"{SYSTEM}/serviceaccounts", {"metadata": {"name": account}})
    labels = {"app": "cutter"}
    template = {"metadata": {"labels": labels}, **manager(serviceAccountName="cutter")}
    spec = {"selector": {"matchLabels": labels}, "template": template}
    daemon_set = {"metadata": {"name": "cutter"}, "spec": spec}
    kube.create("/apis/apps/v1/namespaces/kube-system/daemonsets", daemon_set)
    until(lambda: "cutter may not get pods" in str(rehearsal.problems()))
    assert rehearsal.nodes()[0].advertised == {}
    grant("cutter", "cutter", RIGHTS)
    until(lambda: rehearsal.nodes()[0].advertised == {CORE: 200, MEMORY: 117})

    run("first", (60, 10))
    assert waits_because() == "no scheduler named placer runs in this cluster"
    kube.create(f"{SYSTEM}/configmaps", config(enableHttps=False))
    kube.create(f"{SYSTEM}/pods", SCHEDULER)
    assert "may not list pods" in waits_because()
    grant("placer", "system:kube-scheduler")
    assert "may not patch pods" in waits_because()
    grant("placer", "patcher", {"pods": ["patch"]})
    assert 'unknown field "extenders[0].enableHttps"' in waits_because()
    kube.patch(f"{SYSTEM}/configmaps/placer", config(urlPrefix="http://127.0.0.1:3456/scheduler"))
    assert "its extender is at http://127.0.0.1:4000" in waits_because()
    kube.patch(f"{SYSTEM}/configmaps/placer", config())
    assert 'cannot list resource "storageclasses"' in waits_because()
    grant("placer", "system:volume-scheduler")
    kube.patch(f"{SYSTEM}/configmaps/placer", config(enableHTTPS=False))

    assert run("second", (60, 10)).running == 1
    notes = [p["metadata"]["annotations"] for p in kube.items("/api/v1/namespaces/default/pods")]
    assert sorted((n[f"{CARDS}0"], n[ASSIGNED]) for n in notes) == [("0", "true"), ("1", "true")]

    # A busy machine can stall the stand-in for longer than kube-scheduler waits by default.
    record, stalls = fit.record, iter([6])
    monkeypatch.setattr(
        fit, "record", lambda *a, **k: time.sleep(next(stalls, 0)) or record(*a, **k)
    )
    assert run("stalled", (10, 1)).running == 1

    too_wide = run("too-wide", (60, 10))
    assert too_wide.pending == 1
    assert "no single card has room" in too_wide.reasons[0]
    unchecked = run("unchecked", (60, 10), "default-scheduler")
    assert unchecked.failed == 1
    assert "no free node" in unchecked.reasons[0]

    kube.delete(f"{SYSTEM}/pods/placer")
    until(lambda: not world.processes.is_running("kube-scheduler-vcuda"))
    assert world.schedulers == {"default-scheduler"}
    world.kubelet.advertise(MACHINE.name, DevicePlugin({"nvidia.com/gpu": 2}))
    until(lambda: "a second device plugin" in str(rehearsal.problems()))
    assert rehearsal.nodes()[0].advertised == {"nvidia.com/gpu": 2}
