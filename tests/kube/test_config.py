import base64
import json

import pytest
import yaml

from gpustack.kube import Kube, Kubeconfig, KubeconfigError


def write(path, name, user, **cluster):
    document = {
        "clusters": [{"name": name, "cluster": {"server": "https://127.0.0.1:1", **cluster}}],
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    path.write_text(yaml.safe_dump(document))
    return str(path)


def test_only_the_chosen_context_is_kept_with_its_files_read_in(tmp_path, monkeypatch):
    (tmp_path / "ca.pem").write_text("authority")
    first = write(tmp_path / "a", "a", {"token": "other-secret"})
    second = write(tmp_path / "b", "b", {"token": "mine"}, **{"certificate-authority": "ca.pem"})
    monkeypatch.setenv("KUBECONFIG", f"{first}:{tmp_path}/missing:{second}")
    assert Kubeconfig.load(None).context == "a"

    text = Kubeconfig.load(None, "b").text()
    assert "other-secret" not in text
    (cluster,) = json.loads(text)["clusters"]
    assert base64.b64decode(cluster["cluster"]["certificate-authority-data"]) == b"authority"
    assert Kubeconfig.load(text).user == {"token": "mine"}


def test_a_wrong_context_gets_the_nearest(tmp_path):
    with pytest.raises(KubeconfigError, match='no context "gpu-lb"; write gpu-lab'):
        Kubeconfig.load(write(tmp_path / "a", "gpu-lab", {}), "gpu-lb")


def test_damaged_text_is_not_quoted():
    with pytest.raises(KubeconfigError) as raised:
        Kubeconfig.load("token: [hunter2\n")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("login", "said"),
    [
        ({"command": "no-such-login", "installHint": "get it"}, "missing; get it"),
        (
            {"command": "sh", "args": ["-c", "echo expired >&2; exit 1"]},
            "could not log in: expired",
        ),
    ],
)
def test_a_login_that_fails_says_why(tmp_path, login, said):
    with pytest.raises(KubeconfigError, match=said):
        Kube(Kubeconfig.load(write(tmp_path / "a", "a", {"exec": login})))
