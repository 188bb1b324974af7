"""A stand-in for Pulumi's Python language host, for an engine that was built from source.

Both modules are scripts that import nothing of gpustack: `program` runs in the project's own
virtual environment, and `host` starts with every `pulumi` command.
"""
