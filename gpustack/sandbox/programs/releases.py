"""Downloads Pulumi's own releases."""

import os
import platform
import shutil
import sys
import tarfile
import tempfile
import time
from collections.abc import Collection
from pathlib import Path, PurePosixPath
from typing import IO

from .cache import Report

_RELEASES = "https://get.pulumi.com/releases"
_PATIENCE = 5  # Seconds of silence. Where there is no way out, a build is waiting to start.
_TIMEOUT = 15 * 60
_PROGRESS_STEP = 25_000_000


class UnavailableError(Exception):
    """The release cannot be downloaded here."""


def engine_archive(version: str) -> str:
    return f"sdk/pulumi-v{version}-{sys.platform}-{_architecture().replace('amd64', 'x64')}.tar.gz"


def plugin_archive(program: str, version: str) -> str:
    return f"plugins/{program}-v{version}-{sys.platform}-{_architecture()}.tar.gz"


def download(archive: str, programs: Collection[str], folder: Path, report: Report) -> None:
    """Puts the named programs of a release into the folder: all of them, or none."""
    url = f"{(os.environ.get('GPUSTACK_PULUMI_MIRROR') or _RELEASES).rstrip('/')}/{archive}"
    with tempfile.TemporaryDirectory(dir=folder) as scratch, tempfile.TemporaryFile() as file:
        _fetch(url, file, report)
        file.seek(0)
        try:
            _unpack(file, programs, Path(scratch))
        except (tarfile.TarError, EOFError) as error:
            raise UnavailableError("the archive is damaged") from error
        if missing := [name for name in programs if not Path(scratch, name).exists()]:
            raise UnavailableError(f"the archive lacks {', '.join(missing)}")
        for name in programs:
            Path(scratch, name).rename(folder / name)


def _architecture() -> str:
    return {"x86_64": "amd64", "aarch64": "arm64"}.get(platform.machine(), platform.machine())


def _fetch(url: str, file: IO[bytes], report: Report) -> None:
    import httpx  # Here, because a cached program must be found quickly.

    deadline = time.monotonic() + _TIMEOUT
    try:
        with httpx.stream("GET", url, timeout=_PATIENCE, follow_redirects=True) as response:
            if not response.is_success:
                raise UnavailableError(f"HTTP {response.status_code}")
            report(f"Downloading {PurePosixPath(url).name}")
            for chunk in response.iter_bytes():
                if time.monotonic() > deadline:
                    raise UnavailableError("the download is too slow")
                file.write(chunk)
                if file.tell() % _PROGRESS_STEP < len(chunk):
                    report(f"  {file.tell() // 1_000_000} MB")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UnavailableError(str(error) or type(error).__name__) from error


def _unpack(file: IO[bytes], programs: Collection[str], folder: Path) -> None:
    with tarfile.open(fileobj=file, mode="r|gz") as archive:
        for member in archive:
            # Only a wanted file's own name is used, so no path in the archive leads elsewhere.
            name = PurePosixPath(member.name).name
            if name in programs and member.isfile() and (source := archive.extractfile(member)):
                with (folder / name).open("wb") as target:
                    shutil.copyfileobj(source, target)
                (folder / name).chmod(0o755)
