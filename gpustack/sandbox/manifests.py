"""Reads Kubernetes manifests, so that a mistake in one shows before anything starts."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from . import manifest_yaml
from .errors import ManifestError

_LABEL = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_API_VERSION = rf"({_LABEL}(\.{_LABEL})*/)?{_LABEL}"

Manifest = dict[str, Any]


def read(file: Path, namespace: str) -> list[Manifest]:
    """The objects in a YAML or JSON file, which are meant for `namespace`."""
    try:
        with file.open("rb") as opened:
            content = opened.read(manifest_yaml.MOST_BYTES + 1)
    except OSError as error:
        raise ManifestError(f"cannot read {file}: {error.strerror}") from None
    if len(content) > manifest_yaml.MOST_BYTES:
        raise ManifestError(f"{file} is larger than {manifest_yaml.MOST_BYTES >> 20} MiB; split it")
    return parse(content, namespace, str(file))


def parse(text: str | bytes, namespace: str, source: str = "the manifest") -> list[Manifest]:
    """The objects in a text. `source` names it in errors."""
    try:
        documents = json.loads(json.dumps(list(manifest_yaml.documents(text)), allow_nan=False))
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ManifestError(f"{source}{line} is not valid YAML: {error.problem}") from None
    except (yaml.YAMLError, TypeError, ValueError, RecursionError) as error:
        raise ManifestError(f"{source} is not YAML that Kubernetes can read: {error}") from None
    return check(documents, namespace, source)


def check(documents: Any, namespace: str, source: str = "the manifest") -> list[Manifest]:
    """The objects in one document or a list of them, with each `List` opened."""
    if not re.fullmatch(_LABEL, namespace):
        raise ManifestError(
            f"{namespace!r} cannot name a namespace: "
            "use at most 63 lower-case letters, digits and hyphens"
        )
    manifests = list(_flatten(documents if isinstance(documents, list) else [documents]))
    if not manifests:
        raise ManifestError(f"{source} holds no Kubernetes object")
    for number, manifest in enumerate(manifests, 1):
        if problem := _problem(manifest, namespace):
            raise ManifestError(f"{source}: object {number} {problem}")
    return manifests


def _flatten(documents: list[Any]) -> Iterator[Any]:
    for document in documents:
        match document:
            case {"kind": str(kind), "items": list(items)} if kind.endswith("List"):
                yield from _flatten(items)
            case None:
                pass
            case _:
                yield document


def _problem(manifest: Any, namespace: str) -> str | None:
    match manifest:
        case {"apiVersion": str(version), "kind": str(), "metadata": dict(metadata)}:
            name = metadata.get("name") or metadata.get("generateName")
        case _:
            return "needs apiVersion, kind and metadata, as every Kubernetes object does"
    if not re.fullmatch(_API_VERSION, version):
        return f"has the apiVersion {version!r}; write one such as v1 or apps/v1"
    if not isinstance(name, str) or name in (".", ".."):
        return "needs a name in metadata.name"
    if (own := metadata.get("namespace")) and own != namespace:
        return (
            f"({name}) is for the namespace {own!r}, not {namespace!r}; "
            "remove its metadata.namespace, or apply it there"
        )
    return None
