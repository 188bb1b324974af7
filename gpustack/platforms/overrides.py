"""Checks `overrides` against a provider's Python SDK, and spells them as it does."""

import importlib.util
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel

from ..core import codes
from ..core.findings import Finding, KeyPath
from ..core.text import fold, nearest, shown

_FIELD = re.compile(r"^ +(\w+): (.*pulumi\.Input\[.*)$", re.MULTILINE)
_BLOCK = re.compile(r"'(\w+Args)(?:Dict)?'")
_SCALARS: Mapping[str, tuple[tuple[type, ...], str]] = {
    "bool": ((bool,), "true or false"),
    "int": ((int,), "a whole number"),
    "float": ((int, float), "a number"),
    "str": ((str, int), "text"),
}


@dataclass(frozen=True)
class Arguments:
    """One resource's arguments. They are read from the SDK's source: importing it takes seconds."""

    resource: str
    """As in `pulumi_gcp.container.NodePool`."""
    derived: Mapping[str, str]
    """For each dotted, snake_case argument that gpustack sets, the key to write instead."""

    def check(self, overrides: Mapping[str, Any]) -> Iterator[Finding]:
        findings: list[Finding] = []
        self._read(overrides, findings)
        return iter(findings)

    def spelled(self, overrides: Mapping[str, Any]) -> dict[str, Any]:
        """Overrides that passed `check`, in snake_case."""
        return self._read(overrides, [])

    def _read(self, overrides: Mapping[str, Any], findings: list[Finding]) -> dict[str, Any]:
        if not overrides:
            return {}
        package, module, name = self.resource.split(".")
        source = _source(package, module, re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower())
        signature = source.partition(f"class {name}Args:")[2].partition('"""')[0]

        def block(data: Mapping[str, Any], fields: str, at: KeyPath, above: str) -> dict[str, Any]:
            types = {fold(key): (key, kind) for key, kind in _FIELD.findall(fields)}
            result = {}
            for written, item in data.items():
                here = (*at, written)
                key, kind = types.get(fold(written), ("", ""))
                if not key:
                    findings.append(_unknown(self.resource, here, [k for k, _ in types.values()]))
                elif instead := self.derived.get(above + key):
                    message = f"gpustack derives {written} from the spec"
                    fix = f"remove it, and write {instead} instead"
                    findings.append(codes.DERIVED.at(*here, message=message, fix=fix))
                elif item is not None:
                    result[key] = value(item, kind, here, f"{above}{key}.")
            return result

        def value(item: Any, kind: str, at: KeyPath, above: str) -> Any:
            if "Sequence[" in kind:
                if not isinstance(item, list):
                    return findings.append(_mistyped(at, item, "a list"))
                kind = kind.partition("Sequence[")[2]
                return [value(each, kind, (*at, index), above) for index, each in enumerate(item)]
            nested = _BLOCK.search(kind)
            if nested or "Mapping[" in kind:
                if not isinstance(item, Mapping):
                    return findings.append(_mistyped(at, item, "a map"))
                if nested:
                    return block(item, _fields(package, module, nested[1]), at, above)
                kind = kind.partition("Mapping[str,")[2]
                return {key: value(each, kind, (*at, key), above) for key, each in item.items()}
            for scalar, (types, wanted) in _SCALARS.items():
                if re.search(rf"\b{scalar}\]", kind):
                    if not isinstance(item, types) or (scalar == "int" and isinstance(item, bool)):
                        return findings.append(_mistyped(at, item, wanted))
                    return shown(item) if scalar == "str" and isinstance(item, int) else item
            return item

        return block(overrides, signature, ("overrides",), "")


@cache
def _source(package: str, module: str, file: str) -> str:
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin, f"{package} is a dependency"  # noqa: PT018
    return (Path(spec.origin).parent / module / f"{file}.py").read_text(encoding="utf-8")


def _fields(package: str, module: str, block: str) -> str:
    source = _source(package, module, "_inputs")
    start = source.index(f"class {block}Dict(TypedDict):")
    return source[start : source.index("@pulumi.input_type", start)]


def _unknown(resource: str, at: KeyPath, keys: list[str]) -> Finding:
    meant = nearest(str(at[-1]), keys)
    return codes.UNKNOWN_KEY.at(
        *at,
        message=f"{resource} has no argument {shown(at[-1])} here",
        fix=f"write {to_camel(meant)}" if meant else "remove it, or see the provider's reference",
    )


def _mistyped(at: KeyPath, value: object, wanted: str) -> Finding:
    return codes.INVALID.at(*at, message=f"{shown(value)} is not {wanted}", fix=f"write {wanted}")
