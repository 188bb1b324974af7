"""Stops Pulumi at a chosen moment: just as a request of its takes effect."""

import contextlib
import sys
import threading
from unittest import mock

from gpustack.kube import KubeError


def ctrl_c(rehearsal):
    rehearsal.world.processes.interrupt("pulumi")


def kill(rehearsal):
    rehearsal.world.processes.stop("pulumi")


def at_call(pattern, server=lambda platform: platform.api.server, nth=1):
    """The stand-in has the request, and goes on to carry it out."""

    @contextlib.contextmanager
    def point(rehearsal, stop):
        faults = server(rehearsal.platform).faults
        faults.inject(stop, pattern, nth=nth)
        yield
        faults.clear()

    return point


def at_vcenter(pattern, nth=1):
    return at_call(pattern, lambda platform: platform.vcenter, nth)


def at_object(path, condition=lambda metadata: True, **query):
    """Kubernetes has just stored such an object. One that an earlier run left does not count."""

    @contextlib.contextmanager
    def point(rehearsal, stop):
        over = threading.Event()
        present = (each["metadata"] for each in rehearsal.kube.items(path, **query))
        earlier = {each["uid"] for each in present if condition(each)}

        def follow():
            with contextlib.suppress(KubeError):
                while not over.is_set():
                    for _, entry in rehearsal.kube.watch(path, **query):
                        found = entry["metadata"]
                        if condition(found) and found["uid"] not in earlier and not over.is_set():
                            stop()
                            return

        threading.Thread(target=follow, daemon=True).start()
        yield
        over.set()

    return point


def interrupted(rehearsal, command, point, how, *, forks=False):
    """Runs the command up to the point, then takes the steps in docs/day-2.md.

    A forked process would not die with the engine, so `forks` is only for Ctrl-C.
    """
    reached = threading.Event()

    def stop():
        reached.set()
        how(rehearsal)

    variables = {} if forks else {"NO_FORKS": "true"}
    with point(rehearsal, stop), mock.patch.dict(rehearsal.world.environment, variables):
        finished = command(check=False)
    assert reached.is_set(), finished.output
    assert "Traceback" not in finished.output, finished.output
    if how is ctrl_c:
        return ""
    for path in rehearsal.world.folder.glob("state/.pulumi/**/*.attrs"):
        if not path.stat().st_size:
            print("deleted the empty", path.name)
            path.unlink()
    rehearsal.pulumi("cancel", "--yes")
    recovered = rehearsal.world.processes.run(
        "recover",
        [sys.executable, "-m", "gpustack", "recover", rehearsal.project.stack],
        cwd=rehearsal.project.folder,
        environment=rehearsal.world.environment,
        timeout=300,
    )
    assert recovered.status == 0, recovered.output
    return recovered.output
