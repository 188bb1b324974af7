"""The wheel, installed outside the checkout."""

import ast
import hashlib
import importlib.metadata
import json
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from gpustack.platforms import PLATFORMS
from tests.examples import ROOT
from tests.repeats import in_full

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("packaging")]
PACKAGES = ("gpustack", "vsphere")
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(*PIP, "wheel", "--no-index", "--no-deps", "--no-build-isolation", ROOT, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def gpustack(wheel, tmp_path_factory):
    """The command, in an environment that borrows only the dependencies from this one."""
    folder = tmp_path_factory.mktemp("environment")
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    run(*PIP, "--python", python, "install", "--no-index", "--no-deps", wheel, cwd=folder)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    paths = run(python, "-c", "import sys; print(*sys.path, sep='\\n')", cwd=folder)
    assert str(ROOT) not in paths.splitlines()
    return folder / "bin/gpustack"


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(wheel):
    files = (path for name in PACKAGES for path in (ROOT / name).rglob("*") if path.is_file())
    source = {str(path.relative_to(ROOT)) for path in files if "__pycache__" not in path.parts}
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == source
    assert {"gpustack/py.typed", "gpustack/__init__.pyi", "vsphere/py.typed"} <= packed


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def modules_of(distribution):
    """By file, since several distributions share the package `google`."""
    for file in importlib.metadata.distribution(distribution).read_text("RECORD").splitlines():
        if module := re.match(r"([\w/]+)(\.py|\.[^/]*\.so),", file):
            yield module[1].removesuffix("/__init__").replace("/", ".")


def is_for_users(requirement):
    return not requirement.marker or requirement.marker.evaluate({"extra": "testing"})


def test_every_import_is_of_a_declared_dependency(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        used = {
            each for name in names if name.endswith(".py") for each in imports(archive.read(name))
        }
        info = next(name for name in names if name.endswith("/METADATA")).removesuffix("METADATA")
        requires = importlib.metadata.PathDistribution(zipfile.Path(archive, info)).requires
    declared = [each.name for each in map(Requirement, requires) if is_for_users(each)]
    provided = {module for name in declared for module in modules_of(name)}
    own = {*sys.stdlib_module_names, *PACKAGES}
    foreign = {name for name in used if name.partition(".")[0] not in own}
    assert "pulumi" in foreign
    assert "pip" in declared, "Pulumi runs it"
    assert not {name for name in foreign if not {name, name.rpartition(".")[0]} & provided}


@pytest.mark.parametrize("platform", in_full(PLATFORMS, but=["gke"]))
def test_a_new_project_plans_and_requires_this_wheel(wheel, gpustack, tmp_path, platform):
    run(gpustack, "init", ".", "--platform", platform, cwd=tmp_path)
    (stack,) = json.loads(run(gpustack, "plan", "--format", "json", cwd=tmp_path))["stacks"]
    assert (stack["name"], stack["platform"], stack["findings"]) == ("dev", platform, [])
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    requirement = Requirement((tmp_path / "requirements.txt").read_text().strip())
    assert requirement.name == "gpustack-pulumi"
    assert requirement.url == f"{wheel.as_uri()}#sha256={digest}"


@pytest.mark.engine
@pytest.mark.full
@pytest.mark.parametrize("platform", PLATFORMS)
def test_a_new_project_rehearses(gpustack, tmp_path, platform):
    run(gpustack, "init", ".", "--platform", platform, cwd=tmp_path)
    report = run(gpustack, "rehearse", "dev", cwd=tmp_path)
    offers = {"vsphere": "1 x ", "tke": "100 tke.cloud.tencent.com/qgpu-core"}
    assert offers.get(platform, "advertises 4 nvidia.com/gpu") in report


@pytest.mark.engine
@pytest.mark.full
def test_a_users_program_passes_its_own_tests(gpustack, tmp_path):
    """A network, service accounts and a cluster in one program, under mocks and on the engine."""
    shutil.copytree(ROOT / "examples/own_network", tmp_path, dirs_exist_ok=True)
    report = run(gpustack.with_name("python"), "-m", "pytest", "-q", cwd=tmp_path)
    assert "2 passed" in report
