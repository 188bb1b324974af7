"""A small client for the sandbox's API server. Objects are plain JSON, addressed by path."""

import base64
import dataclasses
import functools
import json
import ssl
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import httpx

from .errors import SandboxError

Object = dict[str, Any]

_TIMEOUT = 30.0
_WATCH_SECONDS = 20
_MANAGER = "gpustack-sandbox"


@dataclasses.dataclass(frozen=True)
class ApiServer:
    """Where the API server is, and how to get in."""

    port: int
    ca_pem: str = dataclasses.field(repr=False)
    token: str = dataclasses.field(repr=False)
    """A cluster administrator's bearer token."""
    version: str
    """The Kubernetes minor, such as `1.34`."""

    @property
    def address(self) -> str:
        """Host and port."""
        return f"127.0.0.1:{self.port}"

    @property
    def url(self) -> str:
        """The address as a kubeconfig has it."""
        return f"https://{self.address}"

    @property
    def ca_data(self) -> str:
        """The authority's certificate in base64, as a kubeconfig has it."""
        return base64.b64encode(self.ca_pem.encode()).decode()

    def kubeconfig(self, user: Mapping[str, Any] | None = None, *, context: str = "sandbox") -> str:
        """A kubeconfig for the administrator, or with the given credentials."""
        cluster = {"server": self.url, "certificate-authority-data": self.ca_data}
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": context, "cluster": cluster}],
            "users": [{"name": context, "user": dict(user or {"token": self.token})}],
            "contexts": [{"name": context, "context": {"cluster": context, "user": context}}],
            "current-context": context,
        }
        return json.dumps(document, indent=2)


class KubeError(SandboxError):
    """The API server refused a call. `status` is 0 if it did not answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


class Kube:
    """Calls the API server as its administrator, or as `user` in `groups`."""

    def __init__(self, api: ApiServer, user: str | None = None, groups: Sequence[str] = ()) -> None:
        headers = [("Authorization", f"Bearer {api.token}"), ("User-Agent", _MANAGER)]
        if user:
            headers += [("Impersonate-User", user), *(("Impersonate-Group", g) for g in groups)]
        self._connect = functools.partial(
            httpx.Client,
            base_url=api.url,
            headers=headers,
            verify=ssl.create_default_context(cadata=api.ca_pem),
            timeout=_TIMEOUT,
            trust_env=False,
        )
        self._http = self._connect()

    def close(self) -> None:
        """Drop the connections."""
        self._http.close()

    def get(self, path: str, **query: str) -> Object:
        """Read an object, such as `/api/v1/nodes/a`."""
        return self._call("GET", path, params=query)

    def find(self, path: str) -> Object | None:
        """Read an object that may not exist."""
        try:
            return self.get(path)
        except KubeError as error:
            if error.status == httpx.codes.NOT_FOUND:
                return None
            raise

    def items(self, path: str, **query: str) -> list[Object]:
        """List a collection, such as `/api/v1/pods`."""
        return list(self.get(path, **query).get("items") or ())

    def create(self, path: str, body: Mapping[str, Any], **query: str) -> Object:
        """Add an object to a collection."""
        return self._call("POST", path, json=body, params=query)

    def patch(self, path: str, body: Mapping[str, Any]) -> Object:
        """Merge `body` into an object. None removes a key, and lists are replaced whole."""
        headers = {"Content-Type": "application/merge-patch+json"}
        return self._call("PATCH", path, json=body, headers=headers)

    def apply(self, path: str, body: Mapping[str, Any], **query: str) -> Object:
        """Create or update an object by server-side apply. Unknown fields are refused."""
        headers = {"Content-Type": "application/apply-patch+yaml"}
        query = {"fieldManager": _MANAGER, "force": "true", **query}
        return self._call("PATCH", path, json=body, headers=headers, params=query)

    def delete(self, path: str, **options: Any) -> None:
        """Delete an object, if it is there. `options` are those of `DeleteOptions`."""
        try:
            self._call("DELETE", path, json=options)
        except KubeError as error:
            if error.status != httpx.codes.NOT_FOUND:
                raise

    def replace(self, path: str, body: Mapping[str, Any]) -> Object:
        """Overwrite an object."""
        return self._call("PUT", path, json=body)

    def clear(self, path: str) -> int:
        """Delete all of a collection. Returns how many objects were there."""
        deleted = self._call("DELETE", path, json={"propagationPolicy": "Background"})
        return len(deleted.get("items") or [])

    def text(self, path: str) -> str:
        """Read a page that is not JSON, such as `/readyz`."""
        return self._send("GET", path).text

    def watch(self, path: str, **query: str) -> Iterator[tuple[str, Object]]:
        """Yield a collection's objects as `ADDED`, then its changes, for some seconds.

        The caller then starts over, so an event that was lost is never lost for good.
        """
        # With no version, the server first waits for its cache to reach etcd's latest revision.
        # An etcd that reports no progress gets it there only with a write to this very collection.
        start = {"resourceVersion": "0", "timeoutSeconds": str(_WATCH_SECONDS)}
        query = {"watch": "true", **start, **query}
        try:
            # Its own connection: in a shared pool, another thread may close it as it is taken up.
            with self._connect() as http, http.stream("GET", path, params=query) as response:
                if response.is_error:
                    raise KubeError(response.status_code, response.read().decode())
                # Not `iter_lines`, which also breaks at separators that JSON leaves unescaped.
                rest = b""
                for chunk in response.iter_bytes():
                    *lines, rest = (rest + chunk).split(b"\n")
                    for event in map(json.loads, lines):
                        if event["type"] == "ERROR":
                            raise KubeError(event["object"]["code"], event["object"]["message"])
                        yield event["type"], event["object"]
        except httpx.HTTPError as error:
            raise KubeError(0, f"cannot watch {path}: {error}") from None

    def _call(self, method: str, path: str, **arguments: Any) -> Object:
        body: Object = self._send(method, path, **arguments).json()
        return body

    def _send(self, method: str, path: str, **arguments: Any) -> httpx.Response:
        try:
            response = self._http.request(method, path, **arguments)
        except httpx.HTTPError as error:
            raise KubeError(0, f"cannot reach the sandbox's API server: {error}") from None
        if not response.is_error:
            return response
        try:
            message = response.json()["message"]
        except (ValueError, KeyError):
            message = response.text.strip()
        raise KubeError(response.status_code, message)
