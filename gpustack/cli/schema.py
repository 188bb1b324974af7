"""`gpustack schema`."""

import json


def schema() -> None:
    """Print the JSON Schema of a stack file, for editors."""
    from ..stack.schema import stack_schema

    print(json.dumps(stack_schema(), indent=1))
