"""One deployed stack, and the four rules that must hold after every edit of it.

What should happen is worked out here from the descriptions and the cluster, not by gpustack.
"""

import copy
import json
import re
import subprocess
import time

from gpustack.changes.compare import compare
from gpustack.kube import Kube, Kubeconfig
from gpustack.status.survey import survey
from tests.examples import changed, report
from tests.lifecycle import CLAIM

GPU = "nvidia.com/gpu"
OWN = "example.com/"
"""The prefix of the annotations that tenants get."""
NAMESPACES = "/api/v1/namespaces"
NOT_OURS = ("kube-", "default", "gpu-operator", "gpustack-system", "hami-system", "kueue-", "vcuda")
LAB = {
    "cluster": {"platform": "existing", "name": "lab", "context": "lab", "enforcement": "deny"},
    "pools": {"t4": {"gpu": "T4", "gpusPerNode": 8, "nodeNames": ["n1"]}},
}
WAYS = {"resources": {}, "batches": {"cluster.batchTenants": True}}


def tenant(shares=2, **keys):
    return {"pools": {"t4": {"shares": shares}}, "access": {"edit": ["user:ann"]}, **keys}


def by_namespace(sections):
    tenants = sections.get("tenants") or {}
    return {spec.get("namespace", name): (name, spec) for name, spec in tenants.items()}


def enforcement_of(spec, sections):
    return spec.get("enforcement", sections["cluster"].get("enforcement", "deny"))


