"""The first release, taken from git history, to deploy what today's code must take over.

rehearsal = rehearse(old_release.example("gke-timesharing"))
with old_release.running(rehearsal):
    rehearsal.up()
rehearsal.up()  # Today's code.
"""

import atexit
import contextlib
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import pytest
import yaml

from gpustack.sandbox import programs
from gpustack.sandbox.programs import cache
from gpustack.sandbox.tke import Tke
from gpustack.sandbox.vks import Vks
from tests.examples import ROOT, changed
from tests.platforms.tke.support import add_node_by_hand

COMMIT = "5fb3de07d45575627d9bc7b6e17108aa7e6def31"
_PROVIDER_FINGERPRINT = "55676a1a"
STACKS = (
    "anthos-passthrough",
    "existing-hami",
    "gke-production",
    "gke-timesharing",
    "gke-vcuda",
    "tke-qgpu",
    "vks-mixed",
    "vks-timeslicing",
    "vsphere-vms",
)

# Every Python of the rehearsal runs this first. The sandbox's own programs stay today's.
_SITECUSTOMIZE = """
import sys

def role_of(word):
    if word.endswith(("language_host/program.py", "pulumi-language-python-exec")):
        return "program"
    return {{"gpustack.plugin": "plugin", "gpustack": "command"}}.get(word)

def record(event, arguments):
    file = getattr(arguments[0], "co_filename", "") if event == "exec" else ""
    if file.endswith(("/gpustack/__init__.py", "/gpustack/plugin/__init__.py")):
        with open({log!r}, "a") as log:
            log.write(f"{{role}} {{file}}\\n")

if role := next(filter(None, map(role_of, sys.orig_argv)), None):
    sys.path.insert(0, {release!r})
    sys.addaudithook(record)
"""


@functools.cache
def folder():
    """The release's files. Skips the test where there is no history to take them from."""
    git = ["git", "-C", ROOT]
    options = {"capture_output": True, "timeout": 120}
    lookup = [*git, "cat-file", "-e", f"{COMMIT}^{{commit}}"]
    if not shutil.which("git") or subprocess.run(lookup, **options).returncode:
        pytest.skip(f"needs commit {COMMIT[:7]}: use a git clone, and `git fetch --unshallow`")
    archive = subprocess.run([*git, "archive", COMMIT], check=True, **options).stdout
    path = Path(tempfile.mkdtemp(prefix="gpustack-release-")).resolve()
    atexit.register(shutil.rmtree, path, ignore_errors=True)
    subprocess.run(["tar", "-x", "-C", path], input=archive, check=True, **options)
    return path


def example(name, changes=None):
    """As `tests.examples.example`, from the release's own stack file."""
    config = yaml.safe_load((folder() / "stacks" / f"Pulumi.{name}.yaml").read_text())["config"]
    return changed({key.removeprefix("gpustack:"): value for key, value in config.items()}, changes)


@functools.cache
def _cache():
    """Today's programs under the release's names, so that its sandbox builds none of its own."""
    provider = programs.pulumi().kubernetes_provider
    programs.kubernetes()
    entries = folder() / ".cache" / cache.root().name
    entries.mkdir(parents=True)
    for entry in cache.root().glob("[!.]*"):
        (entries / entry.name).symlink_to(entry)
    theirs = entries / f"{provider.name.rpartition('-')[0]}-{_PROVIDER_FINGERPRINT}"
    theirs.unlink(missing_ok=True)
    theirs.symlink_to(provider)
    return entries.parent


def python(*arguments, rehearses=False, **options):
    """Runs a Python that imports the release's `gpustack` and `vsphere`. Returns its output."""
    variables = {"GPUSTACK_CACHE": str(_cache())} if rehearses else {}
    result = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=folder(),
        env=os.environ | {"PYTHONPATH": str(folder())} | variables,
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@contextlib.contextmanager
def _service_as_it_was(platform):
    """The release deployed when VKS still made clusters of 1.29, and on TKE only with help."""
    if isinstance(platform, Tke):
        add_node_by_hand(platform)
    if not isinstance(platform, Vks):
        yield
        return
    with mock.patch.object(platform.cloud, "minors", platform.cloud.minors | {29}):
        yield


@contextlib.contextmanager
def running(rehearsal):
    """In the block, the rehearsal's program, plugin and `gpustack` command are the release's.

    Gives a set that afterwards holds those that ran: `program`, `plugin` and `command`.
    """
    release, environment = folder(), rehearsal.world.environment
    hook = Path(tempfile.mkdtemp(prefix="release-", dir=rehearsal.world.folder))
    log = hook / "imported"
    log.touch()
    text = _SITECUSTOMIZE.format(log=str(log), release=str(release))
    (hook / "sitecustomize.py").write_text(text)
    before = environment.get("PYTHONPATH", "")
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, (str(hook), before)))
    ran = set()
    try:
        with _service_as_it_was(rehearsal.platform):
            yield ran
    finally:
        environment["PYTHONPATH"] = before
    imported = [line.split(" ", 1) for line in log.read_text().splitlines()]
    ran.update(role for role, _ in imported)
    assert ran, "none of the release's code ran"
    assert [file for _, file in imported if not Path(file).is_relative_to(release)] == []
    if any(each["type"].startswith("gpustack-native:") for each in rehearsal.resources()):
        assert "program" not in ran or "plugin" in ran, "the release's plugin did not run"
