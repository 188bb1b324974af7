"""Calls TKE through Tencent's SDK, and decides what may be sent again."""

import os
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar
from urllib.parse import urlsplit

from tencentcloud.common.common_client import CommonClient
from tencentcloud.common.credential import Credential
from tencentcloud.common.exception.tencent_cloud_sdk_exception import TencentCloudSDKException
from tencentcloud.common.profile.client_profile import ClientProfile
from tencentcloud.common.profile.http_profile import HttpProfile

from ...core.text import shown
from ...provider import (
    CancelledError,
    Context,
    DeadlineError,
    Properties,
    ProviderError,
    wait_until,
)

Json: TypeAlias = dict[str, Any]
_T = TypeVar("_T")

DOUBT = 60.0
"""Seconds in which a create without a clear answer may still show."""
_ENDPOINT = "https://tke.tencentcloudapi.com"
_ATTEMPTS = 8
_REQUEST_SECONDS = 60
_PAGE = 100
_INTERVAL = 10.0
_BUSY = ("RequestLimitExceeded", "ResourceInUse", "ResourceUnavailable")
_UNCLEAR = ("ClientNetworkError", "ServerNetworkError", "InternalError", "ServiceUnavailable")


class RefusedError(ProviderError):
    """A call that failed, with TKE's code."""

    def __init__(self, action: str, code: str, message: str, request: str | None = None) -> None:
        hint = "; check the credentials and the clock" if code.startswith("AuthFailure") else ""
        trace = f" (request {request})" if request else ""
        super().__init__(f"TKE's {action} failed with {code}: {message}{trace}{hint}")
        self.code = code

    @property
    def gone(self) -> bool:
        return self.code.startswith("ResourceNotFound") or self.code.endswith(".ClusterNotFound")

    @property
    def unclear(self) -> bool:
        """Whether the call may have taken effect."""
        return self.code.startswith(_UNCLEAR) and not self.gone


class Client:
    """One region, for one call from the engine. The SDK's own retries stay off."""

    def __init__(self, context: Context, region: str) -> None:
        self.context = context
        self._region = region
        self._credential = _credential(context.config)
        self._profile = _profile(context.config.get("endpoint") or _ENDPOINT)

    def call(self, action: str, body: Json) -> Json:
        """For what does no harm when it is sent twice."""
        return self._send(action, body, resend=lambda: True)

    def find(self, action: str, body: Json) -> Json:
        """Empty where the cluster, or what is asked for, is gone."""
        try:
            return self.call(action, body)
        except RefusedError as error:
            if error.gone:
                return {}
            raise

    def items(self, action: str, body: Json, key: str) -> Iterator[Json]:
        offset = 0
        while True:
            reply = self.find(action, body | {"Offset": offset, "Limit": _PAGE})
            yield from (page := reply.get(key) or [])
            offset += len(page)
            if not page or offset >= (reply.get("TotalCount") or 0):
                return

    def change(self, action: str, body: Json, landed: Callable[[], object]) -> None:
        """For what TKE would refuse the second time. Sent again only if it has not `landed`."""
        try:
            self._send(action, body, resend=lambda: not landed())
        except RefusedError:
            if not landed():
                raise

    def create(self, action: str, body: Json, key: str, look: Callable[[], str | None]) -> str:
        """The new id. TKE takes no idempotency token, so a create in doubt is only looked for."""
        try:
            return str(self._send(action, body, resend=lambda: False)[key])
        except RefusedError as error:
            if not error.unclear:
                raise
            try:
                return wait_until(self.context, look, f"the result of {action}", timeout=DOUBT)
            except DeadlineError:
                raise ProviderError(
                    f"{error}. Run the command again: it adopts whatever this request made"
                ) from None

    def wait(self, probe: Callable[[], _T | None], what: str) -> _T:
        return wait_until(self.context, probe, what, interval=_INTERVAL)

    def _send(self, action: str, body: Json, resend: Callable[[], bool]) -> Json:
        attempt = 0
        while True:
            try:
                return self._once(action, body)
            except RefusedError as error:
                attempt += 1
                pause = min(2**attempt / 4, _INTERVAL)
                if attempt == _ATTEMPTS or pause > self.context.remaining:
                    raise
                if not (error.code.startswith(_BUSY) or error.unclear):
                    raise
                if self.context.cancelled.wait(pause):
                    raise CancelledError(f"cancelled after {error}") from None
                if error.unclear and not resend():
                    raise

    def _once(self, action: str, body: Json) -> Json:
        native = "NodePool" in action or "Machines" in action
        version = "2022-05-01" if native else "2018-05-25"
        sdk = CommonClient("tke", version, self._credential, self._region, self._profile)
        # The SDK misreads NO_PROXY. Left to itself, `requests` follows all the proxy variables.
        sdk.request.conn.proxy = None
        try:
            reply: Json = sdk.call_json(action, body)["Response"]
        except TencentCloudSDKException as error:
            raise RefusedError(action, str(error.code), error.message, error.requestId) from None
        except (OSError, ValueError, KeyError, TypeError) as error:
            reason = f"the reply is cut off, or is not TKE's ({type(error).__name__})"
            raise RefusedError(action, "ClientNetworkError", reason) from None
        # The SDK notices an error only under two exact content types.
        if failure := reply.get("Error"):
            raise RefusedError(action, failure["Code"], failure["Message"], reply.get("RequestId"))
        return reply


def _credential(config: Properties) -> Credential:
    """All parts come from one place, so that two accounts are never mixed."""
    id, key, token = (config.get(each) for each in ("secretId", "secretKey", "securityToken"))
    if not (id or key):
        names = ("SECRET_ID", "SECRET_KEY", "SECURITY_TOKEN")
        id, key, token = (os.environ.get(f"TENCENTCLOUD_{name}") for name in names)
    if not (id and id.strip() and key and key.strip()):
        raise ProviderError(
            "TKE needs credentials: set TENCENTCLOUD_SECRET_ID and TENCENTCLOUD_SECRET_KEY, or "
            "both secret config keys tencentcloud:secretId and tencentcloud:secretKey"
        )
    return Credential(id.strip(), key.strip(), (token or "").strip() or None)


def _profile(endpoint: str) -> ClientProfile:
    try:
        url = urlsplit(endpoint)
    except ValueError:
        url = urlsplit("")
    if url.scheme not in ("http", "https") or not url.netloc or url.path.strip("/"):
        raise ProviderError(
            f"tencentcloud:endpoint is {shown(endpoint)}; write a URL such as {_ENDPOINT}"
        )
    http = HttpProfile(protocol=url.scheme, endpoint=url.netloc, reqTimeout=_REQUEST_SECONDS)
    return ClientProfile(httpProfile=http, language="en-US")
