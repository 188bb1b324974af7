"""Translates between the provider's arguments and the API's fields, from tables."""

import copy
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from gpustack.provider import Properties


def _same(value: Any) -> Any:
    return value


@dataclasses.dataclass(frozen=True)
class Field:
    """One argument. Both names are dotted paths."""

    name: str
    api: str
    write: Callable[[Any], Any] = _same
    #: Also called with None, for a field that the reply leaves out.
    read: Callable[[Any], Any] = _same
    #: Two values mean the same if this makes them equal.
    canonical: Callable[[Any], Any] = _same
    #: A map whose every key is the user's, so that one more is drift.
    whole: bool = False

    def under(self, name: str, api: str) -> "Field":
        return dataclasses.replace(self, name=f"{name}.{self.name}", api=f"{api}.{self.api}")


def alike(names: str) -> list[Field]:
    """Arguments that the API names and shapes as the provider does."""
    return [Field(name, name) for name in names.split()]


def switched(name: str, api: str) -> Field:
    """A block that is turned on by being given, where the API has an `enabled` in it."""

    def read(block: Properties | None) -> Properties | None:
        if not (block and block.get("enabled")):
            return None
        return {key: value for key, value in block.items() if key != "enabled"}

    return Field(name, api, lambda given: given | {"enabled": True}, read)


def get(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def put(target: Properties, path: str, value: Any) -> None:
    """Sets a value, making the blocks above it. None removes it."""
    *parents, key = path.split(".")
    for parent in parents:
        if value is None and not isinstance(target.get(parent), dict):
            return
        target = target.setdefault(parent, {})
    if value is None:
        target.pop(key, None)
    else:
        target[key] = copy.deepcopy(value)


def to_api(fields: Iterable[Field], inputs: Properties) -> Properties:
    body: Properties = {}
    for field in fields:
        if (value := get(inputs, field.name)) is not None:
            put(body, field.api, field.write(value))
    return body


def from_api(fields: Iterable[Field], body: Properties, inputs: Properties) -> Properties:
    """The inputs, with what the API says in place of every argument in the table."""
    state = copy.deepcopy(inputs)
    for field in fields:
        put(state, field.name, field.read(get(body, field.api)))
    return state


def observed(fields: Iterable[Field], state: Properties, inputs: Properties) -> Properties:
    """The inputs as they would have to be to give this state."""
    result = copy.deepcopy(inputs)
    for field in fields:
        given, live = get(inputs, field.name), get(state, field.name)
        if given is None or (live is not None and field.canonical(live) == field.canonical(given)):
            continue
        put(result, field.name, (live or {}) if field.whole else shaped(live, given))
    return result


def shaped(live: Any, given: Any) -> Any:
    """The part of `live` that `given` speaks of. The API leaves zero values out."""
    if isinstance(given, dict):
        return {key: shaped((live or {}).get(key), item) for key, item in given.items()}
    if isinstance(given, list) and len(live or ()) == len(given):
        return [shaped(*pair) for pair in zip(live or (), given, strict=True)]
    return type(given)() if live is None and given is not None else live


def uncovered(names: Sequence[str], inputs: Properties, prefix: str = "") -> Iterator[str]:
    """The paths in `inputs` that are under none of `names`."""
    for key, value in inputs.items():
        path = prefix + key
        if path in names or value is None or key == "__defaults":
            continue
        if isinstance(value, dict) and any(name.startswith(f"{path}.") for name in names):
            yield from uncovered(names, value, f"{path}.")
        else:
            yield path
