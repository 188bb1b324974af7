"""Runs `gpustack` as a user does."""

import contextlib
import subprocess
import sys

from typer.testing import CliRunner

from gpustack.cli import app
from tests.examples import ROOT


def gpustack(*arguments, cwd=ROOT, python=(), stdout=subprocess.PIPE, **options):
    command = [sys.executable, *python, "-m", "gpustack", *map(str, arguments)]
    result = subprocess.run(
        command, cwd=cwd, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=600, **options
    )
    assert "Traceback" not in f"{result.stdout}{result.stderr}"
    return result


def in_process(*arguments, cwd=ROOT, env=None):
    """The same with no start-up, for the many cases of a command that also runs as a process."""
    with contextlib.chdir(cwd):
        result = CliRunner(env=env).invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return subprocess.CompletedProcess(arguments, result.exit_code, result.stdout, result.stderr)
