"""`python -m gpustack` is the `gpustack` command."""

from .cli import main

main()
