"""A forked process must look to the engine like one that it started."""

import json
import signal
import subprocess
import sys

import psutil
import pytest

from gpustack.sandbox.waiting import wait_for
from tests.forking.plugin import serving

pytestmark = pytest.mark.slow

PROGRAM = """\
import json, os, signal, sys, time

signal.signal(signal.SIGINT, lambda *_: sys.exit(7))
seen = {"arguments": sys.argv[1:], "folder": os.getcwd(), "word": os.environ.get("WORD")}
seen |= {"forked": "pulumi" in sys.modules, "pid": os.getpid(), "hash": hash("a")}
print(json.dumps(seen), flush=True)
print("a complaint", file=sys.stderr, flush=True)
time.sleep(float(sys.argv[1]))
sys.exit(3)
"""


@pytest.fixture(scope="module")
def variables():
    with serving() as ours:
        yield ours | {"WORD": "é b"}


@pytest.fixture
def start(tmp_path):
    script = tmp_path / "language_host/program.py"
    script.parent.mkdir()
    script.write_text(PROGRAM)

    def start(variables, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-u", script, *arguments]
        process = subprocess.Popen(command, cwd=tmp_path, env=variables, text=True, **pipes)
        return process, json.loads(process.stdout.readline())

    return start


def test_it_gets_and_gives_what_a_fresh_process_does(variables, start, tmp_path):
    process, seen = start(variables, "0", "-u")

    assert process.communicate(timeout=60) == ("", "a complaint\n")
    assert process.returncode == 3
    assert seen["forked"]
    assert (seen["arguments"], seen["folder"], seen["word"]) == (["0", "-u"], str(tmp_path), "é b")


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 7), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_reaches_it(variables, start, number, status):
    process, seen = start(variables, "600")

    process.send_signal(number)

    process.communicate(timeout=60)
    assert process.returncode == status
    wait_for(lambda: not psutil.pid_exists(seen["pid"]), "the fork to end")


def test_a_signal_that_comes_too_late_changes_nothing(variables, start):
    process, seen = start(variables, "1")
    process.send_signal(signal.SIGSTOP)
    wait_for(lambda: not psutil.pid_exists(seen["pid"]), "the fork to end")

    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGCONT)

    assert process.communicate(timeout=60) == ("", "a complaint\n")
    assert process.returncode == 3


def test_the_order_of_a_set_varies(variables, start):
    hashes = set()
    for _ in range(30):
        process, seen = start(variables, "0")
        process.communicate(timeout=60)
        hashes.add(seen["hash"])

    assert len(hashes) == 2


def test_other_code_and_an_engine_to_be_killed_get_a_fresh_process(variables, start, tmp_path):
    other_code = variables | {"PYTHONPATH": f"{tmp_path}:{variables['PYTHONPATH']}"}
    to_be_killed = variables | {"NO_FORKS": "true"}

    for each in (other_code, to_be_killed):
        process, seen = start(each, "0")
        process.communicate(timeout=60)
        assert not seen["forked"]
