"""Turns a kubeconfig's user into a connection."""

import base64
import json
import os
import ssl
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import httpx

from .config import Kubeconfig, KubeconfigError

_LOGIN_TIMEOUT = 120
_REQUEST_TIMEOUT = 30


def connect(config: Kubeconfig) -> httpx.Client:
    cluster, user = config.cluster, config.user
    try:
        issued = _run_login(user["exec"], cluster) if user.get("exec") else {}
        authority = _pem(cluster, "certificate-authority-data")
        tls = ssl.create_default_context(cadata=authority or None)
        # Many clusters' certificates lack the extensions that Python 3.13 insists on.
        tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if cluster.get("insecure-skip-tls-verify"):
            tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        certificate = issued.get("clientCertificateData") or _pem(user, "client-certificate-data")
        if certificate:
            key = issued.get("clientKeyData") or _pem(user, "client-key-data")
            # OpenSSL reads a key only from a file. This one is private, and gone at once.
            with tempfile.NamedTemporaryFile("w") as file:
                file.write(f"{certificate}\n{key}")
                file.flush()
                tls.load_cert_chain(file.name)
        token = issued.get("token") or _stored_token(user)
        headers = [("Authorization", f"Bearer {token}")] if token else []
        if user.get("as"):
            headers.append(("Impersonate-User", user["as"]))
            headers += [("Impersonate-Group", group) for group in user.get("as-groups", ())]
        return httpx.Client(
            base_url=cluster["server"],
            headers=[*headers, ("User-Agent", "gpustack")],
            verify=tls,
            proxy=cluster.get("proxy-url"),
            timeout=_REQUEST_TIMEOUT,
        )
    except (KeyError, OSError, TypeError, ValueError, httpx.InvalidURL) as error:
        raise KubeconfigError(
            f"the context {config.context} has a damaged server, certificate or token "
            f"({type(error).__name__}); check it with `kubectl get nodes`"
        ) from None


def _pem(entry: dict[str, Any], key: str) -> str:
    return base64.b64decode(entry.get(key) or "").decode()


def _stored_token(user: dict[str, Any]) -> str | None:
    if "tokenFile" in user:
        return Path(user["tokenFile"]).read_text(encoding="utf-8").strip()
    provider = (user.get("auth-provider") or {}).get("config") or {}
    token: str | None = user.get("token") or provider.get("id-token")
    return token


def _run_login(login: dict[str, Any], cluster: dict[str, Any]) -> dict[str, Any]:
    command = [login["command"], *(login.get("args") or ())]
    spec = {
        "interactive": False,
        **({"cluster": cluster} if login.get("provideClusterInfo") else {}),
    }
    request = {"apiVersion": login.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
    variables = {item["name"]: item["value"] for item in login.get("env") or ()}
    try:
        finished = subprocess.run(
            command,
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": json.dumps(request)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_LOGIN_TIMEOUT,
        )
    except FileNotFoundError:
        hint = login.get("installHint") or "put it on PATH"
        raise KubeconfigError(
            f"the kubeconfig runs {command[0]}, which is missing; {hint}"
        ) from None
    except subprocess.TimeoutExpired:
        raise KubeconfigError(f"{command[0]} gave no login in {_LOGIN_TIMEOUT} s") from None
    if finished.returncode:
        raise KubeconfigError(f"{command[0]} could not log in: {finished.stderr.strip()[-500:]}")
    status: dict[str, Any] = json.loads(finished.stdout)["status"]
    return status
