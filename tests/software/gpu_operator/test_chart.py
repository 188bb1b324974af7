"""The values against NVIDIA's own files. The chart has no schema, so Helm lets a typo pass."""

import functools
import itertools

import pytest

from gpustack.core.maps import merged
from gpustack.core.pools import Taint
from gpustack.software.gpu_operator.releases import NFD, RELEASES
from gpustack.software.values import value_at
from tests.software.gpu_operator.support import (
    DATA,
    INSTALLER,
    LAYOUT,
    MPS,
    PROFILE,
    SLICED,
    planned,
    pool,
    read,
    values_of,
)

# These are in the values of the NFD subchart, which the operator's file does not repeat.
SUBCHART = {f"{NFD}.image", f"{NFD}.imagePullSecrets"}
# The chart's templates pass these on to the ClusterPolicy, though its values do not list them.
UNLISTED = {"dcgm.imagePullSecrets", "dcgmExporter.imagePullSecrets"}

pytestmark = [
    pytest.mark.skipif(not DATA.is_dir(), reason="NVIDIA's files are not in ../shared/data"),
    pytest.mark.parametrize("version", RELEASES),
]


@functools.cache
def many_values(version):
    found = []
    for sharing, other, facts, driver, mirror in itertools.product(
        [None, SLICED | {"rename": True}, MPS, PROFILE, LAYOUT | {"clients": 2}, {"mode": "hami"}],
        ["P4", "B200"],
        [{}, {"installer": INSTALLER, "reboots_for_mig": True}, {"taints": (Taint(key="t"),)}],
        [None, "preinstalled", "580.126.20"],
        [{}, {"registry": "example.com", "pull_secret": "login"}],
    ):
        pools = pool(sharing=sharing, **facts), pool("b", other, **facts)
        software = {"version": version, "driver": driver, **mirror}
        if not planned(*pools, **software).findings:
            found.append(values_of(*pools, **software))
    assert len(found) > 150
    return found


def unknown_keys(values, known, above=""):
    for key, value in values.items():
        if key not in known:
            yield above + key
        elif isinstance(value, dict) and known[key]:
            yield from unknown_keys(value, known[key], f"{above}{key}.")


def misfits(value, schema, path):
    kinds = {"object": dict, "array": list, "string": str, "boolean": bool}
    if not isinstance(value, kinds[schema["type"]]) or value not in schema.get("enum", [value]):
        yield path
    elif isinstance(value, list):
        for item in value:
            yield from misfits(item, schema["items"], path)
    elif isinstance(value, dict):
        for key, item in value.items():
            if key in schema["properties"]:
                yield from misfits(item, schema["properties"][key], f"{path}.{key}")
            else:
                yield f"{path}.{key}"


def repositories(values, above=""):
    for key, value in values.items():
        if isinstance(value, dict):
            yield from repositories(value, f"{above}{key}.")
        elif key == "repository" and value:
            yield above[:-1], value


@pytest.mark.slow
def test_every_key_sent_exists(version):
    known = read(version, "values")
    unknown = {key for each in many_values(version) for key in unknown_keys(each, known)}
    assert unknown == SUBCHART | UNLISTED


@pytest.mark.slow
def test_the_values_fit_the_cluster_policy(version):
    (served,) = read(version, "clusterpolicy-crd")["spec"]["versions"]
    schema = served["schema"]["openAPIV3Schema"]["properties"]["spec"]
    found = {path for each in many_values(version) for path in misfits(each, schema, "")}
    for_the_chart = {NFD, "devicePlugin.config.create", "devicePlugin.config.data"}
    for_the_chart |= {"operator.imagePullSecrets", "operator.repository", "draDriver"}
    assert {path[1:] for path in found} <= for_the_chart


def test_no_image_escapes_the_mirror(version):
    values = values_of(pool(), version=version, registry="example.com")
    found = dict(repositories(merged(read(version, "values"), values)))
    assert {each.partition("/")[0] for each in found.values()} == {"example.com"}


def test_the_table_of_releases_is_the_charts(version):
    release, known = RELEASES[version], read(version, "values")
    assert release.driver == known["driver"]["version"]
    assert set(known) <= release.keys
    for path, image in release.images.items():
        theirs = value_at(known, path)
        assert (image.repository, image.name, image.tag) == (
            theirs["repository"],
            theirs["image"],
            theirs.get("version", version),
        )
