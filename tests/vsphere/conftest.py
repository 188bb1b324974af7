import pytest

from tests.vsphere import lab


@pytest.fixture
def world():
    with lab.estate() as world:
        yield world


@pytest.fixture
def vcenter(world):
    with lab.login(world) as vcenter:
        yield vcenter
