"""Reads properties in bulk, since with pyvmomi each attribute would be a round trip."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from .client import VCenter
from .sdk import vim, vmodl

Properties = dict[str, Any]
"""Values by path, with the object itself under `ref`. What is unset is absent."""

_PAGE = 1000
_Query = vmodl.query.PropertyCollector


def read(vcenter: VCenter, ref: Any, paths: Sequence[str]) -> Properties:
    return read_many(vcenter, [ref], paths)[0]


def read_many(vcenter: VCenter, refs: Sequence[Any], paths: Sequence[str]) -> list[Properties]:
    """Reads objects of one type."""
    if not refs:
        return []
    objects = [_Query.ObjectSpec(obj=ref) for ref in refs]
    return _retrieve(vcenter, objects, {type(refs[0]): paths})


def read_all(vcenter: VCenter, paths: Mapping[Any, Sequence[str]]) -> list[Properties]:
    """Reads every object of these types."""
    content = vcenter.content
    view = content.viewManager.CreateContainerView(content.rootFolder, list(paths), True)
    try:
        into = _Query.TraversalSpec(name="view", type=vim.view.ContainerView, path="view")
        return _retrieve(vcenter, [_Query.ObjectSpec(obj=view, skip=True, selectSet=[into])], paths)
    finally:
        # The view ends with the session anyway.
        with contextlib.suppress(Exception):
            view.Destroy()


def _retrieve(
    vcenter: VCenter, objects: Sequence[Any], paths: Mapping[Any, Sequence[str]]
) -> list[Properties]:
    collector = vcenter.content.propertyCollector
    wanted = [_Query.PropertySpec(type=kind, pathSet=list(p)) for kind, p in paths.items()]
    spec = _Query.FilterSpec(objectSet=objects, propSet=wanted)
    page = collector.RetrievePropertiesEx([spec], _Query.RetrieveOptions(maxObjects=_PAGE))
    found = []
    while page:
        for item in page.objects:
            # An expired login shows here, not as a fault of the call.
            for missing in item.missingSet or ():
                if isinstance(missing.fault, vim.fault.NotAuthenticated):
                    raise missing.fault
            found.append({"ref": item.obj} | {p.name: p.val for p in item.propSet or ()})
        page = page.token and collector.ContinueRetrievePropertiesEx(page.token)
    return found
