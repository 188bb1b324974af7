"""VNG Cloud's HTTP APIs: tokens, retries, paging, and writes whose outcome is in doubt."""

import contextlib
import functools
import itertools
import os
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

import httpx
import tenacity

from ...provider import CancelledError, Context, DeadlineError, ProviderError, wait_until

Json = dict[str, Any]

PAUSE = 1.0
"""Seconds before the first retry. Each further pause is twice as long."""
DOUBT = 30.0
"""Seconds to look for the effect of a write that got no clear answer."""

_ATTEMPTS = 6
_PAGE = 50
_TOKEN_MARGIN = 60
_TOKEN_ENDPOINT = "https://iam.api.vngcloud.vn/accounts-api/v2/auth/token"
_REGIONS = {
    "HCM-3": {
        "endpoint": "https://vks.api.vngcloud.vn",
        "vserverEndpoint": "https://hcm-3.api.vngcloud.vn/vserver/vserver-gateway",
    },
    "HAN": {
        "endpoint": "https://vks-han-1.api.vngcloud.vn",
        "vserverEndpoint": "https://han-1.api.vngcloud.vn/vserver/vserver-gateway",
    },
}
LOCATIONS = tuple(_REGIONS)
_VARIABLES = {"clientId": "GRN_ACCESS_KEY_ID", "clientSecret": "GRN_SECRET_ACCESS_KEY"}
_NOT_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout, httpx.ProxyError)


