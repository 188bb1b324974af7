"""The real command, against a real API server."""

import json
import subprocess

import pytest

from tests.examples import example

GPU = "nvidia.com/gpu"


def deployment(name, replicas, gpus=1, **container):
    main = {"name": "main", "image": "cuda", "resources": {"limits": {GPU: gpus}}, **container}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [main]}}
    spec = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    metadata = {"name": name}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}


@pytest.mark.engine
def test_status_of_a_rehearsal(rehearse):
    tenants = {name: {"pools": {"t4": {"shares": 2}}} for name in ("full", "cut", "lax", "strict")}
    tenants["lax"]["enforcement"] = tenants["strict"]["enforcement"] = "warn"
    rehearsal = rehearse(example("gke-timesharing", {"tenants": tenants}), name="live")
    rehearsal.up()
    escape = deployment("escape", 1, env=[{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}])
    bare = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "bare"}}
    bare["spec"] = {"containers": [{"name": "main", "image": "shell"}]}
    rehearsal.apply("full", [deployment("web", 3), bare])
    rehearsal.apply("cut", deployment("web", 2))
    rehearsal.apply("lax", escape)
    rehearsal.apply("strict", escape)

    def run(*command, **variables):
        return subprocess.run(
            command,
            cwd=rehearsal.project.folder,
            env=rehearsal.command_environment() | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def kubectl(*arguments):
        run("kubectl", *arguments).check_returncode()

    kubectl("label", "namespace", "strict", "gpustack/enforcement-")
    lowered = json.dumps({"spec": {"hard": {f"requests.{GPU}": "1"}}})
    kubectl("-n", "cut", "patch", "quota", "gpustack", "-p", lowered)

    result = run("gpustack", "status", "live", "--format", "json")
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout)
    assert found["cluster"]["source"] == "$KUBECONFIG"
    assert found["pools"]["t4"]["advertised"] == found["pools"]["t4"]["planned"] == {GPU: 8}
    assert found["tenants"]["cut"]["pools"] == {"t4": {GPU: {"granted": 2, "used": 2, "quota": 1}}}
    [waiting] = found["waiting"]
    assert (waiting["kind"], waiting["name"], waiting["pods"]) == ("Deployment", "web", 1)
    assert "exceeded quota" in waiting["reason"]
    refused = {each["namespace"]: each["reason"] for each in found["refusedOnRestart"]}
    assert refused.keys() == {"cut", "strict"}
    assert refused["cut"] == f"the quota gpustack allows 1 requests.{GPU}, and 2 are in use"
    assert refused["strict"].startswith("NVIDIA_VISIBLE_DEVICES takes")
    [warned] = found["warnedOnRestart"]
    assert (warned["namespace"], warned["reason"]) == ("lax", refused["strict"])
    assert found["unchecked"] == []

    # A user who may look, but not create pods, at a pool that has lost its node.
    kubectl("create", "clusterrole", "look", "--verb=list", "--resource=nodes,pods,resourcequotas")
    kubectl("create", "clusterrolebinding", "look", "--clusterrole=look", "--user=viewer")
    kubectl("label", "nodes", "--all", "gpustack/pool-")
    config = json.loads(run("kubectl", "config", "view", "--raw", "--flatten", "-ojson").stdout)
    config["users"][0]["user"]["as"] = "viewer"
    (viewer := rehearsal.project.folder / "viewer").write_text(json.dumps(config))
    result = run("gpustack", "status", "live", "--kubeconfig", viewer)
    assert result.returncode == 1, result.stderr
    assert "GPUs are missing in t4." in result.stdout
    assert "restarts in cut, full, lax and strict: a dry run needs the right" in result.stdout
    assert "replicasets: no right to list them" in result.stdout
