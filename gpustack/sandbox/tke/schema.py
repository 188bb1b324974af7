"""Checks requests against the SDK's models, whose docstrings give each field's type."""

import functools
import importlib
import re
from typing import Any

from .errors import require

CLUSTERS = "2018-05-25"
POOLS = "2022-05-01"

_SCALARS: dict[str, tuple[type, ...]] = {
    "str": (str,),
    "int": (int,),
    "bool": (bool,),
    "float": (int, float),
}
# The SDK does not say what is required. A request that is not listed needs `ClusterId` alone.
_REQUIRED = {
    "CreateClusterRequest": "ClusterType ClusterCIDRSettings",
    "DescribeClustersRequest": "",
    "DescribeVersionsRequest": "",
    "DeleteClusterRequest": "ClusterId InstanceDeleteMode",
    "UpdateClusterVersionRequest": "ClusterId DstVersion",
    "InstallAddonRequest": "ClusterId AddonName",
    "UpdateAddonRequest": "ClusterId AddonName",
    "DeleteAddonRequest": "ClusterId AddonName",
    "DescribeAddonValuesRequest": "ClusterId AddonName",
    "CreateNodePoolRequest": "ClusterId Name Type",
    "ModifyNodePoolRequest": "ClusterId NodePoolId",
    "ScaleNodePoolRequest": "ClusterId NodePoolId Replicas",
    "DeleteNodePoolRequest": "ClusterId NodePoolId",
    "DescribeGPUInfoRequest": "InstanceType",
    "CreateNativeNodePoolParam": "Scaling SubnetIds InstanceChargeType SystemDisk InstanceTypes",
    "Disk": "DiskType DiskSize",
    "DataDisk": "DiskType FileSystem DiskSize AutoFormatAndMount DiskPartition",
    "Label": "Name Value",
    "Annotation": "Name Value",
    "Filter": "Name Values",
    "GPUConfig": "InstanceType GPUParams",
}


def required(version: str, model: str) -> list[str]:
    """The fields that a model cannot do without."""
    if (version, model) == (CLUSTERS, "DataDisk"):
        return []
    return _REQUIRED.get(model, "ClusterId" if model.endswith("Request") else "").split()


@functools.cache
def fields(version: str, model: str) -> dict[str, str]:
    """A model's fields and their types, such as `list of Label`."""
    models = importlib.import_module(f"tencentcloud.tke.v{version.replace('-', '')}.models")
    found = re.findall(r":type (\w+): (.+)", getattr(models, model).__init__.__doc__ or "")
    return {name: re.sub(r":class:`.*\.(\w+)`", r"\1", kind.strip()) for name, kind in found}


def check(version: str, kind: str, value: Any, path: str = "") -> None:
    """Refuse unknown, missing and mistyped fields, at any depth."""
    wrong = f"the type of the parameter `{path}` is not valid: it must be {kind}"
    if kind in _SCALARS:
        require(type(value) in _SCALARS[kind], wrong, "InvalidParameter")
    elif kind.startswith("list of "):
        require(isinstance(value, list), wrong, "InvalidParameter")
        for index, item in enumerate(value):
            check(version, kind.removeprefix("list of "), item, f"{path}.{index}")
    else:
        require(isinstance(value, dict), wrong, "InvalidParameter")
        known, prefix = fields(version, kind), f"{path}." if path else ""
        for name, item in value.items():
            unknown = f"the parameter `{prefix}{name}` is not recognized"
            require(name in known, unknown, "UnknownParameter")
            if item is not None:
                check(version, known[name], item, prefix + name)
        for name in required(version, kind):
            missing = f"the request is missing the required parameter `{prefix}{name}`"
            require(value.get(name) is not None, missing, "MissingParameter")


def without_nulls(value: Any) -> Any:
    """A request in which a null field counts as left out."""
    if isinstance(value, dict):
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value
