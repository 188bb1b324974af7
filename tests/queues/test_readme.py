import re
import shlex
import subprocess
import sys

import pytest

from tests.examples import ROOT


@pytest.mark.engine
@pytest.mark.full  # test_scheduling.py has the behaviour.
def test_the_readme_shows_what_its_rehearsal_prints():
    section = (ROOT / "README.md").read_text().split("## Borrow idle GPUs")[1].split("\n## ")[0]
    command, shown = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)
    arguments = shlex.split(command.replace("\\\n", ""))
    result = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=ROOT, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, result.stderr
    # The README leaves out Kueue's reasons, which are indented further.
    lines = [line for line in result.stdout.splitlines(True) if not line.startswith("    ")]
    assert shown in "".join(lines)
    assert "warning" not in result.stderr
