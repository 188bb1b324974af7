"""Runs `gpustack` as a user does."""

import subprocess
import sys

from tests.examples import ROOT


def gpustack(*arguments, cwd=ROOT, python=(), **options):
    command = [sys.executable, *python, "-m", "gpustack", *map(str, arguments)]
    result = subprocess.run(
        command, cwd=cwd, capture_output=True, text=True, timeout=600, **options
    )
    assert "Traceback" not in result.stdout + result.stderr
    return result
