import pytest

from tests.sandbox.gke.support import running_api


@pytest.fixture
def api():
    with running_api() as api:
        yield api
