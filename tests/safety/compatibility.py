"""Compares a public surface with the first release's, which is frozen in `frozen/`.

`python -m tests.safety.compatibility offline` (or `deployed`) prints a part of it afresh from that
release's code. It is never taken from today's.
"""

import sys
from pathlib import Path
from typing import NamedTuple

from tests.safety import old_release

FOLDER = Path(__file__).with_name("frozen")


class _Signature(NamedTuple):
    positional: list
    named: set
    required: set
    rest: set
    """`*` and `**`, where it takes any number of arguments."""


def of_release(part):
    script = Path(__file__).with_name("surface.py")
    return old_release.python("-P", script, part, rehearses=part == "deployed")


def frozen(part):
    lines = (FOLDER / f"{part}.txt").read_text().splitlines()
    entries = (f"{line} ".partition(": ") for line in lines)
    return {key: words.split() for key, _, words in entries}


def breaks(old, new):
    """What worked with `old` and would not with `new`."""
    found = []
    for key, words in old.items():
        if key not in new:
            problems = ["is gone"]
        elif key.startswith("call "):
            problems = _call_breaks(_parse(words), _parse(new[key]))
        else:
            problems = [f"lost {word}" for word in words if word not in new[key]]
        found += [f"{key.partition(' ')[2]} {problem}" for problem in problems]
    return found


def _parse(words):
    found = _Signature([], set(), set(), set())
    by_name_only = False
    for word in words:
        name = word.rstrip("=")
        if word == "/":
            found.named.clear()
        elif word.startswith("*"):
            by_name_only = True
            if word != "*":
                found.rest.add("**" if word.startswith("**") else "*")
        else:
            found.named.add(name)
            found.positional.extend([] if by_name_only else [name])
            found.required.update([name] if word == name else [])
    return found


def _call_breaks(old, new):
    for index, name in enumerate(old.positional):
        if new.positional[index : index + 1] != [name]:
            yield f"no longer takes {name} as argument {index + 1}"
    if "*" in old.rest and len(new.positional) > len(old.positional):
        yield "takes a new argument before its *arguments"
    yield from (f"no longer takes {name} by name" for name in sorted(old.named - new.named))
    yield from (f"now requires {name}" for name in sorted(new.required - old.required))
    yield from (f"no longer takes {stars}arguments" for stars in sorted(old.rest - new.rest))


if __name__ == "__main__":
    print(of_release(sys.argv[1]), end="")
