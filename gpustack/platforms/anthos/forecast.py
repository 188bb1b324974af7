"""What can be said of nodes that do not exist yet, so that a preview can refuse or warn."""

from collections.abc import Iterator
from dataclasses import dataclass

from vsphere import Card, Consent, Host, Inventory, RefusedError, Request

from ...core.text import counted, listed


@dataclass(frozen=True)
class _Place:
    """Room for one node's cards."""

    host: Host
    active: bool
    needs: tuple[Consent, ...]
    guests: tuple[str, ...]


def forecast(inventory: Inventory, request: Request, nodes: int) -> list[str]:
    """The disruptive steps. Raises `RefusedError` where the pool could not get its cards."""
    places = [place for name in request.hosts for place in _places(inventory, request, name)]
    if len(places) < nodes:
        raise RefusedError(
            [
                f"The pool has {counted(nodes, 'node')} with {request.count} {request.gpu.name} "
                f"each, and the free cards of {listed(request.hosts, 'and')} are enough for "
                f"{len(places)}. Add hosts, or lower nodes."
            ]
        )

    def lacking(place: _Place) -> list[Consent]:
        return [word for word in place.needs if word not in request.allow]

    places.sort(key=lambda place: (len(lacking(place)), len(place.needs), not place.active))
    hosts = {place.host.id: place for place in places[:nodes] if not place.active}.values()
    lines = [line for place in hosts for line in _host_steps(place)]
    if words := sorted({word for place in hosts for word in lacking(place)}):
        raise RefusedError([*lines, f"That needs {listed(words, 'and')} in vcenter.allow."])
    rules = "does" if Consent.EDIT_AFFINITY_RULES in request.allow else "does not"
    return [
        *lines,
        "Cordon, drain and stop each new node, one at a time; move it to a host with free cards, "
        "attach them and start it.",
        "Take a new node out of an anti-affinity rule that keeps it from that host, which "
        f"vcenter.allow {rules} permit.",
    ]


def _places(inventory: Inventory, request: Request, name: str) -> Iterator[_Place]:
    host = inventory.host(name)
    ours = {vm.id for vm in inventory.owned_by(request.owner)}

    def is_usable(card: Card) -> bool:
        free = inventory.holders.get((host.id, card.address), frozenset()) <= ours
        return free and card.capable and not card.serves_vgpu

    cards = [c for c in host.cards if c.device_id in request.gpu.device_ids and is_usable(c)]
    active = sum(card.active for card in cards) // request.count
    yield from [_Place(host, True, (), ())] * active

    # DRS moves the others away, but no VM that holds a device.
    evacuates = inventory.clusters[host.cluster].evacuates
    guests = tuple(
        vm.name
        for vm in inventory.vms.values()
        if vm.host == host.id and vm.running and vm.id not in ours and (vm.devices or not evacuates)
    )
    needs = (Consent.REBOOT_HOSTS, *([Consent.STOP_OTHER_VMS] if guests else []))
    inactive = _Place(host, False, needs if host.needs_reboot else (), guests)
    yield from [inactive] * (len(cards) // request.count - active)


def _host_steps(place: _Place) -> Iterator[str]:
    name = place.host.name
    yield f"Enable passthrough on {name}."
    if Consent.STOP_OTHER_VMS in place.needs:
        yield f"Stop {listed(place.guests, 'and')} on {name}, and start each again afterwards."
    if place.needs:
        yield f"Put {name} into maintenance mode and reboot it."
