"""Reads YAML as kubectl does, within limits."""

from collections.abc import Iterator
from typing import Any

import yaml
from yaml.constructor import ConstructorError

MOST_BYTES = 16 * 2**20
"""Of a file, and of its text with every alias expanded."""
MOST_LEVELS = 64

_TAG = "tag:yaml.org,2002:"
_TOO_DEEP = f"it is nested deeper than {MOST_LEVELS} levels"


# Unlike PyYAML's own parser, libyaml takes a tab wherever kubectl does.
class _Loader(yaml.CSafeLoader):
    """Leaves dates, `12:30` and a lone `=` as text."""

    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> str:
        tag = str(super().resolve(kind, value, implicit))  # type: ignore[no-untyped-call]
        is_time = tag in (f"{_TAG}int", f"{_TAG}float") and ":" in value
        return f"{_TAG}str" if is_time or tag in (f"{_TAG}timestamp", f"{_TAG}value") else tag


def documents(text: str | bytes) -> Iterator[Any]:
    """Raises `yaml.YAMLError`, also past the limits and for a key that is given twice."""
    _refuse_depth(text)
    loader, room = _Loader(text), MOST_BYTES
    while loader.check_node():
        node = loader.get_node()
        assert node, "check_node has passed"
        room -= _measure(node, {}, 1)
        if room < 0:
            raise _fault(f"with its aliases expanded, it passes {MOST_BYTES >> 20} MiB", node)
        yield loader.construct_document(node)


def _refuse_depth(text: str | bytes) -> None:
    """Before nodes are built, which libyaml does by recursion."""
    level = 0
    for event in yaml.parse(text, _Loader):
        level += isinstance(event, yaml.CollectionStartEvent)
        level -= isinstance(event, yaml.CollectionEndEvent)
        if level > MOST_LEVELS:
            raise _fault(_TOO_DEEP, event)


def _measure(node: yaml.Node, sizes: dict[int, int], level: int) -> int:
    if level > MOST_LEVELS:
        raise _fault(_TOO_DEEP, node)
    if isinstance(node, yaml.ScalarNode):
        return len(node.value) + 4
    if id(node) not in sizes:
        children = node.value
        if isinstance(node, yaml.MappingNode):
            _refuse_duplicates([key for key, _ in node.value if isinstance(key, yaml.ScalarNode)])
            children = [child for pair in node.value for child in pair]
        sizes[id(node)] = 4 + sum(_measure(child, sizes, level + 1) for child in children)
    return sizes[id(node)]


def _refuse_duplicates(keys: list[yaml.ScalarNode]) -> None:
    first: dict[str, yaml.Node] = {}
    for key in keys:
        if (earlier := first.setdefault(key.value, key)) is not key:
            raise _fault(f"{key.value!r} is also on line {earlier.start_mark.line + 1}", key)


def _fault(problem: str, at: Any) -> ConstructorError:
    return ConstructorError(problem=problem, problem_mark=at.start_mark)
