"""Lists the public surface of whichever gpustack it imports, so it imports nothing from `tests`.

A `call` entry is a signature, in which `=` marks what may be left out. A `has` entry is a set.
"""

import ast
import contextlib
import enum
import importlib
import inspect
import json
import subprocess
import sys
import tempfile
import textwrap
import typing
from pathlib import Path

import pydantic
import typer
from typer.testing import CliRunner

import gpustack
import vsphere
from gpustack.cli import app
from gpustack.core.findings import CODES
from gpustack.plugin import _Resources
from gpustack.stack.schema import stack_schema

GKE = {
    "cluster": {"platform": "gke", "name": "c", "project": "example", "location": "us-central1-a"},
    "pools": {
        "t4": {
            "machineType": "n1-standard-4",
            "gpu": "T4",
            "nodes": 1,
            "sharing": {"mode": "time-slicing", "clients": 4},
        }
    },
    "tenants": {"a": {"enforcement": "warn", "pools": {"t4": {"shares": 2}}}},
}
EDITED = GKE | {"tenants": GKE["tenants"] | {"b": {"pools": {"t4": {"shares": 3}}}}}
VSPHERE = {
    "cluster": {
        "platform": "vsphere",
        "name": "gpu-lab",
        "vcenter": {"server": "vcenter.example.com"},
    },
    "pools": {
        "a100": {
            "image": "/example-dc/vm/templates/ubuntu-2404-efi",
            "cpu": 32,
            "memory": "256Gi",
            "gpu": "A100-80GB",
            "gpusPerNode": 2,
            "nodes": 1,
            "hosts": ["esxi-01.example.com", "esxi-02.example.com"],
        }
    },
}


def offline():
    """All that needs no engine."""
    # The first release defines a code where it is used.
    with contextlib.suppress(ImportError):
        importlib.import_module("gpustack.stack.accepted").load_every_code()
    return {
        **dict(_python(gpustack)),
        **dict(_python(vsphere)),
        **dict(_stack_file()),
        **dict(_commands()),
        **{
            f"has codes {level}": sorted(name for name in CODES if CODES[name].level == level)
            for level in ("error", "warning")
        },
        "has plugin types": sorted(_Resources()),
        **_documents(_printed()),
    }


def deployed():
    """The documents that only a deployment gives."""
    main = {"name": "main", "image": "cuda", "resources": {"limits": {"nvidia.com/gpu": 1}}}
    # The guards warn of this, so that `status` has a warning to list.
    escape = {"env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]}
    found = {}
    with _repository(GKE, EDITED) as folder:
        outputs = f"pulumi stack output --json > '{folder}/outputs'"
        script = f"""
            kubectl -n b patch quota gpustack -p '{{"spec": {{"hard": {{"requests.nvidia.com/gpu": 1}}}}}}'
            gpustack status dev --format json > '{folder}/status' && {outputs}
        """  # noqa: E501
        (folder / "a").write_text(json.dumps(_deployment(3, main | escape)))
        (folder / "b").write_text(json.dumps(_deployment(2, main)))
        options = ["--base", "HEAD", "--apply", "a=a", "--apply", "b=b"]
        found["rehearse"] = _rehearse(*options, "--", "sh", "-c", script)
        found |= {name: json.loads((folder / name).read_text()) for name in ("status", "outputs")}
        _write(folder, VSPHERE)
        found["rehearse(vsphere)"] = _rehearse("--", "sh", "-c", outputs)
        found["outputs(vsphere)"] = json.loads((folder / "outputs").read_text())
    return _documents(found)


def _python(package):
    yield f"has {package.__name__}", sorted(package.__all__)
    for name in sorted(package.__all__):
        value, at = getattr(package, name), f"{package.__name__}.{name}"
        if inspect.isclass(value):
            yield from _class(at, value)
        elif callable(value):
            yield f"call {at}", signature(value)


def _class(at, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith(("gpustack.", "vsphere."))]
    if issubclass(kind, pydantic.BaseModel):
        fields = kind.model_fields.items()
        yield f"call {at}", ["*", *(name + "=" * (not f.is_required()) for name, f in fields)]
    else:
        # Exceptions without a constructor of their own have no signature.
        with contextlib.suppress(ValueError):
            released = getattr(kind.__init__, "released_form", kind)
            yield f"call {at}", signature(released)
    public = {id(getattr(each, name)) for each in (gpustack, vsphere) for name in each.__all__}
    bases = [
        base.__name__
        for base in kind.__mro__[1:]
        if id(base) in public or base.__name__ in ("ComponentResource", "ProviderResource")
    ]
    yield f"has {at} bases", bases
    names = {name for base in ours for name in _members(base)}
    names = sorted(name for name in names if not name.startswith(("_", "model_")))
    yield f"has {at}", names
    for name in names:
        member = inspect.getattr_static(kind, name, None)
        if inspect.isfunction(member):
            yield f"call {at}.{name}", signature(member)[1:]
        elif isinstance(member, classmethod | staticmethod):
            yield f"call {at}.{name}", signature(getattr(kind, name))


def _members(kind):
    yield from (*vars(kind), *inspect.get_annotations(kind))
    for member in map(inspect.unwrap, filter(inspect.isfunction, vars(kind).values())):
        # A dataclass's own methods have no source.
        if Path(member.__code__.co_filename).is_file():
            for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(member)))):
                match node:
                    case ast.Attribute(ast.Name("self"), name, ast.Store()):
                        yield name


