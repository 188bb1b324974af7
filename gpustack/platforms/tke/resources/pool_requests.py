"""Translates between a node pool's inputs and TKE's fields."""

from typing import Any

from ....provider import Properties
from ..client import Json
from .base import present

_MARK = "gpustack/mark"
_LISTS = {
    "subnetIds": "SubnetIds",
    "securityGroupIds": "SecurityGroupIds",
    "keyIds": "KeyIds",
    "kubeletArgs": "KubeletArgs",
}


def mark_of(live: Json) -> str | None:
    return _pairs(live.get("Annotations"), "Name").get(_MARK)


def creation(inputs: Properties, mark: str) -> Json:
    machine, disk = inputs["instanceType"], inputs["disk"]
    native: Json = {
        **{field: inputs[key] for key, field in _LISTS.items() if inputs.get(key)},
        **_scaling(inputs["scaling"], 0),
        "InstanceTypes": [machine],
        "InstanceChargeType": "POSTPAID_BY_HOUR",
        "SystemDisk": {"DiskType": disk["type"], "DiskSize": disk["size"]},
        "QGPUEnable": inputs["qgpu"],
    }
    if driver := inputs.get("driver"):
        native["GPUConfigs"] = [{"InstanceType": machine, "GPUParams": {"Driver": driver}}]
    return present(
        {
            "ClusterId": inputs["clusterId"],
            "Name": f"{inputs['name']}-{mark[:8]}",
            "Type": "Native",
            "Labels": _labels(inputs.get("labels") or {}) or None,
            "Taints": _taints(inputs.get("taints") or []) or None,
            "Tags": _tags(inputs["tags"]) if inputs.get("tags") else None,
            "Annotations": [{"Name": _MARK, "Value": mark}],
            "DeletionProtection": False,
            "Native": native,
        }
    )


def drift(inputs: Properties, live: Json) -> Properties:
    """The inputs that differ, as they are in TKE. Labels and tags that others add do not count."""
    seen = _seen(live)
    for key in ("labels", "tags"):
        seen[key] = {
            name: value for name, value in seen[key].items() if name in inputs.get(key, ())
        }
    if "kubeletArgs" not in inputs:
        del seen["kubeletArgs"]
    return {key: value for key, value in seen.items() if not _same(inputs.get(key), value)}


def modification(inputs: Properties, old: Properties, live: Json) -> Json:
    """What ModifyNodePool needs; empty if nothing."""
    seen, differs = _seen(live), drift(inputs, live)
    body: Json = {}
    for key, field, write in (("labels", "Labels", _labels), ("tags", "Tags", _tags)):
        others = {name: value for name, value in seen[key].items() if name not in old.get(key, ())}
        if (wanted := others | inputs.get(key, {})) != seen[key]:
            body[field] = write(wanted)
    if "taints" in differs:
        body["Taints"] = _taints(inputs.get("taints") or [])
    native: Json = {"UpdateExistedNode": True} if body else {}
    native |= {field: inputs.get(key) or [] for key, field in _LISTS.items() if key in differs}
    if old.get("kubeletArgs") and "kubeletArgs" not in inputs:
        native["KubeletArgs"] = []
    if "scaling" in differs:
        native |= _scaling(inputs["scaling"], (live.get("Native") or {}).get("Replicas") or 0)
    return body | {"Native": native} if native else {}


def _seen(live: Json) -> Properties:
    native = live.get("Native") or {}
    bounds, count = native.get("Scaling") or {}, native.get("Replicas") or 0
    scaling = {"auto": False, "min": count, "max": count}
    if native.get("EnableAutoscaling"):
        least, most = bounds.get("MinReplicas") or 0, bounds.get("MaxReplicas") or 0
        scaling = {"auto": True, "min": least, "max": most}
    tags = [tag for each in live.get("Tags") or () for tag in each.get("Tags") or ()]
    return {
        **{key: native.get(field) or [] for key, field in _LISTS.items()},
        "scaling": scaling,
        "labels": _pairs(live.get("Labels"), "Name"),
        "tags": _pairs(tags, "Key"),
        "taints": [
            {"key": each["Key"], "value": each.get("Value") or "", "effect": each["Effect"]}
            for each in live.get("Taints") or ()
        ],
    }


def _scaling(scaling: Properties, now: int) -> Json:
    """An autoscaled pool keeps its size where that is within its bounds."""
    least, most = scaling["min"], scaling["max"]
    return {
        "EnableAutoscaling": scaling["auto"],
        "Scaling": {"MinReplicas": least, "MaxReplicas": most, "CreatePolicy": "ZoneEquality"},
        "Replicas": min(max(now, least), most),
    }


def _same(wanted: Any, seen: Any) -> bool:
    if isinstance(seen, list):
        return len(wanted or ()) == len(seen) and all(each in seen for each in wanted or ())
    return bool((wanted or {}) == seen)


def _pairs(items: list[Json] | None, key: str) -> dict[str, str]:
    return {each[key]: each.get("Value") or "" for each in items or ()}


def _labels(labels: dict[str, str]) -> list[Json]:
    return [{"Name": name, "Value": value} for name, value in labels.items()]


def _tags(tags: dict[str, str]) -> list[Json]:
    pairs = [{"Key": key, "Value": value} for key, value in tags.items()]
    return [{"ResourceType": "machine", "Tags": pairs}]


def _taints(taints: list[Properties]) -> list[Json]:
    return [{key.capitalize(): value for key, value in each.items()} for each in taints]
