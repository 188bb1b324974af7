import concurrent.futures
import subprocess
import sys
import threading

import pytest

from gpustack.sandbox.programs import ProgramError, cache


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUSTACK_CACHE", str(tmp_path / "cache"))


def fill(folder):
    (folder / "whole").touch()


def test_a_second_caller_waits_for_the_first():
    filling, waiting = threading.Event(), threading.Event()

    def slowly(folder):
        filling.set()
        assert waiting.wait(30)
        fill(folder)

    with concurrent.futures.ThreadPoolExecutor() as pool:
        first = pool.submit(cache.cached, "tool", slowly, print)
        assert filling.wait(30)
        second = cache.cached(
            "tool", lambda _: pytest.fail("filled twice"), lambda _: waiting.set()
        )
    assert first.result() == second
    assert (second / "whole").exists()


def test_an_interruption_leaves_no_entry():
    def interrupted(folder):
        fill(folder)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.cached("tool", interrupted, print)
    assert [path.name for path in cache.root().iterdir()] == [".tool.lock"]


def test_a_killed_process_leaves_no_lock_no_half_entry_and_no_command():
    # The command holds the pipe open for as long as it lives.
    script = """
import os
from gpustack.sandbox.programs import cache, commands
os.mkfifo(pipe := os.environ["GPUSTACK_CACHE"] + ".pipe")
print(pipe, flush=True)
command = ["sh", "-c", 'touch half; exec >"$0"; echo started; exec sleep 60', pipe]
cache.cached("tool", lambda folder: commands.run(command, cwd=folder, timeout=60), print)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        pipe = process.stdout.readline().strip()
        with subprocess.Popen(["cat", pipe], stdout=subprocess.PIPE) as reader:
            assert reader.stdout.readline() == b"started\n"
            process.kill()
            assert reader.wait(30) == 0
    assert [path.name for path in cache.cached("tool", fill, print).iterdir()] == ["whole"]


def test_an_unusable_cache_says_what_to_set(tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(ProgramError, match="Set GPUSTACK_CACHE"):
        cache.cached("tool", fill, print)
