"""The way into the sandbox's API server."""

import base64
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from ..kube import Kube, Kubeconfig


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
        return self._config(context, user or {"token": self.token}).text()

    def connect(self, user: str | None = None, groups: Sequence[str] = ()) -> Kube:
        """A client that acts as the administrator, or as `user` in `groups`."""
        acting = {"as": user, "as-groups": groups} if user else {}
        config = self._config("sandbox", {"token": self.token, **acting})
        # Stand-ins react to a refusal themselves, as the programs that they stand for do.
        return Kube(config, agent="gpustack-sandbox", attempts=1)

    def _config(self, context: str, user: Mapping[str, Any]) -> Kubeconfig:
        cluster = {"server": self.url, "certificate-authority-data": self.ca_data}
        # On loopback, compressing the API's schema for every command only costs time.
        return Kubeconfig(context, cluster | {"disable-compression": True}, dict(user))
