"""A user's Helm values beside those that gpustack derives."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any

from ..core import codes
from ..core.findings import Finding
from ..core.maps import merged
from ..core.text import shown


def value_at(values: Mapping[str, Any], path: str, default: Any = None) -> Any:
    """The value at a dotted path."""
    found: Any = values
    for key in path.split("."):
        if not isinstance(found, Mapping) or found.get(key) is None:
            return default
        found = found[key]
    return found


def nested(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Values from their dotted paths."""
    values: dict[str, Any] = {}
    for path, value in flat.items():
        for key in reversed(path.split(".")):
            value = {key: value}
        values = merged(values, value)
    return values


def digest(content: object) -> str:
    """A short hash of plain data."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:10]


def check_derived(
    values: Mapping[str, Any], derived: Mapping[str, str], at: tuple[str, ...] = ()
) -> Iterator[Finding]:
    """`derived` maps each dotted path that gpustack sets to what to write instead.

    The findings' paths start at `values`.
    """
    for key, value in values.items():
        here = (*at, key)
        path = ".".join(here)
        if path in derived:
            yield codes.DERIVED.at(
                "values",
                *here,
                message=f"gpustack derives {path} from the spec",
                fix=f"remove it, and write {derived[path]} instead",
            )
        elif any(each.startswith(f"{path}.") for each in derived):
            if isinstance(value, Mapping):
                yield from check_derived(value, derived, here)
            else:
                yield codes.INVALID.at(
                    "values",
                    *here,
                    message=f"{shown(value)} would replace the map {path}, which gpustack fills",
                    fix="write a map, or remove it",
                )
