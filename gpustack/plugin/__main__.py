"""`python -m gpustack.plugin` is the plugin."""

from . import main

main()
