"""The mark by which a resource type recognises what an interrupted `create` left behind."""

import hashlib
import json
from collections.abc import Collection

from .values import Properties, is_known

# Marks are stored on live resources: no change here may alter one.
_BYTES = 16
_ROUNDS = 50_000  # A mark is public and an input may be secret, so guessing must be slow.


def mark(urn: str, inputs: Properties, replace_on: Collection[str]) -> str:
    """32 hexadecimal digits, which differ between a resource and its replacement."""
    parts = {
        pattern: part
        for pattern in replace_on
        if (part := _part(inputs, pattern.split("."))) is not None
    }
    if not is_known(parts):
        raise ValueError("a mark needs known inputs; take it in create, not in a preview")
    text = json.dumps(parts, sort_keys=True)
    return hashlib.pbkdf2_hmac("sha256", text.encode(), urn.encode(), _ROUNDS, _BYTES).hex()


def _part(value: object, keys: list[str]) -> object:
    """What lies under a path, with each list item in its place and nulls as absent."""
    if isinstance(value, list):
        return [_part(item, keys) for item in value]
    if not isinstance(value, dict):
        return value
    if keys:
        return _part(value.get(keys[0]), keys[1:])
    return {key: _part(item, keys) for key, item in value.items() if item is not None}
