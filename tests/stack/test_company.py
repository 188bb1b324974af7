"""The example project of three stacks and one folder of teams, on the real engine."""

import shutil

import pytest
import yaml

from tests.examples import ROOT
from tests.lifecycle import gpu_pods, outcome
from tests.repeats import in_full

COMPANY = ROOT / "examples/company"
TOLERATES = {"tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}]}
# Each team's grant on one pool, and its cap on CPU.
HELD = {
    "dev": ("serve", {"search": (2, None), "speech": (2, "8"), "vision": (4, "8")}),
    "prod": ("train", {"search": (0, "64"), "speech": (2, "64"), "vision": (6, "64")}),
    "onprem": ("train", {"speech": (2, None), "vision": (6, None)}),
}


@pytest.mark.engine
@pytest.mark.parametrize("stack", in_full(HELD, but=["prod"]))
def test_the_same_teams_get_each_clusters_own_grants(rehearse, stack):
    config = yaml.safe_load((COMPANY / f"Pulumi.{stack}.yaml").read_text())["config"]
    sections = {key.removeprefix("gpustack:"): value for key, value in config.items()}
    rehearsal = rehearse(sections, program=(COMPANY / "__main__.py").read_text())
    shutil.copytree(COMPANY / "teams", rehearsal.project.folder / "teams")

    rehearsal.up()

    pool, teams = HELD[stack]
    found = rehearsal.kube.items("/api/v1/namespaces", {"example.com/stage": stack})
    owners = {
        e["metadata"]["name"]: e["metadata"]["annotations"]["example.com/owner"] for e in found
    }
    assert owners.keys() == teams.keys()
    assert owners["speech"] == "Speech team"
    for team, (shares, cpu) in teams.items():
        quota = rehearsal.kube.get(f"/api/v1/namespaces/{team}/resourcequotas/gpustack")
        assert quota["spec"]["hard"].get("requests.cpu") == cpu
        classed = {"priorityClassName": "gpustack-train"} if stack == "prod" and shares else {}
        work = gpu_pods(shares + 1, nodeSelector={"gpustack/pool": pool}, **classed, **TOLERATES)
        counts = outcome(rehearsal, team, work, groups=[f"{team}@example.com"])
        assert (counts.get("running", 0), counts["refused"]) == (shares, 1), team
