"""The resource types in this process, against one rehearsal's Kubernetes and vCenter."""

import contextlib
import copy
import functools
import itertools

import pytest

import vsphere
from gpustack.kube import Kube, drain
from gpustack.kube.kinds import annotation
from gpustack.platforms.anthos import rollout
from gpustack.platforms.anthos.gkectl_pool import GkectlPool
from gpustack.platforms.anthos.passthrough import Passthrough
from gpustack.provider import Context, ProviderError
from gpustack.sandbox.faults import Fault
from gpustack.sandbox.waiting import wait_for
from tests.examples import example
from tests.lifecycle import gpu_pods, outcome

pytestmark = pytest.mark.engine

HOST = "esxi-01.example.com"
ALLOW = ["reboot-hosts", "edit-affinity-rules"]
INPUTS = {
    "cluster": "user-cluster1",
    "pool": "p4",
    "nodes": 2,
    "labels": {"a": "b"},
    "taints": [],
    "hosts": [HOST],
    "gpu": "P4",
    "deviceIds": [0x1BB3],
    "gpuMemoryMib": 7680,
    "gpus": 1,
    "directPath": "fixed",
}
FUTURE = INPUTS | {"pool": "future", "template": "t"}
"""A pool whose nodes do not exist yet."""
RESOURCE = Passthrough()


class Killed(BaseException):
    """Passes every handler, as the end of the process would."""


class Site:
    def __init__(self, rehearsal):
        self.rehearsal, self.kube, self.anthos = rehearsal, rehearsal.kube, rehearsal.platform
        self.vcenter = self.anthos.vcenter
        self.host = self.vcenter.host(HOST)
        self.said = []
        self.owner = RESOURCE.mark(self.context(), INPUTS)

    def context(self, allow=ALLOW, **more):
        vcenter = self.vcenter
        config = {
            "server": vcenter.server,
            "thumbprint": vcenter.thumbprint,
            "allow": allow,
            "user": vcenter.user,
            "password": vcenter.password,
            "kubeconfig": str(self.rehearsal.kubeconfig),
            "clusterFile": str(self.anthos.cluster_file),
            "adminKubeconfig": str(self.anthos.admin_kubeconfig),
            **more,
        }
        return Context("urn", config, timeout=120, log=lambda _, line: self.said.append(line))

    def attach(self, allow=ALLOW):
        return RESOURCE.create(self.context(allow), INPUTS).state

    def detach(self):
        RESOURCE.delete(self.context(), self.owner, {}, INPUTS)

    def drift(self):
        return RESOURCE.read(self.context(), self.owner, {}, INPUTS).inputs["drift"]

    def switch_passthrough_off(self):
        self.host.reboots = 0
        for function in self.host.functions:
            function.enabled = function.active = False

    @property
    def vms(self):
        return self.anthos.vms("p4")

    def cordoned(self):
        nodes = self.kube.items("/api/v1/nodes")
        return [node["metadata"]["name"] for node in nodes if node["spec"].get("unschedulable")]

    def snapshot(self):
        cluster = self.anthos.cluster
        fields = ("on", "devices", "memory_locked", "reservation_mib", "extra_config")
        nodes = [self.kube.get(f"/api/v1/nodes/{vm.name}") for vm in self.vms]
        return copy.deepcopy(
            [
                [(vm.host.name, [getattr(vm, field) for field in fields]) for vm in self.vms],
                {r.name: (r.enabled, sorted(vm.name for vm in r.vms)) for r in cluster.rules},
                {vm.name: each for vm, each in cluster.drs_overrides.items()},
                {vm.name: each for vm, each in cluster.ha_overrides.items()},
                [(n["metadata"]["labels"], n["metadata"].get("annotations")) for n in nodes],
                self.cordoned(),
            ]
        )

    def assert_attached(self):
        assert [len(vm.cards) for vm in self.vms] == [1, 1]
        assert len({vm.held[0].address for vm in self.vms}) == 2
        assert (self.cordoned(), self.host.in_maintenance, self.drift()) == ([], False, None)
        assert self.host.reboots <= 1


@pytest.fixture(scope="module")
def shared(rehearse_for_module):
    pool = {"create": False, "gpu": "P4", "nodes": 2, "hosts": [HOST]}
    site = Site(rehearse_for_module(example("anthos-passthrough", {"pools.p4": pool})))

    def is_annotated():
        nodes = site.kube.items("/api/v1/nodes")
        return all(annotation(node, "node.alpha.kubernetes.io/ttl") for node in nodes)

    # Kubernetes adds this a moment after a node joins, and the snapshots compare annotations.
    wait_for(is_annotated, "Kubernetes to annotate the nodes")
    return site


