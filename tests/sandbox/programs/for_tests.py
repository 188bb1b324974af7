"""Programs that only tests need. `python -m tests.sandbox.programs.for_tests` fetches them."""

import sys
from pathlib import Path

from gpustack.sandbox import programs


def google_provider() -> Path:
    """The conda prefix that holds OpenTofu and Google's own Terraform provider."""
    return programs.conda("google-provider", ["opentofu=1.11", "terraform-provider-google=7.33"])


if __name__ == "__main__":
    try:
        google_provider()
    except programs.ProgramError as error:
        sys.exit(f"error: {error}")
