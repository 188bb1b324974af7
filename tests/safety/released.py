"""Exports of the state that the example stacks deploy, for later code to open.

After a change to what the state holds, `python -m tests.safety.released N` writes format N beside
the earlier ones, which are never written again. Add its checksums to `released.sha256`.
"""

import json
import re
import sys
from pathlib import Path

from gpustack.sandbox.discovery import kinds_in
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
    """Imports an export, and makes the Kubernetes objects that it records."""
    text = path.read_text()
    for mark, value in particulars(rehearsal).items():
        text = text.replace(mark, value)
    for recorded, uid in _make_objects(rehearsal, json.loads(text)["deployment"]["resources"]):
        text = text.replace(recorded, uid)
    state = json.loads(text)
    state["deployment"]["secrets_providers"] = rehearsal.state()["deployment"]["secrets_providers"]
    file = rehearsal.world.folder / "released.json"
    file.write_text(json.dumps(state))
    rehearsal.pulumi("stack", "import", "--file", str(file))
    return state["deployment"]["resources"]


def _make_objects(rehearsal, resources):
    """Yields each object's recorded UID and its new one. A preview tries updates on the server."""
    for resource in resources:
        kind = resource["type"]
        if not kind.startswith("kubernetes:") or "helm.sh" in kind or resource.get("external"):
            continue
        inputs, outputs = resource["inputs"], resource["outputs"]
        metadata = outputs["metadata"]
        kinds = {each.name: each for each in kinds_in(rehearsal.kube, inputs["apiVersion"])}
        path = kinds[inputs["kind"]].path(metadata.get("namespace"), metadata["name"])
        if kind.endswith("Patch") and not rehearsal.kube.find(path):
            # What it patches came from a chart.
            whole = {key: value for key, value in outputs.items() if not key.startswith("__")}
            rehearsal.kube.apply(path, whole | {"metadata": {"name": metadata["name"]}})
        made = rehearsal.kube.apply(path, inputs, fieldManager=outputs["__fieldManager"])
        yield metadata["uid"], made["metadata"]["uid"]


def main(arguments):
    if len(arguments) != 1 or not arguments[0].isdecimal():
        sys.exit("usage: python -m tests.safety.released N, where N is the new format's number")
    folder = FOLDER / str(int(arguments[0]))
    if folder.exists():
        sys.exit(f"{folder} is released, and is never written again: give a new number")
    exports = {}
    for stack in STACKS:
        with Rehearsal(example(stack), **options(stack)) as rehearsal:
            rehearsal.up()
            exports[stack] = export(rehearsal)
    # Only now, so that a failure leaves no half of a format that could not be finished.
    folder.mkdir(parents=True)
    for stack, text in exports.items():
        (folder / f"{stack}.json").write_text(text)


if __name__ == "__main__":
    main(sys.argv[1:])
