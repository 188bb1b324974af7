"""Checks inputs against the argument classes of pulumi-gcp, as the real plugin's schema would.

It reads the few classes that it needs from the SDK's source: importing them takes seconds.
"""

import ast
import dataclasses
import functools
import importlib.util
import re
from collections.abc import Iterator
from pathlib import Path

from gpustack.provider import UNKNOWN, Properties

_SCALARS = {"str": (str, int, float), "int": (int,), "float": (int, float), "bool": (bool,)}


@dataclasses.dataclass(frozen=True)
class _Argument:
    #: Such as `Sequence[NodePoolNodeConfigTaintArgs]`.
    type: str
    required: bool


def faults(module: str, resource: str, inputs: Properties) -> dict[str, str]:
    """What is unknown, missing or of the wrong type, by path. `module` is as in `container`."""
    return dict(_faults(module, f"{resource}Args", inputs, ""))


def _faults(module: str, kind: str, value: object, path: str) -> Iterator[tuple[str, str]]:
    if value is None or value is UNKNOWN:
        return
    if kind in _SCALARS:
        # Terraform converts a string that spells a number or a truth value.
        spelled = isinstance(value, str) and re.fullmatch(r"true|false|-?[\d.]+", value)
        if not (spelled or isinstance(value, _SCALARS[kind])):
            yield path, f"expected {kind}, not {type(value).__name__}"
    elif inner := re.fullmatch(r"Sequence\[(.*)\]", kind):
        if not isinstance(value, list):
            yield path, "expected a list"
            return
        for index, item in enumerate(value):
            yield from _faults(module, inner[1], item, f"{path}[{index}]")
    elif not isinstance(value, dict):
        yield path, "expected an object"
    elif inner := re.fullmatch(r"Mapping\[str, (.*)\]", kind):
        for key, item in value.items():
            yield from _faults(module, inner[1], item, f"{path}.{key}")
    else:
        arguments = _arguments(module, kind)
        for name in sorted(arguments.keys() | value.keys() - {"__defaults"}):
            where = f"{path}.{name}".removeprefix(".")
            if name not in arguments:
                yield where, "Invalid or unknown key"
            elif arguments[name].required and value.get(name) is None:
                yield where, "Missing required argument"
            else:
                yield from _faults(module, arguments[name].type, value.get(name), where)


@functools.cache
def _arguments(module: str, name: str) -> dict[str, _Argument]:
    own_file = re.sub(r"(?<!^)(?=[A-Z])", "_", name.removesuffix("Args")).lower()
    source = _source(module, own_file) or _source(module, "_inputs")
    start = source.index(f"\nclass {name}:\n")
    end = re.compile(r"\n\n\n(?:@pulumi|class |if )|\Z").search(source, start)
    [definition] = ast.parse(source[start : end and end.start()]).body
    arguments = {}
    for method in ast.iter_child_nodes(definition):
        if isinstance(method, ast.FunctionDef) and method.returns:
            decorators = " ".join(map(ast.unparse, method.decorator_list))
            wire_name = re.search(r"pulumi\.getter\(name='(\w+)'\)", decorators)
            annotation = ast.unparse(method.returns)
            argument = _Argument(_plain(method.returns), "Optional[" not in annotation)
            arguments[wire_name[1] if wire_name else method.name] = argument
    return arguments


def _plain(node: ast.expr) -> str:
    """An annotation without its `Input` and `Optional`."""
    if isinstance(node, ast.Tuple):
        return ", ".join(map(_plain, node.elts))
    if not isinstance(node, ast.Subscript):
        return ast.unparse(node).strip("'").removeprefix("_builtins.")
    outer, inner = ast.unparse(node.value), _plain(node.slice)
    return inner if outer in ("pulumi.Input", "Optional") else f"{outer}[{inner}]"


@functools.cache
def _source(module: str, name: str) -> str:
    sdk = importlib.util.find_spec("pulumi_gcp")
    assert sdk is not None and sdk.origin is not None  # noqa: PT018
    file = Path(sdk.origin).parent / module / f"{name}.py"
    return file.read_text(encoding="utf-8") if file.exists() else ""
