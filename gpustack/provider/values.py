"""Translates between Pulumi's wire format and plain Python values."""

import enum
import json
from collections.abc import Collection, Iterator
from typing import Any, Final

from google.protobuf import struct_pb2

Properties = dict[str, Any]

_SIGNATURE = "4dabf18193072939515e22adb298388d"
_SECRET = "1b47061264138c4ac30d75fd1eb44270"
_UNKNOWN_STRING = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
# The engine has a marker for each type. Only that of strings is ever sent back.
_UNKNOWN_MARKERS = frozenset(
    {
        _UNKNOWN_STRING,
        "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",  # boolean
        "3eeb2bf0-c639-47a8-9e75-3b44932eb421",  # number
        "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",  # array
        "030794c1-ac77-496b-92df-f27374a8bd58",  # asset
        "e48ece36-62e2-4504-bad9-02848725956a",  # archive
        "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",  # object
    }
)
# A shorter secret turns up inside other text by chance.
_SHORTEST_EMBEDDED = 6


class _Unknown(enum.Enum):
    UNKNOWN = enum.auto()

    def __repr__(self) -> str:
        return "UNKNOWN"


UNKNOWN: Final = _Unknown.UNKNOWN
"""Stands, in a preview, for a value that only the deployment will tell."""


def is_known(value: object) -> bool:
    """Whether a value is free of `UNKNOWN` at every depth."""
    return all(leaf is not UNKNOWN for leaf in _leaves(value))


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


class Codec:
    """Unwraps the secrets of one call, and remembers them so that none leaves in the clear."""

    def __init__(self, names: Collection[str] = (), texts: Collection[str] = ()) -> None:
        self._names = set(names)
        self.texts = set(texts)

    def decode(self, struct: struct_pb2.Struct) -> Properties:
        """Returns plain values. A property that is null counts as absent."""
        decoded = {name: self._decode(name, value) for name, value in struct.fields.items()}
        return {name: value for name, value in decoded.items() if value is not None}

    def encode(self, properties: Properties) -> struct_pb2.Struct:
        """Marks as secret what is declared so, arrived so, or repeats a secret's text."""
        struct = struct_pb2.Struct()
        for name, value in properties.items():
            if value is None:
                continue
            secret = name in self._names or any(map(self._reveals, _strings(value)))
            encoded = _encode(value)
            struct[name] = {_SIGNATURE: _SECRET, "value": encoded} if secret else encoded
        return struct

    def remember(self, properties: Properties) -> None:
        """Learns the texts of secret properties that were made here, not decoded."""
        for name in self._names & properties.keys():
            self.texts.update(_strings(properties[name]))

    def redact(self, message: str) -> str:
        """Hides every secret text, also where `repr` or JSON has escaped it."""
        for text in sorted(self.texts, key=len, reverse=True):
            for form in dict.fromkeys((text, repr(text)[1:-1], json.dumps(text)[1:-1])):
                message = message.replace(form, "[secret]")
        return message

    def _reveals(self, text: str) -> bool:
        return text in self.texts or any(
            len(secret) >= _SHORTEST_EMBEDDED and secret in text for secret in self.texts
        )

    def _decode(self, name: str, value: struct_pb2.Value) -> Any:
        match value.WhichOneof("kind"):
            case "bool_value":
                return value.bool_value
            case "number_value":
                number = value.number_value
                return int(number) if number.is_integer() else number
            case "string_value":
                return UNKNOWN if value.string_value in _UNKNOWN_MARKERS else value.string_value
            case "list_value":
                return [self._decode(name, item) for item in value.list_value.values]
            case "struct_value":
                fields = value.struct_value.fields
                mapping = {key: self._decode(name, item) for key, item in fields.items()}
                if mapping.get(_SIGNATURE) != _SECRET:
                    return mapping
                self._names.add(name)
                self.texts.update(_strings(mapping.get("value")))
                return mapping.get("value")
        return None


def _strings(value: object) -> set[str]:
    return {leaf for leaf in _leaves(value) if isinstance(leaf, str) and leaf}


def _encode(value: object) -> Any:
    if isinstance(value, dict):
        return {key: _encode(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_encode(item) for item in value]
    return _UNKNOWN_STRING if value is UNKNOWN else value
