"""A fault, or the death of the plugin, at one call after another: the rerun converges."""

import contextlib
import functools
import threading

import httpx
import pytest

from gpustack.kube.connection import Connection
from gpustack.provider import ProviderError
from gpustack.sandbox.faults import Fault
from tests.platforms.supervisor.support import bound, cluster_of, needs_crd, own_classes

pytestmark = [pytest.mark.engine, pytest.mark.xdist_group("supervisor-faults"), needs_crd]

KILL = "kill"
WRITES = "^(POST|PATCH|DELETE) (?!/api/session|/wcp/login)"


class Killed(BaseException):
    pass


@contextlib.contextmanager
def struck(server, mishap, match, nth):
    """A killed plugin gets its call through, but sees no answer and records nothing."""
    injection = server.faults.inject((lambda: None) if mishap == KILL else mishap, match, nth=nth)
    plugin, deaths = threading.current_thread(), []

    def unless_dead(client, send, *arguments, **options):
        response = send(client, *arguments, **options)
        if injection.fired and not deaths and threading.current_thread() is plugin:
            deaths.append(response)
            raise Killed
        return response

    with pytest.MonkeyPatch.context() as patch:
        for client in (httpx.Client, Connection) if mishap == KILL else ():
            patch.setattr(client, "send", functools.partialmethod(unless_dead, client.send))
        yield injection
    server.faults.clear()


def live_through(supervisor, stack):
    """Creates, changes the class and destroys, each with one rerun. Returns the errors."""
    errors = []

    def run(step, **changes):
        try:
            step(**changes)
        except (Killed, ProviderError) as error:
            errors.append(error)
            step(**changes)

    for cpu in (32, 12):
        run(stack.up, cpu=cpu)
        (own,) = own_classes(supervisor)
        assert bound(supervisor) == ["best-effort-large", own, "guaranteed-small"]
        assert [(vm.cpus, len(vm.cards)) for vm in supervisor.vms("a100")] == [(cpu, 2)] * 2
        assert cluster_of(supervisor)["metadata"]["uid"] == stack.cluster.id
    run(stack.destroy)
    assert supervisor.leftovers() == []
    assert bound(supervisor) == ["best-effort-large", "guaranteed-small"]
    supervisor.rest.bind("ml", ["guaranteed-small"])
    return errors


@pytest.mark.parametrize("server", ["server", "rest_server"])
@pytest.mark.parametrize(
    ("mishap", "match", "stride"),
    [
        (KILL, WRITES, 3),
        *(
            pytest.param(each, "", 1, marks=pytest.mark.full)
            for each in (KILL, Fault.LOST_REPLY, Fault.EXPIRED_TOKEN, Fault.FORBIDDEN)
        ),
    ],
    ids=lambda value: {WRITES: "writes", "": "calls"}.get(value, str(value)),
)
def test_each_call_in_turn(supervisor, stack, server, mishap, match, stride):
    for nth in range(1, 1000, stride):
        with struck(getattr(supervisor, server), mishap, match, nth) as injection:
            errors = live_through(supervisor, stack)
        if not injection.fired:
            break
        if mishap == KILL:
            assert [type(each) for each in errors] == [Killed]
        elif mishap is not Fault.FORBIDDEN:
            assert [each for each in errors if "refused the login" not in str(each)] == []
    assert (errors, injection.fired) == ([], 0)
    assert nth > 4
