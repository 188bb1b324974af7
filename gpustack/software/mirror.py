"""Takes images from the user's registry in place of their maker's."""

from typing import Annotated, TypeAlias

from pydantic import AfterValidator

from ..core import codes
from ..core.fields import matching
from ..core.model import refuse


def without_login(address: str) -> str:
    """Runs before any check that would quote the address."""
    if "@" in address.split("://")[-1].split("/")[0]:
        raise refuse(
            "the address holds a login, and the spec reaches state as plain text",
            "remove it; log in with `helm registry login`, and name a pullSecret for images",
            codes.SECRET_IN_SPEC,
        )
    return address


Registry: TypeAlias = Annotated[
    str,
    AfterValidator(without_login),
    AfterValidator(lambda text: text.rstrip("/")),
    matching(
        r"(?=.{1,200}$)[A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]{1,5})?(/[a-z0-9][-a-z0-9._]*)*",
        "registry",
        "a host and an optional path, with no scheme, as in registry.example.com/mirror",
    ),
]


def mirrored(image: str, registry: str | None) -> str:
    """An image or a repository, with `registry` in place of its host."""
    if registry is None:
        return image
    first, slash, rest = image.partition("/")
    has_host = slash and ("." in first or ":" in first or first == "localhost")
    return f"{registry}/{rest if has_host else image}"


_DIGEST = "@sha256:"


def _image_without_login(image: str) -> str:
    without_login(image.partition(_DIGEST)[0])
    return image


Image: TypeAlias = Annotated[
    str,
    AfterValidator(_image_without_login),
    matching(
        r"(?=.{1,400}$)([A-Za-z0-9][-A-Za-z0-9.]*(:[0-9]{1,5})?/)?"
        r"[a-z0-9][-a-z0-9._]*(/[a-z0-9][-a-z0-9._]*)*"
        rf"(:[A-Za-z0-9_][-A-Za-z0-9_.]{{0,127}})?({_DIGEST}[0-9a-f]{{64}})?",
        "container image",
        "one such as registry.example.com/gpu-manager:8cd842ed",
    ),
]
