"""Pools for vcuda, without a platform."""

from gpustack.software.spec import SoftwareSpec
from tests.software.gpu_operator import support

IMAGES = {"manager": "example.com/team/manager:1", "admission": "example.com/team/admission:1"}
FIT = {"kubernetes": "1.31", "containerd": 1, "cgroup": 1, "has_driver": True}


def pool(name="a", gpu="T4", **facts):
    return support.pool(name, gpu, {"mode": "vcuda"}, **FIT | facts)


def settings(registry=None, pull_secret=None, **vcuda):
    return SoftwareSpec(
        registry=registry, pull_secret=pull_secret, vcuda={"images": IMAGES, **vcuda}
    )
