"""A provider of text files."""

import os
import sys
from pathlib import Path

from gpustack.provider import Created, Found, ProviderError, ResourceType, serve, wait_until


class Note(ResourceType):
    replace_on = ("folder",)

    def check(self, context, old_inputs, inputs):
        context.warn("notes are not backed up")
        return inputs

    def create(self, context, inputs):
        path = Path(inputs["folder"], self.mark(context, inputs))
        (context.adopt if path.exists() else context.record)(str(path), inputs)
        path.touch()
        match os.environ.get("FAULT"):
            case "halfway":
                raise ProviderError(f"cannot write {inputs['text']}")
            case "slow":
                wait_until(context, lambda: None, "ink", timeout=60)
        return Created(str(path), self.update(context, str(path), {}, {}, inputs))

    def read(self, context, id, state, inputs):
        now = {"text": Path(id).read_text()}
        return Found(state | now, inputs | now)

    def update(self, context, id, state, old_inputs, inputs):
        Path(id).write_text(inputs["text"])
        return inputs | {"python": sys.prefix}

    def delete(self, context, id, state, inputs):
        Path(id).unlink()


serve("toy", "1.0.0", {"toy:index:Note": Note()})
