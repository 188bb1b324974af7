"""Requests and errors as Google's API has them."""

from typing import Any

from google.protobuf import json_format

from .. import server
from .api_types import message_type

Json = dict[str, Any]

_STATUSES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "ALREADY_EXISTS",
    429: "RESOURCE_EXHAUSTED",
    501: "UNIMPLEMENTED",
    503: "UNAVAILABLE",
}


class Refusal(server.Refusal):
    """An error reply of the API."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(status, message)

    @classmethod
    def not_found(cls, what: str) -> "Refusal":
        return cls(f"Not found: {what}.", 404)

    @classmethod
    def exists(cls, what: str) -> "Refusal":
        return cls(f"Already exists: {what}.", 409)


def error_reply(refusal: server.Refusal) -> server.Reply:
    status = _STATUSES.get(refusal.status, "INTERNAL")
    error = {"code": refusal.status, "message": refusal.message, "status": status}
    return server.Reply({"error": error}, refusal.status)


def fields(message: str) -> set[str]:
    return {field.json_name for field in message_type(message).DESCRIPTOR.fields}


def conform(message: str, body: object) -> Json:
    """`body` as Google would write it: 64-bit numbers are strings, and zero values are left out.

    Refuses a field, enum value or type that `message` does not have.
    """
    if not isinstance(body, dict):
        raise Refusal("Invalid JSON payload received. Root element must be a message.")
    try:
        parsed = json_format.ParseDict(body, message_type(message)())
    except json_format.ParseError as error:
        reason = str(error).partition("\n")[0]  # The rest lists every field of the type.
        raise Refusal(f"Invalid JSON payload received. {reason}") from None
    return json_format.MessageToDict(parsed)
