"""A JSON server on loopback, for the stand-ins of cloud APIs."""

import contextlib
import dataclasses
import http.server
import json
import select
import socket
import socketserver
import ssl
import threading
import traceback
import urllib.parse
from collections.abc import Callable, Mapping
from typing import Any, Self

from .faults import Fault, Faults


@dataclasses.dataclass(frozen=True)
class Request:
    """One call. Header names are in lower case."""

    method: str
    path: str
    query: Mapping[str, str] = dataclasses.field(default_factory=dict)
    headers: Mapping[str, str] = dataclasses.field(default_factory=dict, repr=False)
    content: bytes = b""

    def json(self) -> Any:
        """The body, or None if there is none. Anything but JSON is refused."""
        try:
            return json.loads(self.content) if self.content else None
        except ValueError as error:
            raise Refusal(400, f"the body is not JSON: {error}") from None


@dataclasses.dataclass(frozen=True)
class Reply:
    """An answer. `body` is sent as JSON, unless it is bytes."""

    body: Any = None
    status: int = 200
    headers: Mapping[str, str] = dataclasses.field(default_factory=dict)


class Refusal(Exception):
    """Raised by a handler to answer with an error."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


@dataclasses.dataclass(frozen=True)
class Call:
    """An entry of the call log. `reply` is None if the request was lost."""

    request: Request
    reply: Reply | None
    fault: Fault | None


_REFUSALS = {
    Fault.THROTTLE: (429, "too many requests"),
    Fault.SERVER_ERROR: (500, "internal error"),
    Fault.UNAVAILABLE: (503, "the service is unavailable"),
    Fault.EXPIRED_TOKEN: (401, "the access token has expired"),
    Fault.FORBIDDEN: (403, "permission denied"),
}


def _plain_error(refusal: Refusal) -> Reply:
    return Reply({"error": {"code": refusal.status, "message": refusal.message}}, refusal.status)


class JsonServer:
    """Serves `handle` on a free port for the length of a `with` block.

    Calls are handled one at a time, under `lock`, so a handler needs no locking of its own.
    `error` puts refusals, injected ones included, into the service's own words.
    """

    def __init__(
        self,
        handle: Callable[[Request], Reply],
        *,
        error: Callable[[Refusal], Reply] = _plain_error,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.calls: list[Call] = []
        self.faults = Faults()
        self.lock = threading.RLock()
        self._handle = handle
        self._error = error
        self._listener = Listener(self.answer, tls)
        self.tunnels = self._listener.tunnels
        self.port: int = self._listener.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._listener.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._listener.shutdown()
        self._listener.server_close()

    def answer(self, request: Request) -> Reply | None:
        """Serve one call, which may have come in on another listener."""
        fault = self.faults.draw(f"{request.method} {request.path}")
        with self.lock:
            reply = None if fault is Fault.LOST_REQUEST else self._reply(request, fault)
            self.calls.append(Call(request, reply, fault))
        return None if fault is Fault.LOST_REPLY else reply

    def _reply(self, request: Request, fault: Fault | None) -> Reply:
        try:
            if fault in _REFUSALS:
                raise Refusal(*_REFUSALS[fault])
            reply = self._handle(request)
        except Refusal as refusal:
            return self._error(refusal)
        except Exception:
            # 501, because clients retry a 500 and would hide the bug.
            return self._error(Refusal(501, f"the stand-in failed:\n{traceback.format_exc()}"))
        if isinstance(reply.body, bytes):
            return reply
        # A snapshot: the body is often the handler's live state.
        return dataclasses.replace(reply, body=json.loads(json.dumps(reply.body)))


class Listener(socketserver.ThreadingTCPServer):
    """HTTP on a free port of loopback. An answer of None drops the connection."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(
        self, answer: Callable[[Request], Reply | None], tls: ssl.SSLContext | None
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.answer = answer
        self.tunnels: dict[str, int] = {}
        """For use as a proxy: the port on loopback to which it connects each `HOST:PORT`."""
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )

    def shutdown(self) -> None:
        # On Linux this wakes the loop, which would otherwise sleep until its next poll.
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
        super().shutdown()


class _Connection(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Listener

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # the caller hung up, or refused the certificate
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet: the call log has it all."""

    def _serve(self) -> None:
        path, _, query = self.path.partition("?")
        reply = self.server.answer(
            Request(
                self.command,
                urllib.parse.unquote(path),
                dict(urllib.parse.parse_qsl(query)),
                {name.lower(): value for name, value in self.headers.items()},
                self.rfile.read(int(self.headers.get("Content-Length", 0))),
            )
        )
        if reply is None:
            self.close_connection = True
            return
        content = reply.body
        if not isinstance(content, bytes):
            content = b"" if content is None else json.dumps(content).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve

    def do_CONNECT(self) -> None:
        if not (port := self.server.tunnels.get(self.path)):
            self._serve()
            return
        self.close_connection = True
        with socket.create_connection(("127.0.0.1", port)) as far:
            far.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.send_response(200)
            self.end_headers()
            others = {far: self.connection, self.connection: far}
            while True:
                for end in select.select(list(others), [], [])[0]:
                    if not (data := end.recv(65536)):
                        return
                    others[end].sendall(data)


def free_port() -> int:
    """One on loopback, for a program that cannot choose its own. Another may take it first."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
    return port