@pytest.fixture
def site(shared, monkeypatch):
    quick = functools.partial(vsphere.connect, timeouts=vsphere.Timeouts(poll=0.01))
    monkeypatch.setattr(vsphere, "connect", quick)
    shared.switch_passthrough_off()
    shared.said.clear()
    shared.vcenter.tasks.clear()  # As after ten quiet minutes. Every step reads the recent ones.
    before = shared.snapshot()
    yield shared
    shared.vcenter.faults.clear()
    shared.detach()
    assert shared.snapshot() == before
    assert shared.host.reboots <= 1


@pytest.mark.parametrize("missing", ALLOW)
def test_without_consent_nothing_changes(site, missing):
    before = site.snapshot()
    with pytest.raises(ProviderError, match=missing):
        site.attach([word for word in ALLOW if word != missing])
    assert site.snapshot() == before
    assert not any(card.enabled for card in site.host.gpus)


def test_one_node_at_a_time_and_cordoned_before_it_stops(site):
    RESOURCE.preview(site.context(), None, INPUTS)
    assert all(f"Cordon and drain node {vm.name}" in site.said[0] for vm in site.vms)
    assert f"{HOST}" in site.said[0]
    seen = []
    site.vcenter.faults.inject(lambda: seen.append(site.cordoned()), "ShutdownGuest", times=None)
    site.attach()
    assert sorted(seen) == sorted([vm.name] for vm in site.vms)
    site.assert_attached()
    site.kube.patch(f"/api/v1/nodes/{site.vms[0].name}", {"metadata": {"labels": {"a": None}}})
    assert site.drift() == {site.vms[0].name: "has lost labels"}


def test_somebody_elses_cordon_stays(site):
    path = f"/api/v1/nodes/{site.vms[0].name}"
    site.kube.patch(path, {"spec": {"unschedulable": True}})
    site.attach()
    assert site.cordoned() == [site.vms[0].name]
    site.kube.patch(path, {"spec": {"unschedulable": None}})


def test_a_disruption_budget_holds(site, monkeypatch):
    first = min(site.vms, key=lambda vm: vm.name)
    pods = gpu_pods(1, {}, nodeSelector={"kubernetes.io/hostname": first.name})
    assert outcome(site.rehearsal, "default", pods) == {"running": 1}
    budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets"
    spec = {"minAvailable": 1, "selector": {"matchLabels": {"app": "work"}}}
    site.kube.create(budgets, {"metadata": {"name": "work"}, "spec": spec})
    (pod,) = site.kube.items("/api/v1/namespaces/default/pods")
    boots = first.boots
    with monkeypatch.context() as patch:
        patch.setattr(rollout, "DRAIN_TIMEOUT", 0.5)
        with pytest.raises(ProviderError, match=r"default/work-.*disruption budget"):
            site.attach()
    assert (first.on, first.boots, site.cordoned()) == (True, boots, [])

    site.kube.delete(f"{budgets}/work")
    site.attach()
    site.assert_attached()
    assert not site.kube.find(f"/api/v1/namespaces/default/pods/{pod['metadata']['name']}")
    site.rehearsal.clear_workloads()


def test_nodes_that_a_reboot_stops_are_drained_first(site, monkeypatch):
    other, seen = site.anthos.vms("default-pool")[0], []
    home = other.host
    monkeypatch.setattr(site.anthos.cluster, "drs", None)
    site.vcenter.move_vm(other, site.host)
    with pytest.raises(ProviderError, match="stop-other-vms"):
        site.attach()
    path, role = f"/api/v1/nodes/{other.name}", "node-role.kubernetes.io/control-plane"
    site.kube.patch(path, {"metadata": {"labels": {role: ""}}})
    with pytest.raises(ProviderError, match="half of the control plane"):
        site.attach([*ALLOW, "stop-other-vms"])
    with pytest.raises(ProviderError, match="half of the control plane"):
        RESOURCE.preview(site.context([*ALLOW, "stop-other-vms"]), None, FUTURE | {"nodes": 1})
    site.kube.patch(path, {"metadata": {"labels": {role: None}}})

    RESOURCE.preview(site.context([*ALLOW, "stop-other-vms"]), None, INPUTS)
    assert "auto-repair" in site.said[-1]
    site.vcenter.faults.inject(lambda: seen.extend(site.cordoned()), f"ShutdownGuest {other.name}")
    site.attach([*ALLOW, "stop-other-vms"])
    assert (seen, other.on) == ([other.name], True)
    site.assert_attached()
    site.vcenter.move_vm(other, home)


