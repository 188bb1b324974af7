import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

ROOT = Path(__file__).parents[2]
MANIFEST = "examples/manifests/cuda-simple.yaml"
MAIN = (
    "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
    "from gpustack.cli import main; main()"
)


@pytest.fixture
def scratch(tmp_path):
    """Where a rehearsal makes its folder."""
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.fixture
def start(scratch):
    with contextlib.ExitStack() as started:

        def start(*arguments):
            process = subprocess.Popen(
                [sys.executable, "-c", MAIN, "rehearse", *arguments],
                cwd=ROOT,
                env=os.environ | {"TMPDIR": str(scratch), "COLUMNS": "200"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                process_group=0,
            )
            started.enter_context(process)
            started.callback(process.kill)
            return process

        yield start


def finish(process):
    stdout, stderr = process.communicate(timeout=600)
    assert "Traceback" not in stderr
    return process.returncode, stdout, stderr


def read_until(process, text):
    seen = ""
    for line in process.stderr:
        seen += line
        if text in line:
            return seen
    pytest.fail(f"it never said {text!r}:\n{seen}")


def press_ctrl_c(process):
    """Returns the processes that were running."""
    family = psutil.Process(process.pid).children(recursive=True)
    assert "etcd" in [member.name() for member in family if member.is_running()]
    os.killpg(process.pid, signal.SIGINT)
    return family


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["no-such-stack"], "no-such-stack"),
        (["gke-timesharing", "--apply", MANIFEST], "NAMESPACE=FILE"),
        (["gke-timesharing", "--apply", "a=absent.yaml"], "cannot read absent.yaml"),
        (["gke-timesharing", "--apply", "a=Pulumi.yaml"], "needs apiVersion"),
        (["gke-timesharing", "--apply", f"Team A={MANIFEST}"], "cannot name a namespace"),
        (["gke-timesharing", "--", "./absent"], "cannot run the command"),
    ],
)
def test_a_wrong_call_starts_nothing(start, arguments, message):
    status, stdout, stderr = finish(start(*arguments))

    assert (status, stdout) == (2, "")
    assert message in stderr
    assert "Starting" not in stderr


def test_a_stack_with_errors_still_gives_a_document(start, tmp_path):
    file = tmp_path / "Pulumi.bad.yaml"
    text = (ROOT / "stacks/Pulumi.gke-timesharing.yaml").read_text()
    file.write_text(text.replace("machineType", "machineTyp"))

    status, stdout, stderr = finish(start(str(file), "--format", "json"))

    assert status == 1
    assert "machineTyp" in json.loads(stdout)["errors"][0]
    assert "Starting" not in stderr


@pytest.mark.engine
@pytest.mark.forks
@pytest.mark.full
def test_json_reports_workloads_and_the_command_gives_the_status(start, scratch):
    applies = ["--apply", f"tenant-a={MANIFEST}", "--apply", f"absent={MANIFEST}"]
    command = ["sh", "-c", "kubectl get namespace tenant-a -o name && pulumi stack ls && exit 7"]

    status, stdout, stderr = finish(
        start("gke-timesharing", "--format", "json", *applies, "--", *command)
    )

    assert status == 7, stderr
    document = json.loads(stdout)
    reasons = [workload.pop("reasons") for workload in document["workloads"]]
    same = {"kind": "Deployment", "name": "cuda-simple", "queued": 0, "pending": 0, "failed": 0}
    assert document == {
        "version": 1,
        "workloads": [
            same | {"namespace": "tenant-a", "running": 1, "refused": 3},
            same | {"namespace": "absent", "running": 0, "refused": 4},
        ],
    }
    assert "exceeded quota" in reasons[0][0]
    assert "not found" in reasons[1][0]
    assert "namespace/tenant-a" in stderr
    assert "behind" not in stderr
    assert list(scratch.iterdir()) == []


@pytest.mark.engine
@pytest.mark.forks
def test_the_results_come_after_the_teardown():
    command = [sys.executable, "-m", "gpustack", "rehearse", "vsphere-vms"]
    both = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    said = subprocess.run(command, cwd=ROOT, text=True, timeout=600, check=True, **both).stdout
    teardown, results = said.split("\nVMs\n")
    assert "deleted" in teardown
    assert [line.split()[1] for line in results.strip().splitlines()] == ["2", "2", "1", "1"]


@pytest.mark.engine
@pytest.mark.forks
def test_keep_stays_reachable_until_ctrl_c(start, scratch):
    process = start("gke-timesharing", "--apply", f"tenant-b={MANIFEST}", "--keep")
    said = read_until(process, "Ctrl-C")
    (shell,) = scratch.glob("*/shell")
    assert str(shell) in said
    pods = subprocess.check_output([shell, "kubectl", "get", "pods", "-A"], text=True, timeout=60)
    assert pods.count("Running") == 4

    family = press_ctrl_c(process)
    status, stdout, stderr = finish(process)

    assert status == 0, stderr
    assert "pool t4, advertises 8 nvidia.com/gpu" in stdout
    assert "tenant-b  Deployment cuda-simple  4 running" in stdout
    assert "deleted" in stderr
    assert [member for member in family if member.is_running()] == []
    assert list(scratch.iterdir()) == []


@pytest.mark.engine
def test_ctrl_c_during_the_deployment_leaves_nothing(start, scratch):
    process = start("gke-timesharing")
    read_until(process, "created")

    family = press_ctrl_c(process)
    status, _, _ = finish(process)

    assert status == 130
    assert [member for member in family if member.is_running()] == []
    assert list(scratch.iterdir()) == []