class LiveStack:
    def __init__(self, rehearsal, sections):
        """The rehearsal has deployed the sections."""
        self.rehearsal, self.kube, self.sections = rehearsal, rehearsal.kube, sections
        self.changes, self.output = [], ""

    def edit(self, edits, spelling=lambda sections: sections):
        """Runs `pulumi up` with its preview, and holds it to the rules. True if it went through.

        `edits` are dotted paths, or a whole description. One that is refused is taken back.
        `spelling` writes a description in another way that means the same.
        """
        new = edits if "cluster" in edits else changed(self.sections, edits)
        head = report(written := spelling(new))
        assert not head.has_errors, [str(each) for each in head.findings]
        self.changes = compare(report(self.sections), head)
        self.rehearsal.change(written)
        before = self.data()
        going, refused, foreign = self._expected(new, before)
        result = self.rehearsal.pulumi("up", "--yes", check=False)
        self.output = result.output
        assert "Traceback" not in self.output, self.output

        assert any(each.refused for each in self.changes) == refused, ("rule 3", self.changes)
        said = [each.message for each in self.changes if each.impact == "deletes-data"]
        named = {name for text in said for name in re.findall(r"namespace (\S+) is deleted", text)}
        assert named == going, ("rule 3", self.changes)
        assert bool(result.status) == (refused or foreign), ("rule 3", self.output)
        if result.status:
            assert "Updating (" not in self.output, ("rule 3: not in the preview", self.output)
            self.rehearsal.change(self.sections)
        else:
            self.sections = copy.deepcopy(new)
        kept = {name: uids for name, uids in before.items() if result.status or name not in going}
        after = self.data(fill=False)
        assert {name: after.get(name) for name in kept} == kept, ("rule 1", self.output)
        assert result.status or not going & after.keys(), ("rule 3", self.output)
        self.assert_marks_and_quotas()
        assert not (drift := self.drift()), ("rule 4: nobody has edited anything", drift)
        return not result.status

    def edit_by_hand(self, *commands):
        before = self.data()
        self.spoil_and_repair(*commands)
        assert self.data(fill=False) == before, "rule 1"
        self.assert_marks_and_quotas()

    def spoil_and_repair(self, *commands):
        """Each command is a text with the object to report, then the arguments of `kubectl`."""
        for _, *arguments in commands:
            self.run("kubectl", *arguments).check_returncode()
        reported = {
            "/".join(filter(None, (each.kind, each.namespace, each.name))) for each in self.drift()
        }
        assert reported == {what for what, *_ in commands}, "rule 4"
        result = self.rehearsal.pulumi("up", "--yes", "--refresh", check=False)
        self.output = result.output
        assert not result.status, ("rule 4", self.output)
        assert self.drift() == [], ("rule 4", self.output)

    def run(self, *command):
        return subprocess.run(
            command,
            cwd=self.rehearsal.project.folder,
            env=self.rehearsal.command_environment(),
            capture_output=True,
            text=True,
            timeout=120,
        )

    def drift(self):
        planned = report(self.sections)
        with Kube(Kubeconfig.load(str(self.rehearsal.kubeconfig))) as kube:
            return survey(kube, planned.plan, planned.spec).drift

    def data(self, fill=True):
        """The UIDs of each namespace and its claim. With `fill`, it first gets a claim."""
        found = {}
        for each in self.kube.items(NAMESPACES):
            name, claims = each["metadata"]["name"], "persistentvolumeclaims"
            if name.startswith(NOT_OURS) or "deletionTimestamp" in each["metadata"]:
                continue
            claim = self.kube.find(f"{NAMESPACES}/{name}/{claims}/data")
            if fill and not claim:
                claim = self.kube.create(f"{NAMESPACES}/{name}/{claims}", CLAIM)
            found[name] = (each["metadata"]["uid"], claim and claim["metadata"]["uid"])
        return found

    def assert_marks_and_quotas(self):
        tenants = by_namespace(self.sections)
        rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces"
        for each in self.kube.items(NAMESPACES):
            metadata = each["metadata"]
            name, labels = metadata["name"], metadata["labels"]
            quota = self.kube.find(f"{NAMESPACES}/{name}/resourcequotas/gpustack")
            binding = self.kube.find(f"{rbac}/{name}/rolebindings/gpustack-edit")
            if name not in tenants:
                keys = [*labels, *metadata.get("annotations", {})]
                marks = [key for key in keys if key.startswith(("gpustack/", "pulumi.com/", OWN))]
                assert name.startswith(NOT_OURS) or not marks, ("rule 2", name, marks)
                assert (quota, binding) == (None, None), ("rule 2", name)
                continue
            key, spec = tenants.pop(name)
            enforcement = enforcement_of(spec, self.sections)
            assert labels["gpustack/tenant"] == key, "rule 2"
            assert labels["gpustack/enforcement"] == enforcement, ("rule 2", name)
            assert metadata["annotations"]["gpustack/pools"] == ",".join(sorted(spec["pools"]))
            own = {k: v for k, v in metadata["annotations"].items() if k.startswith(OWN)}
            assert own == spec.get("annotations", {}), ("rule 2", name)
            shares = sum(grant["shares"] for grant in spec["pools"].values())
            queued = (
                "queues" in self.sections and spec.get("queue", True) and enforcement != "observe"
            )
            assert ("gpustack/queued" in labels) == queued, ("rule 2", name)
            if enforcement == "observe":
                assert list(quota["spec"]["hard"]) == ["requests.gpustack/nothing"], (
                    "rule 2",
                    name,
                )
            elif queued:
                assert self._queued_ceiling(name) == shares, ("rule 2", name)
            else:
                assert quota["spec"] == {"hard": {f"requests.{GPU}": str(shares)}}, ("rule 2", name)
            users = [subject["name"] for subject in (binding or {}).get("subjects", ())]
            assert users == (["ann"] if "access" in spec else []), ("rule 2", name)
        assert not tenants, ("rule 2: no namespace", tenants)

    def _queued_ceiling(self, namespace):
        kueue = "/apis/kueue.x-k8s.io/v1beta2"
        local = self.kube.get(f"{kueue}/namespaces/{namespace}/localqueues/default")
        queue = self.kube.get(f"{kueue}/clusterqueues/{local['spec']['clusterQueue']}")
        (group,) = queue["spec"]["resourceGroups"]
        quotas = [each for flavor in group["flavors"] for each in flavor["resources"]]
        return sum(int(each["nominalQuota"]) + int(each["borrowingLimit"]) for each in quotas)

    def assert_settled(self):
        assert [(each["op"], each["urn"]) for each in self.rehearsal.preview().changes] == []

    def offering_nodes(self, expected):
        """The nodes with GPUs, once they are the expected ones or a few seconds have passed."""
        for _ in range(100):
            if (found := {n.name for n in self.rehearsal.nodes() if n.advertised}) == expected:
                break
            time.sleep(0.1)
        return found

    def _expected(self, new, existing):
        """The namespaces to delete, whether the edit is unsafe, and whether it takes another's."""
        old, now = by_namespace(self.sections), by_namespace(new)
        left = {name: spec for name, (_, spec) in old.items() if name not in now}
        default = self.sections["cluster"].get("protect", True)
        protected = any(
            spec.get("protect", default)
            and (spec.get("create", True) or enforcement_of(spec, self.sections) != "observe")
            for spec in left.values()
        )
        created = {name for name, (_, spec) in now.items() if spec.get("create", True)}
        taken_back = any(not old[name][1].get("create", True) for name in created & old.keys())
        going = {name for name, spec in left.items() if spec.get("create", True)}
        return going, protected or taken_back, bool((created - old.keys()) & existing.keys())


def patch(kind, namespace, name, body):
    """A command for `edit_by_hand`."""
    where = ["-n", namespace] if namespace else []
    what = "/".join(filter(None, (kind, namespace, name)))
    return (what, *where, "patch", kind.lower(), name, "--type=merge", "-p", json.dumps(body))


def delete(kind, namespace, name):
    where = ["-n", namespace] if namespace else []
    return ("/".join(filter(None, (kind, namespace, name))), *where, "delete", kind.lower(), name)
