"""What `gpustack recover` must leave alone. test_interruptions.py has the real engine."""

import json
import os

import pytest

from gpustack.recovery import kubernetes
from gpustack.recovery.state import State
from tests.cli.commands import gpustack

NAMESPACE = {
    "urn": "urn:pulumi:dev::gpus::kubernetes:core/v1:Namespace::team",
    "type": "kubernetes:core/v1:Namespace",
    "inputs": {
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": "team", "labels": {"gpustack/tenant": "team"}},
    },
}
OURS = {"f:metadata": {"f:labels": {"f:gpustack/tenant": {}}}}


class Cluster:
    def __init__(self, manager, fields):
        self.objects = {
            "/api/v1": {
                "resources": [{"name": "namespaces", "kind": "Namespace", "namespaced": False}]
            },
            "/api/v1/namespaces/team": {
                "metadata": {"managedFields": [{"manager": manager, "fieldsV1": fields}]}
            },
        }
        self.find = self.objects.get


@pytest.mark.parametrize(
    ("manager", "fields", "taken"),
    [
        ("pulumi-kubernetes-1a2b", OURS, True),
        ("kubectl", OURS, False),
        ("pulumi-kubernetes-1a2b", {"f:metadata": {"f:labels": {"f:another-stack": {}}}}, False),
    ],
)
def test_only_what_pulumi_wrote_for_this_resource_is_recorded(manager, fields, taken):
    made = kubernetes.as_made(NAMESPACE, Cluster(manager, fields))
    assert (made and made["outputs"]["__fieldManager"]) == (manager if taken else None)


@pytest.mark.parametrize("old", [{"id": "team"}, {"id": "other", "external": True}])
def test_what_the_state_knows_is_never_marked_for_deletion(old):
    state = State(json.dumps({"deployment": {"resources": [NAMESPACE | old]}}))
    assert not state.record(NAMESPACE | {"id": "team"})
    assert state.resources == [NAMESPACE | old]


def run_with(folder, export, import_status=0):
    (folder / "export").write_text(json.dumps({"deployment": export}))
    script = folder / "pulumi"
    script.write_text(
        f'#!/bin/sh\necho "$1 $2" >> {folder}/calls\n'
        f'[ "$2" = export ] && exec cat {folder}/export\n'
        f"echo the stack is locked >&2; exit {import_status}\n"
    )
    script.chmod(0o755)
    environment = os.environ | {"PATH": f"{folder}{os.pathsep}{os.defpath}"}
    finished = gpustack("recover", "gke-timesharing", env=environment)
    return finished, (folder / "calls").read_text().splitlines()


BUCKET = {"urn": "urn:pulumi:a::b::aws:s3:Bucket::data", "type": "aws:s3:Bucket", "custom": True}
PENDING = {"pending_operations": [{"type": "creating", "resource": BUCKET | {"inputs": {}}}]}


def test_a_whole_state_is_not_written(tmp_path):
    finished, calls = run_with(tmp_path, {})
    assert (finished.returncode, calls) == (0, ["stack export"])


def test_another_providers_resource_is_named(tmp_path):
    finished, _ = run_with(tmp_path, PENDING)
    assert "cannot look for Bucket data" in finished.stdout


def test_a_run_that_holds_the_lock_stops_it(tmp_path):
    finished, calls = run_with(tmp_path, PENDING, import_status=1)
    assert (finished.returncode, calls) == (1, ["stack export", "stack import"])
    assert "the stack is locked" in finished.stderr