def test_no_other_node_is_drained_for_a_host_that_needs_no_reboot(site, monkeypatch):
    other = site.anthos.vms("default-pool")[0]
    home, boots = other.host, other.boots
    monkeypatch.setattr(site.anthos.cluster, "drs", None)
    monkeypatch.setattr(site.host, "needs_reboot", False)
    site.vcenter.move_vm(other, site.host)
    cordon, cordoned = drain.cordon, []
    monkeypatch.setattr(drain, "cordon", lambda *given: (cordoned.append(given[1]), cordon(*given)))
    site.attach([*ALLOW, "stop-other-vms"])
    assert sorted(cordoned) == sorted(vm.name for vm in site.vms)
    assert (other.boots, site.host.reboots) == (boots, 0)
    site.vcenter.move_vm(other, home)


@contextlib.contextmanager
def guest(site, vm):
    try:
        yield vm
    finally:
        site.anthos.admin.vms.clear()
        site.vcenter.remove_vm(vm)


@pytest.fixture
def manual(site, monkeypatch):
    """No DRS, and no VM on the host."""
    monkeypatch.setattr(site.anthos.cluster, "drs", None)
    for vm in site.host.running:
        monkeypatch.setattr(vm, "on", False)
    return site


@pytest.mark.parametrize("inputs", [INPUTS, FUTURE], ids=["nodes", "forecast"])
@pytest.mark.parametrize(
    ("name", "fields", "what"),
    [
        ("vcsa", {"addresses": ("127.0.0.1",)}, "runs vCenter"),
        ("gke-admin-ws-240324-085232", {}, "admin cluster or workstation"),
        ("gke-admin-master-hdn4z", {}, "admin cluster or workstation"),
        ("named-by-its-owner", {}, "admin cluster"),
    ],
)
def test_vcenter_and_the_admin_cluster_are_never_stopped(manual, inputs, name, fields, what):
    with guest(manual, manual.vcenter.add_vm(name, manual.host, **fields)) as vm:
        if name == "named-by-its-owner":
            manual.anthos.admin.vms.append(vm)
        with pytest.raises(ProviderError, match=f"{name} .*{what}"):
            RESOURCE.preview(manual.context([*ALLOW, "stop-other-vms"]), None, inputs)


def test_the_forecast_needs_no_consent_for_a_vcls_vm_and_warns_of_auto_repair(manual):
    with guest(manual, manual.vcenter.add_vcls(manual.host)):
        RESOURCE.preview(manual.context(), None, FUTURE)
    assert "vCLS" not in manual.said[0]
    assert "auto-repair" in manual.said[0]


@pytest.mark.parametrize(
    ("field", "value", "inputs", "reason"),
    [
        ("firmware", "bios", {"gpu": "V100-16GB", "deviceIds": [0x1DB1]}, "needs EFI"),
        ("hardware", 15, {"directPath": "dynamic"}, "hardware version 15"),
    ],
)
def test_new_nodes_are_taken_to_be_like_the_others(site, monkeypatch, field, value, inputs, reason):
    inputs = FUTURE | inputs
    for card in site.host.gpus:
        monkeypatch.setattr(card, "device_id", inputs["deviceIds"][0])
    RESOURCE.preview(site.context(), None, inputs)
    for vm in (*site.vms, *site.anthos.vms("default-pool")):
        monkeypatch.setattr(vm, field, value)
    with pytest.raises(ProviderError, match=reason):
        RESOURCE.preview(site.context(), None, inputs)


@pytest.mark.parametrize("inputs", [INPUTS, FUTURE], ids=["nodes", "forecast"])
def test_two_pools_do_not_count_on_the_same_card(site, inputs):
    other = FUTURE | {"pool": "other", "nodes": 1}
    with pytest.raises(ProviderError, match=r"do not fit .* together"):
        RESOURCE.preview(site.context(pools=[inputs, other]), None, inputs)


def test_a_pool_leaves_a_host_to_one_that_has_no_other(site, monkeypatch):
    spare = site.vcenter.host("plain-1.sandbox.invalid")
    monkeypatch.setattr(spare, "functions", list(spare.functions))
    for card in site.host.gpus:
        card.enabled = card.active = True
    for _ in range(2):
        site.vcenter.add_card(spare, "P4")
    monkeypatch.setattr(spare, "needs_reboot", True)
    inputs = INPUTS | {"hosts": [HOST, spare.name]}
    RESOURCE.preview(site.context(pools=[inputs, FUTURE]), None, inputs)
    assert f"Put host {spare.name} into maintenance mode" in site.said[0]


def test_a_repair_waits_for_gpus_only_where_software_offers_them(site, monkeypatch):
    monkeypatch.setattr(rollout, "_DRIVER_TIMEOUT", 0.2)

    def repair():
        site.detach()
        RESOURCE.update(site.context(), site.owner, {"complete": True}, INPUTS, INPUTS)

    repair()
    volume = {"name": "sockets", "hostPath": {"path": "/var/lib/kubelet/device-plugins"}}
    spec = gpu_pods(1, {}, volumes=[volume], nodeSelector={"no": "node"})["spec"]
    del spec["replicas"]
    daemons = "/apis/apps/v1/namespaces/default/daemonsets"
    site.kube.create(daemons, {"metadata": {"name": "plugin"}, "spec": spec})
    with pytest.raises(ProviderError, match="to advertise its GPUs again"):
        repair()
    site.assert_attached()
    site.kube.delete(f"{daemons}/plugin")


