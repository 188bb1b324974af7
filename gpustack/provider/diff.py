"""Compares two sets of inputs, and tells which changes need a new resource."""

import dataclasses
import json
from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from .values import UNKNOWN, Properties

_Path = tuple[str | int, ...]


@dataclasses.dataclass(frozen=True)
class Change:
    """One input that differs, at a path in Pulumi's notation such as `disks[0].size`."""

    path: str
    kind: Literal["add", "delete", "update"] = "update"
    replaces: bool = False

    @property
    def name(self) -> str:
        """The top-level property that holds the change."""
        if self.path.startswith("["):
            return str(json.JSONDecoder().raw_decode(self.path, 1)[0])
        return self.path.partition(".")[0].partition("[")[0]


@dataclasses.dataclass(frozen=True)
class Diff:
    """Everything that differs. With no changes, the resource is left alone."""

    changes: Sequence[Change] = ()
    delete_before_replace: bool = False

    @property
    def replaces(self) -> bool:
        return any(change.replaces for change in self.changes)


def diff_inputs(
    old: Properties, new: Properties, replace_on: Collection[str] = ()
) -> tuple[Change, ...]:
    """Lists the differences. An unknown value counts as changed, and null as absent.

    `replace_on` holds dotted paths without list indexes: `disks.type` covers every disk's type.
    """
    patterns = [tuple(pattern.split(".")) for pattern in replace_on]
    return tuple(
        Change(
            _format(path),
            "add" if before is None else "delete" if after is None else "update",
            any(_touches(pattern, path, before, after) for pattern in patterns),
        )
        for path, before, after in _differences((), old, new)
    )


def _differences(path: _Path, old: object, new: object) -> Iterator[tuple[_Path, object, object]]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted(old.keys() | new.keys()):
            yield from _differences((*path, key), old.get(key), new.get(key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from _differences((*path, index), before, after)
    elif new is UNKNOWN or old != new or isinstance(old, bool) != isinstance(new, bool):
        yield path, old, new


def _touches(pattern: tuple[str, ...], path: _Path, old: object, new: object) -> bool:
    keys = tuple(key for key in path if isinstance(key, str))
    if keys[: len(pattern)] == pattern:
        return True
    if pattern[: len(keys)] != keys:
        return False
    # A whole block came, went or is unknown: only the part under the pattern counts.
    rest = pattern[len(keys) :]
    return any(_differences((), _select(old, rest), _select(new, rest)))


def _select(value: object, keys: tuple[str, ...]) -> list[object]:
    if value is None:
        return []
    if not keys or value is UNKNOWN:
        return [value]
    if isinstance(value, list):
        return [found for item in value for found in _select(item, keys)]
    return _select(value.get(keys[0]), keys[1:]) if isinstance(value, dict) else []


def _format(path: _Path) -> str:
    steps = (
        f".{key}"
        if isinstance(key, str) and key.isidentifier()
        else f"[{json.dumps(key, ensure_ascii=False)}]"
        for key in path
    )
    return "".join(steps).removeprefix(".")
