"""A stack as it stood at a revision of its git repository."""

import contextlib
import fnmatch
import os
import posixpath
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..core.errors import UsageError
from ..core.text import shown
from ..stack.files import Project, StackFile, project_in
from ..stack.source import read_stack_file

_TIMEOUT = 120


@contextlib.contextmanager
def stack_at(revision: str, file: StackFile) -> Iterator[StackFile | None]:
    """The stack's files, copied to a temporary folder. None where the revision lacks the stack."""
    root = file.root.resolve()
    top = Path(_git(root, "rev-parse", "--show-toplevel", failure=_NO_REPOSITORY).decode().strip())
    commit = _git(
        top,
        *("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"),
        failure=f"git knows no revision {shown(revision)}; give one such as origin/main, and in a "
        "shallow clone fetch it first",
    )
    with tempfile.TemporaryDirectory(prefix="gpustack-base-") as folder:
        tree = _Tree(top, commit.decode().strip(), Path(folder))
        inside = root.relative_to(top).as_posix()
        old_root = tree.folder / inside
        if file.project.settings:
            tree.copy(inside, ["Pulumi.y*ml"])
            project = project_in(old_root) or Project(old_root)
            stacks = os.path.relpath(project.stack_folder, tree.folder)
            tree.copy(stacks, [f"Pulumi.{file.name}.y*ml"])
            old = project.stacks().get(file.name)
        else:
            tree.copy(inside, [file.path.name])
            old = StackFile(file.name, old_root / file.path.name, Project(old_root))
        if not old or not old.path.is_file():
            yield None
            return
        patterns = read_stack_file(old).sections.get("tenantFiles")
        tree.copy(inside, patterns if isinstance(patterns, list) else [])
        yield old


_NO_REPOSITORY = "--base needs the stack to be in a git repository"


class _Tree:
    """Copies files out of a commit, without touching the work tree or the index."""

    def __init__(self, top: Path, commit: str, folder: Path) -> None:
        self._top, self._commit, self.folder = top, commit, folder
        listing = _git(top, "ls-tree", "-r", "-z", "--name-only", commit)
        self._names = os.fsdecode(listing).split("\0")

    def copy(self, start: str, patterns: Sequence[object]) -> None:
        """May copy more than the patterns match, since `*` here also matches `/`."""
        globs = [posixpath.normpath(f"{start}/{each}").replace("**/", "*") for each in patterns]
        names = {name for glob in globs for name in fnmatch.filter(self._names, glob)}
        wanted = sorted(
            name for name in names if name and "\n" not in name and ".." not in name.split("/")
        )
        asked = "".join(f"{self._commit}:{name}\n" for name in wanted)
        output = _git(self._top, "cat-file", "--batch", "--follow-symlinks", given=asked)
        position = 0
        for name in wanted:
            end = output.index(b"\n", position)
            header = output[position:end].split()
            size = int(header[-1]) if header[-1].isdigit() else -1
            position = end + size + 2
            if header[1:2] == [b"blob"]:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / name).write_bytes(output[end + 1 : position - 1])


def _git(folder: Path, *arguments: str, given: str = "", failure: str | None = None) -> bytes:
    try:
        finished = subprocess.run(
            ["git", "-C", folder, *arguments],
            input=os.fsencode(given),
            capture_output=True,
            timeout=_TIMEOUT,
        )
    except (OSError, ValueError, subprocess.TimeoutExpired) as error:
        raise UsageError(f"--base cannot run git: {error}") from None
    if finished.returncode:
        said = finished.stderr.decode(errors="replace").strip()
        raise UsageError(": ".join(filter(None, (failure or "git failed", said))))
    return finished.stdout