CHANGES = "_Task|ShutdownGuest|UpdatePassthruConfig"


@pytest.mark.parametrize("stride", [5, pytest.param(1, marks=pytest.mark.full)])
def test_a_fault_names_what_it_leaves_and_a_rerun_converges(site, stride):
    for nth in itertools.count(1, stride):
        fault = site.vcenter.faults.inject(Fault.FORBIDDEN, CHANGES, nth=nth, times=None)
        error = ""
        try:
            site.attach()
        except ProviderError as caught:
            error = str(caught)
        site.vcenter.faults.clear()
        if not fault.fired:
            break
        assert all(f"Still cordoned: {name}" in error for name in site.cordoned())
        assert all(vm.on or vm.name in error for vm in site.vms)
        assert not site.host.in_maintenance or HOST in error
        assert site.drift()
        site.attach()
        site.assert_attached()
        site.detach()
        site.switch_passthrough_off()
    assert nth > 10


@pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.full)])
def test_a_rerun_converges_after_a_kill(site, monkeypatch, stride):
    """The run ends just after its nth change to a node, or its nth step in vCenter."""
    apply, patch_node = vsphere.apply, Kube.patch

    def count():
        nonlocal left
        left -= 1
        if left == 0:
            raise Killed

    def stepwise(vcenter, steps, **options):
        for step in steps:
            apply(vcenter, [step], **options)
            count()

    def patch(kube, *arguments):
        patched = patch_node(kube, *arguments)
        if kube is not site.kube:  # That client is the sandbox's own.
            count()
        return patched

    monkeypatch.setattr(vsphere, "apply", stepwise)
    monkeypatch.setattr(Kube, "patch", patch)
    for nth in itertools.count(1, stride):
        left = nth
        try:
            site.attach()
        except Killed:
            site.attach()
        else:
            left = 0
            break
        site.assert_attached()
        site.detach()
        site.switch_passthrough_off()
    assert nth > 10


def test_gkectl_touches_only_its_own_pool(site, monkeypatch):
    monkeypatch.setenv("PATH", str(site.rehearsal.world.folder / "bin"))
    resource, file, pools = GkectlPool(), site.anthos.cluster_file, site.anthos.user_cluster.pools
    text = file.read_text()
    entry = {"name": "new", "cpus": 4, "memoryMB": 8192, "replicas": 1, "labels": {"a": "b"}}
    inputs = {"cluster": "user-cluster1", "pool": entry}
    with pytest.raises(ProviderError, match="did not make"):
        resource.create(site.context(), inputs | {"pool": entry | {"name": "default-pool"}})
    assert file.read_text() == text

    node = f"/api/v1/nodes/{site.anthos.vms('default-pool')[0].name}"
    site.kube.patch(node, {"metadata": {"labels": {"cloud.google.com/gke-nodepool": "later"}}})
    with pytest.raises(ProviderError, match="lacks the cluster's pool later"):
        resource.create(site.context(), inputs)
    role = "node-role.kubernetes.io/control-plane"
    site.kube.patch(node, {"metadata": {"labels": {role: ""}}})
    resource.preview(site.context(), None, inputs)
    labels = {"cloud.google.com/gke-nodepool": None, role: None}
    site.kube.patch(node, {"metadata": {"labels": labels}})
    assert site.said == []
    file.write_text(text.replace("replicas: 3", "replicas: 1"))
    resource.preview(site.context(), None, inputs)
    assert "5 worker nodes" in site.said[0]
    file.write_text(text)

    context = site.context()
    site.anthos.server.faults.inject(Fault.SERVER_ERROR, "/admin")
    with pytest.raises(ProviderError, match="gkectl update cluster failed"):
        resource.create(context, inputs)
    assert (context.recorded[0], "new" in pools) == ("new", False)
    state = resource.create(site.context(), inputs).state

    file.write_text(file.read_text().replace("name: new\n", "name: new\n    bootDiskSizeGB: 50\n"))
    assert resource.read(site.context(), "new", state, inputs).inputs == inputs
    resource.update(site.context(), "new", state, inputs, inputs | {"pool": entry | {"cpus": 8}})
    assert (pools["new"].cpus, pools["new"].disk_gb) == (8, 50)
    resource.delete(site.context(), "new", state, inputs)
    assert ("new" in pools, file.read_text()) == (False, text)
