"""Programs that only tests need. `python -m tests.sandbox.programs.for_tests` fetches them."""

import sys
from pathlib import Path

from gpustack.sandbox import programs

# The vcsim command is a module that cannot be installed by its version, so this stands for it.
_VCSIM = programs.GoProgram(
    "vcsim",
    "github.com/vmware/govmomi/simulator",
    "v0.56.0",
    main="""\
package main

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/vmware/govmomi/simulator"
)

func main() {
	model := simulator.VPX()
	model.ServiceContent.About.ApiVersion = "8.0.3.0"
	defer model.Remove()
	if err := model.Create(); err != nil {
		log.Fatal(err)
	}
	model.Service.TLS = new(tls.Config)
	server := model.Service.NewServer()
	defer server.Close()
	fmt.Println(server.URL.Host)
	io.Copy(io.Discard, os.Stdin)
}
""",
)


def google_provider() -> Path:
    """The conda prefix that holds OpenTofu and Google's own Terraform provider."""
    return programs.conda("google-provider", ["opentofu=1.11", "terraform-provider-google=7.33"])


def actionlint() -> Path:
    """The conda prefix that holds actionlint and shellcheck, and jq as GitHub's runners have it."""
    return programs.conda("actionlint", ["actionlint=1.7", "shellcheck", "jq"])


def vcsim() -> Path:
    """VMware's vCenter simulator. It prints its address and serves until its input ends."""
    return programs.go_build(_VCSIM)


if __name__ == "__main__":
    try:
        google_provider()
        vcsim()
        actionlint()
    except programs.ProgramError as error:
        sys.exit(f"error: {error}")
