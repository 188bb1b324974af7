"""Where the running gpustack came from, as a line of `requirements.txt`."""

import importlib.metadata
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

# `gpustack` is an unrelated project's name.
DISTRIBUTION = "gpustack-pulumi"


@dataclass(frozen=True)
class Origin:
    requirement: str
    caveat: str | None = None
    """Why the requirement may not install on another machine."""


def installed_origin() -> Origin:
    try:
        distribution = importlib.metadata.distribution(DISTRIBUTION)
    except importlib.metadata.PackageNotFoundError:
        # A checkout on PYTHONPATH.
        return origin_of({"url": Path(__file__).resolve().parents[2].as_uri()})
    if recorded := distribution.read_text("direct_url.json"):
        return origin_of(json.loads(recorded))
    return Origin(
        f"--no-index\n{DISTRIBUTION}=={distribution.version}",
        "names only a version, since the installer did not record where gpustack came from. "
        f"Replace its lines with: {DISTRIBUTION} @ git+URL@COMMIT",
    )


def origin_of(record: dict[str, Any]) -> Origin:
    """`record` is the content of a `direct_url.json` (PEP 610)."""
    parts = urlsplit(record["url"])
    login, _, host = parts.netloc.rpartition("@")
    # Over SSH, the user's name is part of the address. Elsewhere it may be a token, as may a query.
    if parts.scheme == "ssh" and login:
        host = f"{login.partition(':')[0]}@{host}"
    public = f"{parts.scheme}://{host}{parts.path}"

    vcs = record.get("vcs_info")
    # The pip that comes with Python 3.11 refuses a `git+file` requirement without a host.
    if vcs and not host:
        host = "localhost"
    url = f"{parts.scheme}://{host}{quote(parts.path, safe='/%+@:,=')}"
    fragment = {}
    if vcs:
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if digest := record.get("archive_info", {}).get("hashes", {}).get("sha256"):
        fragment["sha256"] = digest
    if folder := record.get("subdirectory"):
        fragment["subdirectory"] = folder
    if fragment:
        url += f"#{urlencode(fragment, safe='/')}"

    caveat = None
    if parts.scheme == "file":
        caveat = (
            "names a path on this machine. For colleagues and pull requests, write: "
            f"{DISTRIBUTION} @ git+URL@COMMIT"
        )
    elif public != record["url"]:
        caveat = "leaves out the URL's credentials. Give them to pip or git in another way"
    return Origin(f"{DISTRIBUTION} @ {url}", caveat)