class RefusedError(ProviderError):
    """The service's own no."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _NotDoneError(ProviderError):
    """A passing failure of a call that surely had no effect."""

    retry_after = 0.0


class _InDoubtError(ProviderError):
    """A passing failure of a call that may have taken effect."""


class _Session:
    """The connections and the token that all calls of one account share."""

    def __init__(self, token_endpoint: str, client_id: str, secret: str) -> None:
        self.http = httpx.Client(timeout=httpx.Timeout(60, connect=10))
        self._endpoint, self._credentials = token_endpoint, (client_id, secret)
        self._lock = threading.Lock()
        self._token, self._expires = "", 0.0

    def token(self) -> str:
        with self._lock:
            if time.monotonic() >= self._expires:
                reply = self._sign_in()
                self._token = reply["access_token"]
                self._expires = time.monotonic() + reply.get("expires_in", 1800) - _TOKEN_MARGIN
            return self._token

    def forget(self, token: str) -> None:
        with self._lock:
            if token == self._token:
                self._expires = 0.0

    def _sign_in(self) -> Json:
        form = {"grant_type": "client_credentials"}
        try:
            reply = _exchange(self.http, "POST", self._endpoint, auth=self._credentials, data=form)
        except _InDoubtError as error:
            raise _NotDoneError(str(error)) from None
        except RefusedError as error:
            # Not a RefusedError: a 404 from here must not read as a resource that is gone.
            raise ProviderError(
                f"cannot sign in to VNG Cloud: {error}; check the service account's id and secret"
            ) from None
        if not isinstance(reply, dict) or "access_token" not in reply:
            raise ProviderError(f"{self._endpoint} gave no token; check vks:tokenEndpoint")
        return reply


_session = functools.cache(_Session)


class Client:
    """One region, for the length of one call from the engine."""

    def __init__(self, context: Context, location: str) -> None:
        self.context = context
        settings = {"tokenEndpoint": _TOKEN_ENDPOINT, **_REGIONS[location], **context.config}
        for key, variable in _VARIABLES.items():
            settings[key] = settings.get(key) or os.environ.get(variable)
            if not settings[key]:
                raise ProviderError(
                    f"VKS needs a service account: set {variable}, "
                    f"or run `pulumi config set --secret vks:{key}`"
                )
        self._vks = settings["endpoint"].rstrip("/")
        self._vserver = settings["vserverEndpoint"].rstrip("/")
        self._session = _session(*(settings[key] for key in ("tokenEndpoint", *_VARIABLES)))

    def get(self, path: str, **query: object) -> Any:
        return self._call("GET", self._vks + path, params=query)

    def get_vserver(self, path: str, **query: object) -> Any:
        return self._call("GET", self._vserver + path, params=query)

    def find(self, path: str) -> Json | None:
        """None for what is not there."""
        try:
            found: Json = self.get(path)
        except RefusedError as error:
            if error.status != httpx.codes.NOT_FOUND:
                raise
            return None
        return found

    def items(self, path: str) -> Iterator[Json]:
        """Every page of a list."""
        seen = 0
        for page in itertools.count():
            reply = self.get(path, page=page, pageSize=_PAGE)
            items = reply.get("items") or []
            yield from items
            seen += len(items)
            if not items or seen >= reply["total"]:
                return

    def write(self, method: str, path: str, body: Json | None, landed: Callable[[], Any]) -> Any:
        """Returns the reply or, where that is lost, what `landed` finds of the write's effect.

        VKS has no idempotency keys. So a POST in doubt is never sent again, and any other write
        only after its effect has failed to show.
        """
        for _ in range(1 if method == "POST" else 3):
            try:
                return self._call(method, self._vks + path, json=body)
            except _InDoubtError as error:
                doubt = error
            with contextlib.suppress(DeadlineError):
                what = f"a sign that {method} {path} took effect"
                return wait_until(self.context, landed, what, timeout=DOUBT)
        raise ProviderError(
            f"{doubt}; the request seems to have had no effect. Run the command again: "
            "it picks up whatever VKS has made by then"
        )

    def _call(self, method: str, url: str, **request: Any) -> Any:
        passing = (_NotDoneError, _InDoubtError) if method == "GET" else (_NotDoneError,)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(passing),
            stop=tenacity.stop_after_attempt(_ATTEMPTS)
            | tenacity.stop_before_delay(self.context.remaining),
            wait=_pause,
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(self._authorized, method, url, request)

    def _authorized(self, method: str, url: str, request: Json, renew: bool = True) -> Any:
        token = self._session.token()
        headers = {"Authorization": f"Bearer {token}"}
        try:
            return _exchange(self._session.http, method, url, headers=headers, **request)
        except RefusedError as error:
            if error.status != httpx.codes.UNAUTHORIZED or not renew:
                raise
        self._session.forget(token)
        return self._authorized(method, url, request, renew=False)

    def _sleep(self, seconds: float) -> None:
        if self.context.cancelled.wait(seconds):
            raise CancelledError("cancelled while waiting to call VKS again")


def _pause(state: tenacity.RetryCallState) -> float:
    backoff = tenacity.wait_exponential(PAUSE) + tenacity.wait_random(0, PAUSE)
    error = state.outcome.exception() if state.outcome else None
    return max(backoff(state), error.retry_after if isinstance(error, _NotDoneError) else 0)


def _exchange(http: httpx.Client, method: str, url: str, **request: Any) -> Any:
    call = f"{method} {url}"
    try:
        response = http.request(method, url, **request)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol) as error:
        raise ProviderError(f"cannot call {url}: {error}; check the stack's vks: keys") from None
    except _NOT_SENT as error:
        raise _NotDoneError(f"{call} could not connect: {error}") from None
    except httpx.RequestError as error:
        raise _InDoubtError(f"{call} got no answer: {error}") from None
    if response.is_success:
        try:
            return response.json() if response.content else None
        except ValueError:
            raise _InDoubtError(f"{call} got an answer that is not JSON") from None
    message = f"{call} got {response.status_code}: {_reason(response)}"
    if response.status_code == httpx.codes.TOO_MANY_REQUESTS:
        throttled = _NotDoneError(message)
        if (seconds := response.headers.get("Retry-After", "")).isdecimal():
            throttled.retry_after = float(seconds)
        raise throttled
    if response.status_code in (500, 502, 503, 504):
        raise _InDoubtError(message)
    raise RefusedError(message, response.status_code)


def _reason(response: httpx.Response) -> str:
    try:
        return str(response.json()["error"]["message"])
    except (ValueError, KeyError, TypeError):
        return response.text[:300] or response.reason_phrase
