import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import psutil
import pytest

from gpustack.sandbox.errors import SandboxError
from gpustack.sandbox.processes import Processes
from gpustack.sandbox.rehearsal import Rehearsal
from gpustack.sandbox.waiting import wait_for
from gpustack.sandbox.world import StandIn
from tests.sandbox.small_world import SPEC

# Leaves behind a process that has its own session and ignores SIGTERM, and prints its id.
STRAY = textwrap.dedent("""
    import signal, subprocess, sys, time
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    print(subprocess.Popen(["sleep", "600"], start_new_session=True).pid, flush=True)
    time.sleep(float(sys.argv[1]))
""")
OWNER = textwrap.dedent(f"""
    import signal, sys
    from gpustack.sandbox.processes import Processes

    def started(line):
        print(processes.folder, flush=True)
        sys.stdin.readline()
        raise RuntimeError

    signal.signal(signal.SIGINT, signal.default_int_handler)
    with Processes() as processes:
        place = dict(cwd=processes.folder, environment={{}})
        processes.start("server", ["sleep", "600"], **place)
        command = [sys.executable, "-c", {STRAY!r}, "600"]
        processes.run("work", command, timeout=60, on_line=started, **place)
""")


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def processes():
    with Processes() as processes:
        yield processes


def run(processes, *command, timeout=60, **options):
    place = {"cwd": processes.folder, "environment": {}}
    return processes.run("work", command, timeout=timeout, **place, **options)


def test_a_command_gives_its_status_and_output(processes):
    lines = []
    finished = run(processes, "sh", "-c", "echo a; echo b >&2; exit 3", on_line=lines.append)

    assert (finished.status, finished.stdout, finished.stderr, lines) == (3, "a\n", "b\n", ["a"])


def test_what_a_command_leaves_behind_ends_with_it(processes):
    finished = run(processes, sys.executable, "-c", STRAY, "0.5")

    assert not psutil.pid_exists(int(finished.stdout))


def test_a_command_ends_at_its_deadline(processes):
    with pytest.raises(SandboxError, match=r"work did not end within 0\.2 s"):
        run(processes, "sleep", "600", timeout=0.2)


def test_a_server_that_ends_is_noticed(processes):
    processes.start("etcd", ["sh", "-c", "echo disk full; exit 1"], cwd=Path(), environment={})

    with pytest.raises(SandboxError, match="etcd ended with status 1:\ndisk full"):
        wait_for(lambda: False, "ever", check=processes.check)


@pytest.mark.parametrize("ending", ["error", "SIGINT", "SIGTERM", "SIGKILL"])
def test_nothing_outlives_its_owner(ending):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], text=True, process_group=0, **pipes
    ) as owner:
        folder = Path(owner.stdout.readline().strip())
        family = psutil.Process(owner.pid).children(recursive=True)
        assert folder.name.startswith("gpustack-rehearsal-")
        assert "sleep" in [process.name() for process in family]

        if ending == "error":
            owner.stdin.close()
        else:
            os.killpg(owner.pid, signal.Signals[ending])
        assert owner.wait(60) != 0

    wait_for(lambda: not any(map(is_alive, family)), "every process to end")
    assert not folder.exists()


@pytest.mark.engine
def test_a_rehearsal_that_fails_to_start_leaves_nothing():
    seen = {}

    class Broken(StandIn):
        def start(self):
            seen["folder"] = self.world.folder
            seen["family"] = set(psutil.Process().children(recursive=True)) - before
            raise SandboxError("broken")

    before = set(psutil.Process().children(recursive=True))
    with pytest.raises(SandboxError, match="broken"), Rehearsal(SPEC, stand_ins=[Broken]):
        pass

    assert len(seen["family"]) >= 4
    assert not any(map(is_alive, seen["family"]))
    assert not seen["folder"].exists()
