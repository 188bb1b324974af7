"""Runs Pulumi inputs through OpenTofu and Google's own provider, the code that pulumi-gcp wraps."""

import itertools
import json
import subprocess

from tests.sandbox.gke.support import CLUSTER, POOL
from tests.sandbox.programs.for_tests import google_provider

_TYPES = {CLUSTER: "google_container_cluster", POOL: "google_container_node_pool"}
_VERDICTS = {("no-op",): "same", ("update",): "update", ("delete", "create"): "replace"}


class Tofu:
    """A working folder whose provider talks to `api`, and to `elsewhere` for all the rest."""

    def __init__(self, folder, api, elsewhere):
        prefix = google_provider()
        [provider] = prefix.glob("plugins/**/terraform-provider-google*")
        overrides = f'dev_overrides {{ "hashicorp/google" = {json.dumps(str(provider.parent))} }}'
        (folder / "tofurc").write_text(f"provider_installation {{\n{overrides}\n}}\n")
        self._program, self._folder = prefix / "bin" / "tofu", folder
        self._environment = {
            "HOME": str(folder),
            "TF_CLI_CONFIG_FILE": str(folder / "tofurc"),
            # Configuring the provider makes calls that ignore the custom endpoints.
            "GCE_METADATA_HOST": f"127.0.0.1:{elsewhere.port}",
            "HTTPS_PROXY": elsewhere.url,
            "HTTP_PROXY": elsewhere.url,
        }
        self._provider = {
            "access_token": api.token,
            "universe_domain": "sandbox.invalid",
            "container_custom_endpoint": api.provider_config["containerCustomEndpoint"],
            "compute_custom_endpoint": api.provider_config["computeCustomEndpoint"],
        }
        self.write({})
        [schemas] = json.loads(self._run("providers", "schema", "-json"))[
            "provider_schemas"
        ].values()
        self._blocks = {t: schemas["resource_schemas"][name]["block"] for t, name in _TYPES.items()}

    def write(self, resources, first=()):
        """Declares Pulumi resources, each under a key, which also names one that has no name.

        The keys in `first` are made in their order, and before all others.
        """
        declared = {}
        for key, resource in resources.items():
            block = self._blocks[resource.type]
            body = _convert({"name": key} | resource.inputs, block)
            ignored = [_path(path, block) for path in resource.ignore_changes or ()]
            body["lifecycle"] = {"ignore_changes": ignored}
            earlier = itertools.takewhile(key.__ne__, first)
            body["depends_on"] = [f"{_TYPES[resources[each].type]}.{each}" for each in earlier]
            declared.setdefault(_TYPES[resource.type], {})[key] = body
        document = {"provider": {"google": self._provider}}
        document |= {"resource": declared} if declared else {}
        (self._folder / "main.tf.json").write_text(json.dumps(document))

    def plan(self):
        """For each key, what would happen to it, and the change in full."""
        self._run("plan", "-out=plan", "-parallelism=64", "-no-color")
        plan = json.loads(self._run("show", "-json", "plan"))
        changes = {each["name"]: each["change"] for each in plan["resource_changes"]}
        return {key: (_VERDICTS[tuple(c["actions"])], c) for key, c in changes.items()}

    def apply(self):
        self._run("apply", "-auto-approve", "-parallelism=64", "-no-color")

    def _run(self, *arguments):
        finished = subprocess.run(
            [self._program, *arguments],
            cwd=self._folder,
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert finished.returncode == 0, finished.stderr
        return finished.stdout


def _name(key, block):
    """Terraform's name for a Pulumi argument, which has no underscores and may be a plural."""
    names = [*block.get("attributes", {}), *block.get("block_types", {})]
    folded = {name.replace("_", ""): name for name in names}
    name = folded.get(key.lower()) or folded.get(key.lower().removesuffix("s"))
    assert name, f"Google's provider has no argument {key}"
    return name


def _convert(inputs, block):
    converted = {}
    for key, value in inputs.items():
        name = _name(key, block)
        if nested := block.get("block_types", {}).get(name):
            items = value if isinstance(value, list) else [value]
            value = [_convert(item, nested["block"]) for item in items]
        converted[name] = value
    return converted


def _path(path, block):
    steps = []
    for key in path.split("."):
        steps.append(_name(key, block))
        block = block.get("block_types", {}).get(steps[-1], {}).get("block")
    return "[0].".join(steps)
