"""What an unquoted YAML scalar means to Pulumi, whose rules are Go's and not PyYAML's."""

import math
import re

_WORDS: dict[str, object] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **{f"{sign}.{word}": math.inf for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")},
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
}
_NUMBER_STARTS = frozenset("+-.0123456789")
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_DATE = re.compile(
    r"[0-9]{4}-(0?[1-9]|1[0-2])-(0?[1-9]|[12][0-9]|3[01])"
    r"([Tt][0-9:.]{5,}(Z|[-+][0-9]{2}:[0-9]{2})| [0-9:.]{5,})?"
)
_LONGEST_NUMBER = 400


class Date(str):
    """Text that the engine takes for a time, and hands on in another form."""


def resolve(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in _NUMBER_STARTS or len(text) > _LONGEST_NUMBER or not text.isascii():
        return text
    if _DATE.fullmatch(text):
        return Date(text)
    digits = text.replace("_", "")
    try:
        return int(digits, 8 if _OCTAL.fullmatch(digits) else 0)
    except ValueError:
        pass
    if not _FLOAT.fullmatch(digits) or not math.isfinite(number := float(digits)):
        return text
    # The engine passes numbers as JSON, where 1.0 is 1.
    return int(number) if number.is_integer() and abs(number) < 1e21 else number


def key_text(key: object) -> str:
    """A map's key, which the engine makes a string."""
    return str(key).lower() if isinstance(key, bool) else str(key)
