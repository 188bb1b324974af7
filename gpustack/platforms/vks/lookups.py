"""Turns the names that people write into the ids and versions that VKS takes."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from ...core.text import listed, shown, suggest
from ...provider import InputError, ProviderError
from .client import Client, Json, RefusedError


def flavor_id(client: Client, name: str, zone: str) -> str:
    """A flavor has another id in each zone."""
    offered = []
    for flavor in _flavors(client, zone):
        if name in (flavor["name"], flavor["flavorId"]):
            return str(flavor["flavorId"])
        offered.append(flavor["name"])
    fix = suggest(name, sorted(set(offered))) if offered else "check the zone"
    raise InputError({"machineType": f"{zone} does not offer {shown(name)}; {fix}"})


def full_version(client: Client, minor: str | None, channel: str) -> str:
    """The channel's newest version of a minor, or of all."""
    offered = [
        each["version"]
        for each in client.get("/v1/cluster-versions")
        if each.get("enable") and (channel == "RAPID" or each.get("stage") != "RAPID")
    ]
    if matching := [each for each in offered if not minor or minor_of(each) == minor_of(minor)]:
        return str(max(matching, key=_numbers))
    minors = listed((f"1.{each}" for each in sorted(set(map(minor_of, offered)))), "and")
    reason = f"VKS's {channel.lower()} channel does not offer {minor}; it has {minors}"
    raise InputError({"kubernetesVersion": reason})


def minor_of(version: str) -> int:
    """29 for `1.29` and for `v1.29.13-vks.1740045600`."""
    return _numbers(version)[1]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def _flavors(client: Client, zone: str) -> Iterator[Json]:
    projects = _list(client.get_vserver("/v1/projects"))
    if not projects:
        raise ProviderError("the service account sees no project; let it read vServer")
    project = f"/v1/{projects[0]['projectId']}"
    for family in _list(client.get_vserver(f"{project}/flavor_zones/families")):
        for code in (family.get("condition") or {}).get("codes") or []:
            path = f"{project}/flavors/families/{family['key']}/platforms/{code}"
            with _unless_absent():
                yield from _list(client.get_vserver(f"{path}/clusters/master/false", zoneId=zone))


@contextlib.contextmanager
def _unless_absent() -> Iterator[None]:
    """A family lists platforms that only other regions have."""
    try:
        yield
    except RefusedError as error:
        if error.status not in (400, 404):
            raise


def _list(reply: Any) -> list[Json]:
    """vServer's lists come bare, or under one of several keys."""
    if isinstance(reply, dict):
        reply = next(filter(None, map(reply.get, ("listData", "data", "projects", "flavors"))), [])
    return list(reply or [])
