import ssl

import pytest
from pyVim.connect import SmartConnect
from pyVmomi import vim

from gpustack.sandbox.vcenter import VCenter


class Client:
    """Plain pyvmomi, so that the stand-in is checked apart from the library."""

    def __init__(self, vcenter):
        self.instance = SmartConnect(
            host="127.0.0.1",
            port=vcenter.port,
            user=vcenter.user,
            pwd=vcenter.password,
            sslContext=ssl.create_default_context(cafile=vcenter.ca_file),
            httpConnectionTimeout=60,
        )
        self.content = self.instance.RetrieveContent()

    def __call__(self, entity):
        return getattr(vim, entity.kind)(entity.moid, self.instance._stub)

    def wait(self, task):
        for _ in range(20):
            info = task.info
            if info.error:
                raise info.error
            if info.state == "success":
                return info.result
        raise AssertionError("the task is still running")


@pytest.fixture
def vcenter():
    with VCenter() as running:
        yield running
        running.check()


@pytest.fixture
def api(vcenter):
    client = Client(vcenter)
    yield client
    client.instance._stub.DropConnections()


@pytest.fixture
def cluster(vcenter):
    return vcenter.add_cluster()


@pytest.fixture
def host(vcenter, cluster):
    return vcenter.add_host("esxi-01", cluster, cards=["T4", "A100-80GB"], passthrough=True)
