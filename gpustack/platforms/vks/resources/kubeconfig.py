"""A VKS cluster's kubeconfig, whose certificate expires."""

from datetime import UTC, datetime, timedelta

from ....provider import (
    Change,
    Context,
    Created,
    Diff,
    Found,
    Properties,
    ProviderError,
    ResourceType,
    wait_until,
)
from ..client import Json
from .base import connect, require
from .remote import Remote


class Kubeconfig(ResourceType):
    """A cluster has one, which others may hold too. So it is reused if it can be, and kept."""

    replace_on = ("location", "clusterId")
    secret_outputs = ("kubeconfig",)

    def check(self, context: Context, old_inputs: Properties, inputs: Properties) -> Properties:
        require(inputs, ["clusterId", "expirationDays"])
        return inputs

    def diff(
        self,
        context: Context,
        id: str,
        state: Properties,
        old_inputs: Properties,
        inputs: Properties,
    ) -> Diff:
        diff = super().diff(context, id, state, old_inputs, inputs)
        return Diff([Change("expirationAt")]) if not diff.changes and _is_due(state) else diff

    def create(self, context: Context, inputs: Properties) -> Created:
        return Created(inputs["clusterId"], _obtain(context, inputs, anew=False))

    def read(
        self, context: Context, id: str, state: Properties, inputs: Properties
    ) -> Found | None:
        cluster = Remote(connect(context, inputs), id)
        if not cluster.look():
            return None
        live = _look(cluster)
        # Without a valid one, the next deployment updates this resource and asks for another.
        return Found(_state(inputs, live) if _is_issued(live) else state | {"expirationAt": None})

    def update(
        self,
        context: Context,
        id: str,
        state: Properties,
        old_inputs: Properties,
        inputs: Properties,
    ) -> Properties:
        return _obtain(context, inputs, anew=old_inputs != inputs)

    def delete(self, context: Context, id: str, state: Properties, inputs: Properties) -> None:
        """VKS has no call that revokes a kubeconfig."""


def _obtain(context: Context, inputs: Properties, *, anew: bool) -> Properties:
    cluster = Remote(connect(context, inputs), inputs["clusterId"])
    days = inputs["expirationDays"]

    def settled() -> Json | None:
        live = _look(cluster)
        return live if live["status"] != "CREATING" else None

    before = wait_until(context, settled, "the kubeconfig")
    fits = not anew or before.get("expirationDays") == days
    if _is_issued(before) and fits and not _is_due(_state(inputs, before)):
        return _state(inputs, before)

    began = False

    def landed() -> Json | None:
        nonlocal began
        live = _look(cluster)
        began = began or live != before
        return live if began else None

    def issued() -> Json | None:
        if not (live := landed()):
            return None
        if live["status"] == "ERROR":
            raise ProviderError(f"VKS could not issue a kubeconfig: {cluster.cause()}")
        return live if _is_issued(live) and live["kubeConfig"] != before.get("kubeConfig") else None

    cluster.active()
    cluster.client.write("POST", f"{cluster.path}/kubeconfig", {"expirationDays": days}, landed)
    return _state(inputs, wait_until(context, issued, "the kubeconfig"))


def _look(cluster: Remote) -> Json:
    return cluster.client.find(f"{cluster.path}/kubeconfig") or {"status": "NONE"}


def _is_issued(live: Json) -> bool:
    return live["status"] == "ACTIVE" and bool(live.get("kubeConfig"))


def _state(inputs: Properties, live: Json) -> Properties:
    return inputs | {
        "kubeconfig": live["kubeConfig"],
        "expirationAt": _time(live.get("expirationAt")).isoformat(),
        "issuedDays": live.get("expirationDays") or inputs["expirationDays"],
    }


def _is_due(state: Properties) -> bool:
    """In the last third of its life. A share, so that a new one is never due, however short."""
    if not state.get("expirationAt"):
        return True
    margin = timedelta(days=min(state["issuedDays"], state["expirationDays"])) / 3
    return _time(state["expirationAt"]) - datetime.now(UTC) < margin


def _time(text: object) -> datetime:
    try:
        time = datetime.fromisoformat(str(text))
    except ValueError:
        raise ProviderError(f"VKS gave {text!r} as the kubeconfig's expiry, not a date") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
