"""The flags that vcuda's programs end up with, however their containers start them."""

import re
from collections.abc import Collection

from .. import pod_specs
from ..pod_specs import Container, PodError

# fmt: off
_LOG_FLAGS = {
    "v", "vmodule", "logtostderr", "alsologtostderr", "stderrthreshold", "log-dir", "log-file",
    "log-file-max-size", "log-flush-frequency", "log-backtrace-at", "skip-headers",
}
# fmt: on


def script(container: Container) -> str:
    """A container's command as one text, with its variables filled in as a shell would."""
    known = pod_specs.environment(container)
    line = " ".join(pod_specs.words(container)).replace("\\\n", " ")
    return re.sub(r"\$\{?(\w+)\}?", lambda match: known.get(match[1], match[0]), line)


def own_arguments(container: Container, program: str) -> list[str] | None:
    """What follows `program` in a command or a shell script. None if the image starts it."""
    found = re.search(rf"(?:^|\s)(?:/usr/bin/)?{program}(?= |$)([^;&|\n]*)", script(container))
    return re.sub("[\"']", "", found[1]).split() if found else None


def flags(container: Container, program: str, usual: str, known: Collection[str]) -> dict[str, str]:
    """`usual` are the flags that the image's own command passes before `EXTRA_FLAGS`."""
    arguments = own_arguments(container, program)
    if arguments is None:
        variables = pod_specs.environment(container)
        if "command" not in container and container.get("args", [""])[0].startswith("-"):
            raise PodError(f"{program}'s image has no entry point to take args: use EXTRA_FLAGS")
        if not variables.get("LOG_LEVEL", "").isdecimal():
            raise PodError(f"{program}'s image needs a number in LOG_LEVEL")
        arguments = f"{usual} {variables.get('EXTRA_FLAGS', '')}".split()
    found = {name.replace("_", "-"): value for name, value in pod_specs.flags(arguments).items()}
    if unknown := sorted(found.keys() - _LOG_FLAGS - set(known)):
        raise PodError(f"{program} has no flag --{unknown[0]}")
    return found
