"""Lets Pulumi start the provider plugin from .venv, which it does not search."""

from gpustack.plugin import main

main()
