import pytest

from gpustack.sandbox import programs
from gpustack.sandbox.programs import __main__ as command


@pytest.fixture
def fetched(monkeypatch):
    names = []
    monkeypatch.setattr(command, "kubernetes", names.append)
    monkeypatch.setattr(command, "pulumi", lambda: names.append("pulumi"))
    return names


@pytest.mark.parametrize("minors", [[], ["1.29", "1.30"]])
def test_fetches_only_what_is_asked_for(fetched, minors):
    assert command.main(minors) == 0
    assert fetched == [*(minors or [programs.kubernetes_minor()]), "pulumi"]


def test_an_unknown_minor_fetches_nothing(fetched, capsys):
    with pytest.raises(SystemExit, match="2"):
        command.main(["1.30", "1.3"])
    assert "Kubernetes '1.3': choose from 1.29" in capsys.readouterr().err
    assert fetched == []


@pytest.mark.parametrize(("wanted", "run"), [("1.9", "1.29"), ("1.31", "1.31"), ("1.99", "1.34")])
def test_a_cluster_gets_the_nearest_release(wanted, run):
    assert programs.kubernetes_minor(wanted) == run
