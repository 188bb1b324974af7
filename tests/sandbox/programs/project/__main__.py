import os
import sys

import pulumi

match os.environ.get("FAULT"):
    case "expected":
        raise pulumi.RunError("three mistakes in the spec")
    case "bug":
        raise KeyError("oops")

config = pulumi.Config()
inputs = {"folder": config.require("folder"), "text": config.require_secret("text")}
note = pulumi.CustomResource("toy:index:Note", "note", inputs | {"python": None})
pulumi.export("text", note.text)
pulumi.export("pythons", [sys.prefix, note.python])
