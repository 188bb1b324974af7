"""What will not work, said before HAMi is installed."""

from collections.abc import Iterator, Mapping

from ...core import codes
from ...core.findings import Code, Finding, under
from ...core.text import nearest, shown
from ..values import check_derived, value_at
from .chart import KEYS
from .setup import Setup, clients
from .spec import VERSION
from .values import TOLERATIONS

HAMI_VERSION = Code("hami-version", "warning", "A HAMi version is untried.")

_AT = ("software", "hami")
_DERIVED = {
    "devicePlugin.deviceSplitCount": "each pool's sharing.clients",
    "devicePlugin.nvidiaNodeSelector": "each pool's sharing",
    "devicePlugin.migStrategy": "a pool with mode: mig",
    "devicePlugin.enabled": "each pool's sharing",
}
_NAMES = "quotas and guards go by the chart's own resource names"
_CAPACITY = "the plan counts each card's real memory and compute"
_PODS = "pods reach HAMi through its own webhook and scheduler"
_FIXED = {
    **dict.fromkeys(("resourceName", "resourceMem", "resourceMemPercentage"), _NAMES),
    **dict.fromkeys(("resourceCores", "device-config.content"), _NAMES),
    **dict.fromkeys(
        ("nameOverride", "fullnameOverride", "namespaceOverride"),
        "gpustack finds the release's objects by their names",
    ),
    "devicePlugin.deviceMemoryScaling": _CAPACITY,
    "devicePlugin.deviceCoreScaling": _CAPACITY,
    "scheduler.admissionWebhook.enabled": _PODS,
    "scheduler.kubeScheduler.enabled": _PODS,
    "scheduler.forceOverwriteDefaultScheduler": _PODS,
}


def check(setup: Setup) -> Iterator[Finding]:
    yield from _check_clients(setup)
    yield from under(_AT, _check_version(setup.spec.version))
    yield from under(_AT, _check_keys(setup))
    yield from under(_AT, _check_values(setup))


def _check_clients(setup: Setup) -> Iterator[Finding]:
    first, *others = setup.pools
    for pool in others:
        if clients(pool) != clients(first):
            yield codes.SHARING.at(
                *("pools", pool.name, "sharing", "clients"),
                message=f"clients is {clients(pool)} here and {clients(first)} in {first.name}, "
                "but HAMi has one figure for the cluster, and exceptions only by node name",
                fix=f"write clients: {clients(first)} in every hami pool",
            )


def _check_version(version: str) -> Iterator[Finding]:
    if version != VERSION:
        yield HAMI_VERSION.at(
            "version",
            message=f"gpustack does not know HAMi {version}: its values are not checked, nor "
            "whether its scheduler holds pods to their quota",
            fix=f"write {VERSION}, or accept: [hami-version]",
        )


def _check_keys(setup: Setup) -> Iterator[Finding]:
    for key in setup.spec.values:
        if "." in key or (setup.spec.version == VERSION and key not in KEYS):
            meant = nearest(key, KEYS)
            hint = f"write {meant}" if meant else "remove it"
            yield codes.UNKNOWN_KEY.at(
                "values",
                key,
                message=f"HAMi's chart has no value {shown(key)}, and Helm would ignore it",
                fix="write nested maps in place of dots" if "." in key else hint,
            )


def _check_values(setup: Setup) -> Iterator[Finding]:
    values = {key: value for key, value in setup.spec.values.items() if "." not in key}
    derived = _DERIVED | dict.fromkeys(_FIXED, "")
    if setup.has_strict_toolkit:
        derived["devicePlugin.deviceListStrategy"] = "software.operator.values.toolkit"
    if setup.settings.registry:
        derived["global.imageRegistry"] = "software.registry"
    if setup.settings.pull_secret:
        derived["global.imagePullSecrets"] = "software.pullSecret"
    for finding in check_derived(values, derived):
        path = finding.path.removeprefix("values.")
        if path in _FIXED:
            message = f"{path} must stay as the chart has it, because {_FIXED[path]}"
            yield codes.DERIVED.at(*finding.at, message=message, fix="remove it")
        else:
            yield finding

    own = value_at(values, TOLERATIONS, [])
    if not isinstance(own, list) or not all(isinstance(each, Mapping) for each in own):
        yield codes.INVALID.at(
            "values",
            *TOLERATIONS.split("."),
            message=f"{TOLERATIONS} is not a list of maps",
            fix="write items such as {key: team, operator: Exists}",
        )
