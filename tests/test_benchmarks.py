"""The benchmarks measure the command, and nothing else."""

import sys

import pytest

from benchmarks import measuring


def test_a_commands_memory_leaves_out_the_benchmarks_own():
    ballast = b"x" * 100_000_000
    samples = measuring.Samples()
    samples.run("small", [sys.executable, "-c", "pass"])
    samples.run("large", [sys.executable, "-c", "bytearray(b'x') * 50_000_000"])
    assert samples["small MB"] < 50 < samples["large MB"] < len(ballast) / 1e6


@pytest.mark.slow
@pytest.mark.parametrize("program", ["exit(1)", "import time; time.sleep(600)"])
def test_a_command_that_fails_or_hangs_ends_the_run(program, monkeypatch):
    monkeypatch.setattr(measuring, "DEADLINE", 1)
    with pytest.raises(SystemExit, match="failed"):
        measuring.Samples().run("any", [sys.executable, "-c", program])