def signature(function):
    plain = [
        each.replace(
            annotation=each.empty, default=each.empty if each.default is each.empty else ...
        )
        for each in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(plain))[1:-1].replace("Ellipsis", "").replace(",", "").split()


def _stack_file():
    """By their paths, since the names of the models are not part of a file."""
    schema = stack_schema()
    config = schema["properties"]["config"]
    yield "has keys", sorted(config["properties"])
    for section in ("tenants", "software"):
        yield from _keys(section, config["properties"][f"gpustack:{section}"], schema["$defs"])
    for case in config["allOf"]:
        platform = case["if"]["properties"]["gpustack:cluster"]["properties"]["platform"]["const"]
        for key, part in case["then"]["properties"].items():
            yield from _keys(f"{platform}:{key.partition(':')[2]}", part, schema["$defs"])


def _alternatives(part, models):
    if "$ref" in part:
        if (name := part["$ref"].rpartition("/")[2]) != "JsonValue":
            yield from _alternatives(models[name], models)
    elif several := part.get("anyOf") or part.get("oneOf"):
        for each in several:
            yield from _alternatives(each, models)
    else:
        yield part


def _keys(at, part, models):
    choices = set()
    for each in _alternatives(part, models):
        choices.update(each.get("enum") or ([each["const"]] if "const" in each else []))
        if fields := each.get("properties"):
            mode = fields.get("mode", {}).get("const")
            here, required = f"{at}({mode})" if mode else at, each.get("required", ())
            yield f"call keys {here}", ["*", *(key + "=" * (key not in required) for key in fields)]
            for key, field in fields.items():
                if not (mode and key == "mode"):
                    yield from _keys(f"{here}.{key}", field, models)
        for inner, suffix in (("items", "[]"), ("additionalProperties", ".*")):
            if isinstance(each.get(inner), dict):
                yield from _keys(at + suffix, each[inner], models)
    yield f"has choices {at}", sorted(map(str, choices))


def _commands():
    for name, command in sorted(typer.main.get_command(app).commands.items()):
        arguments, flags = [], []
        hints = typing.get_type_hints(command.callback)
        for each in command.params:
            kind = hints[each.name]
            words = arguments if each.param_type_name == "argument" else flags
            for spelling in (*each.opts, *each.secondary_opts):
                words.append(spelling + "=" * (not each.required))
                traits = [c.value for c in kind] if isinstance(kind, enum.EnumType) else []
                traits += ["(switch)"] * bool(getattr(each, "is_flag", False))
                traits += ["(repeats)"] * (each.multiple or each.nargs == -1)
                yield f"has command {name} {spelling}", traits
        yield f"call command {name}", [*arguments, "*", *flags]


def _printed():
    def run(*arguments):
        return json.loads(CliRunner().invoke(app, [*arguments, "--format", "json"]).stdout)

    with _repository(GKE, EDITED) as folder:
        found = {
            "plan": run("plan"),
            "plan(base)": run("plan", "--base", "HEAD"),
            "pod": run("pod", "dev", "a"),
            "status(error)": run("status", "absent"),
            "rehearse(error)": run("rehearse", "absent"),
        }
        hami = GKE["pools"]["t4"] | {"sharing": {"mode": "hami"}}
        _write(folder, GKE | {"pools": {"t4": hami}, "tenants": {}})
        return found | {"plan(images)": run("plan", "--images")}


def _documents(documents):
    found = {}

    def walk(at, value):
        if isinstance(value, dict):
            found.setdefault(f"has json {at}", set()).update(value)
            for key, each in value.items():
                walk(f"{at}.{key}", each)
        elif isinstance(value, list):
            for each in value:
                walk(f"{at}[]", each)

    for name, document in documents.items():
        walk(name, document)
    return {at: sorted(keys) for at, keys in found.items()}


@contextlib.contextmanager
def _repository(base, head):
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        folder = Path(name)
        (folder / "Pulumi.yaml").write_text("name: gpus\nruntime: python\n")
        _write(folder, base)
        git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com"]
        for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Base"]):
            subprocess.run([*git, *arguments], check=True, capture_output=True, timeout=60)
        _write(folder, head)
        yield folder


def _write(folder, sections):
    config = {f"gpustack:{key}": value for key, value in sections.items()}
    (folder / "Pulumi.dev.yaml").write_text(json.dumps({"config": config}))


def _deployment(replicas, container):
    labels = {"app": "work"}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": template}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "w"}, "spec": spec}


def _rehearse(*arguments):
    command = [sys.executable, "-m", "gpustack", "rehearse", "dev", "--format", "json", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


if __name__ == "__main__":
    entries = {"offline": offline, "deployed": deployed}[sys.argv[1]]()
    for key, words in entries.items():
        if words or key.startswith("call "):
            print(f"{key}: {' '.join(words)}".rstrip())
