"""The user's own `pulumi` command, run on one stack."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .core.errors import GpustackError


class PulumiError(GpustackError):
    """`pulumi` is missing, or did not do what it was asked."""


@dataclass(frozen=True)
class PulumiCommand:
    stack: str
    root: Path
    """The folder of `Pulumi.yaml`."""

    def run(self, command: str, *options: str, stdin: str = "", timeout: float = 60) -> str:
        """Runs a command such as `stack export`, and returns its standard output."""
        if not (pulumi := shutil.which("pulumi")):
            raise PulumiError("pulumi is not on PATH")
        arguments = [*command.split(), *options, "--non-interactive", f"--stack={self.stack}"]
        try:
            finished = subprocess.run(
                [Path(pulumi).absolute(), *arguments],
                cwd=self.root,
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise PulumiError(f"`pulumi {command}` took more than {timeout:g} s") from None
        except OSError as error:
            raise PulumiError(f"pulumi did not start ({error.strerror})") from None
        if finished.returncode:
            # Never its standard output, which may hold secrets.
            raise PulumiError(f"`pulumi {command}` failed ({finished.stderr.strip()[-500:]})")
        return finished.stdout
