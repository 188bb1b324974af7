import pytest

from gpustack.platforms.tke.client import Client
from gpustack.provider import Context, ProviderError
from gpustack.sandbox.environment import dead_end, offline


def test_the_proxy_variables_are_followed(api, stack, monkeypatch):
    client = Client(stack.cluster.context(), "ap-singapore")
    with dead_end() as proxy:
        for name, value in offline(proxy.url).items():
            monkeypatch.setenv(name, value)
        assert client.call("DescribeClusters", {})["TotalCount"] == 0
        monkeypatch.delenv("NO_PROXY")
        monkeypatch.delenv("no_proxy")
        with pytest.raises(ProviderError, match="stays on this machine"):
            client.call("DescribeClusters", {})
    assert len(api.server.calls) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"secretKey": "wrong"}, "check the credentials"),
        ({"secretKey": None}, "needs credentials"),
        ({"endpoint": "127.0.0.1"}, "write a URL"),
    ],
)
def test_a_bad_setting_is_explained(stack, change, message):
    context = Context(config=stack.cluster.config | change)
    with pytest.raises(ProviderError, match=message):
        Client(context, "ap-singapore").call("DescribeClusters", {})
