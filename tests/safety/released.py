"""Exports of the state that the example stacks deploy, for later code to open.

After a change to what the state holds, `python -m tests.safety.released N` writes format N beside
the earlier ones, which stay as they are.
"""

import json
import re
import sys
from pathlib import Path

from gpustack.sandbox.rehearsal import Rehearsal
from tests.examples import ROOT, STACKS, example, report

FOLDER = Path(__file__).with_name("released")


def options(stack):
    pools = report(example(stack)).plan.pools
    return {"name": stack, "node_labels": {name: pool.needs.labels for name, pool in pools.items()}}


def particulars(rehearsal):
    """What differs from one sandbox to the next, by the mark that takes its place in an export."""
    world = rehearsal.world
    found = {"FOLDER": str(world.folder), "CHECKOUT": str(ROOT.resolve())}
    if rehearsal.has_kubernetes:
        found |= {
            "KUBERNETES": world.api.address,
            "CA": world.api.ca_data,
            "TOKEN": world.api.token,
        }
    config = rehearsal.project.stack_file.read_text()
    addresses = dict.fromkeys(re.findall(r"127\.0\.0\.1:\d+", config))
    found |= {f"SERVER-{index}": address for index, address in enumerate(addresses)}
    if google := re.search(r'"gcp:accessToken": "(.+)"', config):
        found["GOOGLE"] = google[1]
    return {f"@{mark}@": value for mark, value in found.items()}


def export(rehearsal):
    state = json.loads(rehearsal.pulumi("stack", "export", "--show-secrets").stdout)
    deployment = state["deployment"]
    # These name the machine and its passphrase, and Pulumi plans without them.
    del deployment["secrets_providers"]
    for resource in deployment["resources"]:
        resource.pop("sourcePosition", None)
        resource.pop("stackTrace", None)
    resources = ",\n".join(json.dumps(each) for each in deployment["resources"])
    deployment["resources"] = []
    text = json.dumps(state).replace('"resources": []', f'"resources": [\n{resources}\n]')
    for mark, value in particulars(rehearsal).items():
        text = text.replace(value, mark)
    return f"{text}\n"


def load(rehearsal, path):
    text = path.read_text()
    for mark, value in particulars(rehearsal).items():
        text = text.replace(mark, value)
    state = json.loads(text)
    salt = re.search(r'encryptionsalt"?: "?([^"\n]+)', rehearsal.project.stack_file.read_text())
    state["deployment"]["secrets_providers"] = {"type": "passphrase", "state": {"salt": salt[1]}}
    file = rehearsal.world.folder / "released.json"
    file.write_text(json.dumps(state))
    rehearsal.pulumi("stack", "import", "--file", str(file))
    return state["deployment"]["resources"]


if __name__ == "__main__":
    folder = FOLDER / sys.argv[1]
    folder.mkdir(parents=True, exist_ok=True)
    for stack in sys.argv[2:] or STACKS:
        with Rehearsal(example(stack), **options(stack)) as rehearsal:
            rehearsal.up()
            (folder / f"{stack}.json").write_text(export(rehearsal))
