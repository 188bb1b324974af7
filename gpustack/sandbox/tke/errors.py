"""Errors in TKE's own form."""

from ..server import Refusal


class TkeError(Refusal):
    """An error that travels as TKE's do: with status 200 and a code in the body."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(200, message)
        self.code = code


def require(condition: object, message: str, code: str = "InvalidParameter.Param") -> None:
    """Refuse the call unless `condition` holds."""
    if not condition:
        raise TkeError(code, message)
