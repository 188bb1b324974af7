"""The example stacks, with changes."""

import copy
from pathlib import Path

import yaml

from gpustack.stack.report import report_on_source
from gpustack.stack.source import Source, gather

ROOT = Path(__file__).parent.parent
STACKS = sorted(path.name.split(".")[1] for path in (ROOT / "stacks").glob("Pulumi.*.yaml"))


def example(name, changes=None):
    """A stack's sections. `changes` maps a dotted path to a value; None removes the key."""
    config = yaml.safe_load((ROOT / "stacks" / f"Pulumi.{name}.yaml").read_text())["config"]
    return changed({key.removeprefix("gpustack:"): value for key, value in config.items()}, changes)


def changed(sections, changes):
    sections = copy.deepcopy(sections)
    for path, value in (changes or {}).items():
        *parents, key = path.split(".")
        place = sections
        for parent in parents:
            place = place.setdefault(parent, {})
        if value is None:
            place.pop(key, None)
        else:
            place[key] = copy.deepcopy(value)
    return sections


def report(sections):
    source = Source()
    gather(source, sections, "gpustack")
    return report_on_source("test", source, ROOT)


def found(name, changes=None):
    """The code of each finding, by its path."""
    return {finding.path: finding.code for finding in report(example(name, changes)).findings}


def write_stack(folder, sections, name="test"):
    path = folder / f"Pulumi.{name}.yaml"
    config = {f"gpustack:{key}": value for key, value in sections.items()}
    path.write_text(yaml.safe_dump({"config": config}, sort_keys=False))
    return path
