"""Planted secrets are in no state, log, output, error or rehearsal folder as plain text."""

import base64
import json
import os
import sys

import pytest

from gpustack.sandbox.rehearsal import Rehearsal
from tests.cli.commands import gpustack
from tests.examples import example, write_stack
from tests.repeats import in_full

pytestmark = pytest.mark.engine

PULL = "planted-registry-password"
USER_DATA = "planted-cloud-init-password"
WRONG = "planted-wrong-password"
MIRRORED = {"software.pullSecret": "mirror-login"}
# The changes to each stack, the key of its platform's secret, and the variable that it overrides.
STACKS = {
    "vks-timeslicing": (MIRRORED, "vks:clientSecret", "GRN_SECRET_ACCESS_KEY"),
    "tke-qgpu": ({}, "tencentcloud:secretKey", "TENCENTCLOUD_SECRET_KEY"),
    "anthos-passthrough": (MIRRORED, "vsphere:password", "VSPHERE_PASSWORD"),
    "supervisor-vgpu": (MIRRORED, "vsphere:password", "VSPHERE_PASSWORD"),
    "vsphere-vms": (
        {"pools.a100.cloudInit": {"file": "../user-data"}},
        "vsphere:password",
        "VSPHERE_PASSWORD",
    ),
    "gke-vcuda": (MIRRORED, None, None),
    "existing-hami": (MIRRORED, None, None),
}


def spellings(secret):
    """Also base64, at each of the three offsets that it may start from."""
    encoded = (base64.b64encode(b"x" * shift + secret.encode())[4:-4] for shift in range(3))
    return [secret.encode(), *encoded]


def leaks(secrets, texts):
    return [
        (name, place)
        for place, text in texts.items()
        for name, secret in secrets.items()
        if any(spelling in text for spelling in spellings(secret))
    ]


def files_in(*folders):
    paths = (path for folder in folders for path in folder.rglob("*"))
    return {str(path): path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def rehearsal(stack):
    """Not from `rehearse`, which under make has no passphrase and no debug logs."""
    sections = example(stack, STACKS[stack][0] | {"cluster.protect": False})
    with Rehearsal(sections, checkpoints=True) as started:
        yield started


@pytest.mark.parametrize("stack", in_full(STACKS, but=["vks-timeslicing"]))
def test_a_deployment_shows_none(rehearsal, stack):
    changes, key, variable = STACKS[stack]
    world, seen = rehearsal.world, {}
    secrets = {"pull": PULL, "user data": USER_DATA, "wrong": WRONG}
    if rehearsal.has_kubernetes:
        secrets["Kubernetes"] = world.api.token

    def run(*arguments, fails=False):
        finished = rehearsal.pulumi(*arguments, check=not fails)
        assert bool(finished.status) == fails
        seen[f"{len(seen)}: {arguments[:2]}"] = finished.output.encode()

    (world.folder / "user-data").write_text(f"#cloud-config\npassword: {USER_DATA}\n")
    login = json.dumps({"auths": {"registry.example.com": {"password": PULL}}})
    run("config", "set", "--secret", "registry:dockerConfigJson", login)
    if stack == "supervisor-vgpu":
        secrets["licence"] = "planted-licence-token"
        run("config", "set", "--secret", "nvidia:clientToken", secrets["licence"])
    if stack == "tke-qgpu":
        # A key from config is never paired with an id from the environment.
        id = world.environment.pop("TENCENTCLOUD_SECRET_ID")
        run("config", "set", "--secret", "tencentcloud:secretId", "--", id)
    own_logins = ()
    if stack == "gke-vcuda":
        own_logins = rehearsal.platform.logins.default, rehearsal.platform.logins.gcloud
        # Google's token also opens the cluster, and the sandbox has written it as plain config.
        run("config", "set", "--secret", "gcp:accessToken", "--", world.api.token)
    if key:
        secrets["platform"] = world.environment.pop(variable)
        run("config", "set", "--secret", key, WRONG)
        run("up", "--yes", "--skip-preview", fails=True)
        run("config", "set", "--secret", key, "--", secrets["platform"])
    run("preview", "--json")
    run("up", "--yes", "--diff", "--skip-preview")
    run("refresh", "--yes", "--diff", "--skip-preview")
    run("stack", "output", "--json")
    run("stack", "export")

    # The search does find them where they belong.
    opened = rehearsal.pulumi("stack", "export", "--show-secrets").stdout.encode()
    found = {name for name, _ in leaks(secrets, {"": opened})}
    assert ("pull" in found) == (changes is MIRRORED)
    assert ("platform" in found) == bool(key)

    run("destroy", "--yes", "--diff", "--skip-preview")
    written = files_in(
        *(world.folder / name for name in ("project", "state", "home", "logs", "tmp"))
    )
    assert any("history" in path for path in written)
    # Pulumi's Kubernetes provider leaves these for Helm, as docs/day-2.md warns.
    for path in world.folder.glob("tmp/kubeconfig*"):
        assert path.stat().st_mode & 0o077 == 0
        del written[str(path)]
    for path in own_logins:
        del written[str(path)]
    assert leaks(secrets, seen | written) == []


SEARCH = """
import os, pathlib, sys
files = [path for path in pathlib.Path.cwd().parent.rglob("*") if path.is_file()]
texts = [repr(os.environ).encode(), *(path.read_bytes() for path in files)]
sys.exit(3 if any(b"plan" + b"ted-" in text for text in texts) or len(files) < 20 else 7)
"""


@pytest.mark.forks
@pytest.mark.parametrize("name", in_full(["vsphere-vms", "vks-timeslicing"], but=["vsphere-vms"]))
def test_a_rehearsal_never_takes_the_users(tmp_path, fetched_programs, name):
    _, key, variable = STACKS[name]
    (tmp_path / "kubeconfig").write_text("users: [{name: me, user: {token: planted-token}}]\n")
    stack = write_stack(tmp_path, example(name))
    plain = f"  {key}: planted-secret\n  registry:dockerConfigJson: planted-login\n"
    stack.write_text(stack.read_text() + plain)
    names = (variable, "PULUMI_ACCESS_TOKEN", "PULUMI_CONFIG_PASSPHRASE")
    environment = os.environ | dict.fromkeys(names, "planted-variable")
    environment["KUBECONFIG"] = str(tmp_path / "kubeconfig")

    planned = gpustack("plan", stack, "--format", "json", env=environment)
    rehearsed = gpustack("rehearse", stack, "--", sys.executable, "-c", SEARCH, env=environment)
    # The rehearsal ends with its command's status.
    assert (planned.returncode, rehearsed.returncode) == (0, 7), rehearsed.stderr
    assert "planted-" not in planned.stdout + planned.stderr + rehearsed.stdout + rehearsed.stderr
