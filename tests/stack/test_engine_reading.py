"""`gpustack plan` and the program under the real engine read a stack file the same way."""

import json
import re

import pytest
import yaml

from gpustack.stack.config_size import LIMIT, passed_size
from gpustack.stack.files import find_stack
from gpustack.stack.report import report_on
from tests.examples import example
from tests.repeats import in_full
from tests.stack.variants import CLEAN, FAULTS, OTHER, SAME

pytestmark = pytest.mark.engine

PROGRAM = """
import json, pathlib, gpustack
pathlib.Path("seen.json").write_text(json.dumps(gpustack.from_config().to_config()))
"""
FILES = {**SAME, **{name: (case[0], "utf-8") for name, case in (OTHER | FAULTS).items()}}
# The engine's own parser refuses these, with their line, before the program starts.
ENGINES_OWN = ("a duplicate key", "a tab that indents", "an alias with no anchor")
# One of each kind. `plan` alone reads them all in other tests.
USUAL = (
    "UTF-16",
    "1.0 and 0x8",
    "no prefix",
    "an anchor and a merge key",
    "layers that add up to it",
    "yes and no",
    "an octal look-alike",
    "a misspelt prefix",
    "a duplicate key",
    "a secret",
    "a date",
    "a pattern with no file",
)


@pytest.fixture(scope="module")
def read(rehearse_for_module):
    # This platform's sandbox starts no Kubernetes, and the program deploys nothing.
    rehearsal = rehearse_for_module(example("vsphere-vms"), program=PROGRAM)
    path, seen = rehearsal.project.stack_file, rehearsal.project.folder / "seen.json"
    rehearsal.pulumi("config", "set", "--secret", "other:key", "hunter2")
    key = yaml.safe_load(path.read_text())
    secret = key.pop("config")["other:key"]["secure"]

    def read(text, encoding="utf-8"):
        # Without the lines about its key, the engine would write the file anew.
        text = re.sub("(?m)^config:", f"{yaml.safe_dump(key)}config:", text)
        text = text.replace("SECRET", secret)
        path.write_bytes(text.encode(encoding))
        seen.unlink(missing_ok=True)
        planned = report_on(find_stack(str(path)))
        output = rehearsal.pulumi("preview", check=False).output
        assert "Traceback" not in output
        assert "hunter2" not in output
        return planned, json.loads(seen.read_text()) if seen.exists() else None, output

    return read


@pytest.mark.parametrize("name", in_full(FILES, but=USUAL))
def test_both_read_it_the_same(read, name):
    planned, seen, output = read(*FILES[name])
    assert seen == (planned.spec and planned.spec.to_config())
    if name not in ENGINES_OWN:
        for finding in planned.findings:
            assert f":{finding.line}: {finding.path} [{finding.code}]" in output


@pytest.mark.parametrize("excess", [0, 1])
def test_the_plan_knows_the_size_limit_to_the_byte(read, excess):
    spare = LIMIT - passed_size(yaml.safe_load(f"{CLEAN}  other:padding: <")["config"], "gpustack")
    planned, seen, output = read(f"{CLEAN}  other:padding: <{'x' * (spare + excess)}\n")
    assert planned.has_errors == (seen is None) == bool(excess), output[-300:]
