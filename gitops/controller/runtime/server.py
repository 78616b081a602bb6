"""Serves the probes, the metrics, the webhook and, if asked to, the matrix."""

import contextlib
import io
import math
import socket
import socketserver
import sys
import threading
import time
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any, Protocol

import structlog
from prometheus_client.exposition import choose_encoder

from gitops.cluster.errors import ClusterError
from gitops.controller.runtime.matrix_pages import MatrixPages
from gitops.controller.runtime.metrics import Metrics
from gitops.controller.runtime.webhook import MOST_BYTES, MOST_SKEW_SECONDS, is_authentic
from gitops.model.errors import InputError
from gitops.model.plan import Plan

_MOST_CONNECTIONS = 64
_REQUEST_SECONDS = 10
_MOST_HEADER_BYTES = 2**16
_CHUNK = 2**16

log = structlog.get_logger()


class Served(Protocol):
    """The part of the controller that the HTTP server calls."""

    metrics: Metrics

    def unhealthy(self) -> str | None: ...

    def unready(self) -> str | None: ...

    def webhook_secret(self, name: str) -> str: ...

    def request_fetch(self, name: str) -> None: ...

    def last_plan(self, name: str) -> Plan | None: ...


class Server(socketserver.ThreadingTCPServer):
    """The controller's HTTP server, with limits on its connections and on their time."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = _MOST_CONNECTIONS

    def __init__(
        self, address: tuple[str, int], controller: Served, serve_matrix: bool = False
    ) -> None:
        host, port = address
        self.controller = controller
        self.pages = MatrixPages() if serve_matrix else None
        self._open: dict[Any, None] = {}
        self._lock = threading.Lock()
        if ":" in host or (not host and socket.has_dualstack_ipv6()):
            self.address_family = socket.AF_INET6
        try:
            super().__init__(address, _Handler)
        except OSError as error:
            raise InputError(
                f"{host}:{port} cannot be listened on: {error.strerror}. Pass another to --listen."
            ) from error
        self.thread = threading.Thread(
            target=self.serve_forever, args=(60,), name="server", daemon=True
        )

    def server_bind(self) -> None:
        if self.address_family == socket.AF_INET6:
            self.socket.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        super().server_bind()

    def process_request(self, request: Any, client_address: Any) -> None:
        """When full, the oldest connection goes, so that idle ones cannot starve the probes."""
        with self._lock:
            if len(self._open) >= _MOST_CONNECTIONS:
                oldest = next(iter(self._open))
                del self._open[oldest]
                with contextlib.suppress(OSError):
                    oldest.shutdown(socket.SHUT_RDWR)
            self._open[request] = None
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        with self._lock:
            self._open.pop(request, None)
        super().shutdown_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(error := sys.exception(), OSError):
            log.error("bug", exc_info=error)


class _LimitedInput(io.RawIOBase):
    """Gives a whole request one time limit. A socket's own starts anew with every byte."""

    def __init__(self, connection: socket.socket) -> None:
        self.allowance: float = _MOST_HEADER_BYTES
        self._connection = connection
        self._deadline = time.monotonic() + _REQUEST_SECONDS

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if (left := self._deadline - time.monotonic()) <= 0 or self.allowance <= 0:
            raise TimeoutError
        self._connection.settimeout(left)
        received = self._connection.recv_into(buffer)
        self.allowance -= received
        return received


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = _REQUEST_SECONDS

    def setup(self) -> None:
        super().setup()
        self.rfile.close()
        self._input = _LimitedInput(self.connection)
        self.rfile = io.BufferedReader(self._input)

    def version_string(self) -> str:
        return "poolsync"

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each probe would drown the log."""

    def do_GET(self) -> None:
        controller = self.server.controller
        match self._steps():
            case ["healthz"]:
                self._probe(controller.unhealthy())
            case ["readyz"]:
                self._probe(controller.unready())
            case ["metrics"]:
                encode, content_type = choose_encoder(self.headers.get("Accept", ""))
                self._send(HTTPStatus.OK, encode(controller.metrics.registry), content_type)
            case ["matrix", name] if pages := self.server.pages:
                if plan := controller.last_plan(name):
                    page = pages.of(plan)
                    self._send(HTTPStatus.OK, page, "text/html; charset=utf-8", **pages.headers)
                else:
                    self._say(
                        HTTPStatus.NOT_FOUND, "No plan of that name. Only the leader has any."
                    )
            case _:
                self._say(HTTPStatus.NOT_FOUND, "GET /healthz, /readyz or /metrics.")

    def do_POST(self) -> None:
        self._input.allowance = math.inf  # A body is never kept, unlike the headers.
        match self._steps():
            case ["webhook", name]:
                status, text = self._deliver(name)
                result = "accepted" if status is HTTPStatus.ACCEPTED else "refused"
                self.server.controller.metrics.webhooks.labels(result).inc()
                log.debug("webhook", status=status.value, poolsync=name[:63])
                self._say(status, text)
            case _:
                self._say(HTTPStatus.NOT_FOUND, "POST to /webhook/NAME, with a PoolSync's name.")
        self._drain()

    def _deliver(self, name: str) -> tuple[HTTPStatus, str]:
        controller, length = self.server.controller, self.headers.get("Content-Length", "")
        if not (length.isascii() and length.isdigit() and len(length) < 20):
            return HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length."
        if int(length) > MOST_BYTES:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"At most {MOST_BYTES} bytes are read."
        # One answer for every cause, so that it gives no name away.
        if not is_authentic(self.headers, self._body(int(length)), controller.webhook_secret(name)):
            return HTTPStatus.UNAUTHORIZED, (
                "No such PoolSync, no webhookSecret, or not that one; or a signed time that is "
                f"over {MOST_SKEW_SECONDS} s from this clock."
            )
        try:
            controller.request_fetch(name)
        except ClusterError:
            return HTTPStatus.SERVICE_UNAVAILABLE, "The leader could not be told. Send it again."
        return HTTPStatus.ACCEPTED, "Fetching."

    def _body(self, left: int) -> Iterator[bytes]:
        while left and (chunk := self.rfile.read(min(left, _CHUNK))):
            left -= len(chunk)
            yield chunk

    def _drain(self) -> None:
        """Closing on an unread body resets the connection, and the sender would miss the answer."""
        self.connection.shutdown(socket.SHUT_WR)
        while self.rfile.read(_CHUNK):
            pass

    def _steps(self) -> list[str]:
        return self.path.partition("?")[0].strip("/").split("/")

    def _probe(self, problem: str | None) -> None:
        self._say(HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK, problem or "ok")

    def _say(self, status: HTTPStatus, text: str) -> None:
        self._send(status, f"{text}\n".encode(), "text/plain; charset=utf-8")

    def _send(self, status: HTTPStatus, body: bytes, content_type: str, **headers: str) -> None:
        self.connection.settimeout(_REQUEST_SECONDS)
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
