"""The real `pulumi` command, run in a rehearsal's project."""

import dataclasses
import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .errors import DeploymentError
from .processes import Finished, Processes

_TIMEOUT = 30 * 60
# Steps under way, which Pulumi repeats, and its advice on a stack that is about to vanish.
_NOISE = re.compile(r"^\s*$|ing \(\d+s\)|^The resources in the stack|^If you want to remove")


@dataclasses.dataclass(frozen=True)
class Preview:
    """What `pulumi preview --json` says."""

    steps: list[dict[str, Any]]
    """Each has `op` and `urn`, and may have `oldState`, `newState` and `detailedDiff`."""

    @property
    def changes(self) -> list[dict[str, Any]]:
        """The steps that would do something."""
        return [step for step in self.steps if step["op"] not in ("same", "read")]


@dataclasses.dataclass(frozen=True)
class PulumiCli:
    """Runs `pulumi` under the name `pulumi`, which `Processes.stop` takes to stage a crash."""

    program: Path
    folder: Path
    environment: Mapping[str, str]
    processes: Processes

    def run(
        self,
        *arguments: str,
        check: bool = True,
        timeout: float = _TIMEOUT,
        on_line: Callable[[str], None] = lambda line: None,
    ) -> Finished:
        """Run any command. With `check`, a failure raises `DeploymentError`."""
        finished = self.processes.run(
            "pulumi",
            [self.program, "--non-interactive", "--color=never", *arguments],
            cwd=self.folder,
            environment=self.environment,
            timeout=timeout,
            on_line=on_line,
        )
        if check and finished.status:
            self.processes.check()
            raise DeploymentError(f"pulumi {arguments[0]} failed", finished.stdout, finished.stderr)
        return finished

    def update(
        self, command: str, *arguments: str, check: bool, report: Callable[[str], None]
    ) -> Finished:
        """Run `up`, `refresh` or `destroy` with no preview, and report each step that ends."""

        def follow(line: str) -> None:
            if not _NOISE.search(line):
                report(line.rstrip())

        flags = ["--yes", "--skip-preview", "--suppress-outputs", "--suppress-progress"]
        return self.run(command, *flags, *arguments, check=check, on_line=follow)

    def read(self, *arguments: str) -> dict[str, Any]:
        """Run a command that prints a JSON object."""
        document: dict[str, Any] = json.loads(self.run(*arguments).stdout)
        return document

    def lift_protection(self) -> None:
        """Let `destroy` through by editing the state, which also works after a failed `up`."""
        state = self.read("stack", "export")
        before = json.dumps(state)
        for resource in state["deployment"].get("resources") or []:
            resource.pop("protect", None)
            for properties in (resource.get("inputs", {}), resource.get("outputs", {})):
                if properties.get("deletionProtection") is True:
                    properties["deletionProtection"] = False
        if (after := json.dumps(state)) != before:
            file = self.processes.folder / "unprotected.json"
            file.write_text(after, encoding="utf-8")
            self.run("stack", "import", "--file", str(file))
