"""The real engine runs `project`: a program, and a plugin from a launcher folder."""

import json
import os
import shutil
import signal
import subprocess
import sysconfig
import venv
from pathlib import Path

import pytest

import gpustack
from gpustack.provider import Context, wait_until
from gpustack.sandbox import programs

pytestmark = pytest.mark.engine


@pytest.fixture
def project(tmp_path):
    project = shutil.copytree(Path(__file__).with_name("project"), tmp_path / "project")
    # A virtual environment of its own, which borrows the packages of this one.
    venv.create(project / "env", symlinks=True)
    packages = sysconfig.get_path("purelib", "venv", {"base": str(project / "env")})
    Path(packages, "borrowed.pth").write_text(
        f"{sysconfig.get_path('purelib')}\n{Path(gpustack.__file__).parents[1]}\n"
    )
    return project


@pytest.fixture
def pulumi(project, tmp_path):
    found = programs.pulumi()
    env = {
        **found.environment,
        "PATH": f"{found.bin}{os.pathsep}{os.defpath}",
        "HOME": str(tmp_path),
        "USER": "tester",
        "PULUMI_BACKEND_URL": tmp_path.as_uri(),
        "PULUMI_CONFIG_PASSPHRASE": "",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_DISABLE_REGISTRY_RESOLVE": "true",
    }

    def run(*arguments, fault="", fails=False, interrupt_when=None):
        with subprocess.Popen(
            ["pulumi", "--non-interactive", *arguments],
            cwd=project,
            env=env | {"FAULT": fault},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            try:
                if interrupt_when:
                    wait_until(Context(timeout=120), interrupt_when, "the plugin", interval=0.1)
                    process.send_signal(signal.SIGINT)
                output, _ = process.communicate(timeout=120)
            finally:
                process.kill()
        assert bool(process.returncode) == fails, output
        return output

    run("stack", "init", "dev")
    return run


def test_the_life_cycle_of_a_plugins_resource(pulumi, project, tmp_path):
    (notes := tmp_path / "notes").mkdir()
    pulumi("config", "set-all", "--plaintext", f"folder={notes}", "--secret", "text=hunter2")

    output = pulumi("up", "--skip-preview", fault="halfway", fails=True)
    assert "cannot write [secret]" in output
    assert "Traceback" not in output
    [note] = notes.iterdir()
    state = pulumi("stack", "export")
    assert "hunter2" not in state
    assert json.loads(state)["deployment"]["resources"][-1]["id"] == str(note)

    assert "1 updated" in pulumi("up", "--skip-preview")
    assert note.read_text() == "hunter2"
    assert json.loads(pulumi("stack", "output", "--json")) == {
        "text": "[secret]",
        "pythons": [str(project / "env")] * 2,
    }
    assert "warning: notes are not backed up" in pulumi("preview", "--expect-no-changes")

    note.write_text("drifted")
    assert "1 updated" in pulumi("refresh", "--skip-preview")
    output = pulumi("up", "--skip-preview", "--replace", "**toy:index:Note::note")
    assert f"kept {note}" in output
    assert note.read_text() == "hunter2"

    pulumi("destroy", "--skip-preview")
    assert list(notes.iterdir()) == []

    output = pulumi("up", "--skip-preview", fault="slow", fails=True, interrupt_when=note.exists)
    assert "cancelled while waiting for ink" in output
    assert json.loads(pulumi("stack", "export"))["deployment"]["resources"][-1]["id"] == str(note)


def test_how_a_program_fails(pulumi, project):
    output = pulumi("preview", fault="expected", fails=True)
    assert output.partition("Diagnostics:")[2].count("error: three mistakes in the spec") == 1
    assert "Traceback" not in output

    output = pulumi("preview", fault="bug", fails=True)
    assert "Traceback" in output
    assert "KeyError: 'oops'" in output

    (project / "env").rename(project / "moved")
    (project / "env").touch()
    assert "virtualenv" in pulumi("preview", fails=True)
