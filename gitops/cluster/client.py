"""Requests to the API server, in raw JSON: the library's models take four times the memory."""

import copy
import json
import math
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import IncompleteRead
from typing import Any, Final, Self
from urllib.parse import quote, urlencode

import urllib3
from urllib3.exceptions import ProtocolError, SSLError

from gitops import __version__
from gitops.cluster.credentials import ApiCredentials, Login
from gitops.cluster.errors import ApiUnreachableError, ClusterError, GoneError, refusal
from gitops.model.live import FIELD_MANAGER
from gitops.model.secrets import scrubbed

Object = dict[str, Any]
Query = Mapping[str, str | int]

NODES: Final = "/api/v1/nodes"
DAEMON_SETS: Final = "/apis/apps/v1/daemonsets"

_PAGE = 250
_CONNECT_TIMEOUT = 10
_READ_TIMEOUT = 30
# As often as client-go obeys a Retry-After, but a caller learns of the trouble in two minutes.
_RETRIES = 10
_PATIENCE = 120


def resource_path(api_version: str, plural: str, namespace: str = "", name: str = "") -> str:
    steps = [*(("namespaces", namespace) if namespace else ()), plural, *filter(None, [name])]
    group = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    return "/".join([group, *(quote(step, safe="") for step in steps)])


@dataclass(frozen=True, slots=True)
class _Request:
    method: str
    path: str
    query: Query | None
    headers: Mapping[str, str]
    body: object = None
    read_timeout: float = _READ_TIMEOUT
    deadline: float = math.inf
    """By the monotonic clock, for all attempts together."""


class Client:
    """A connection to one cluster's API server.

    `connect` makes one. It is safe to share between threads. Every failure is a `ClusterError`.
    """

    def __init__(self, name: str, login: Login) -> None:
        self.server = login.last.server
        self.name = name
        """The kubeconfig's context, or `in-cluster`."""
        self._login = login
        self._fence: Callable[[], None] = lambda: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._login.last.transport.pools.clear()

    def fenced(self, fence: Callable[[], None]) -> Self:
        """The same connections, with a call before each write that may stop it by raising."""
        fenced = copy.copy(self)
        fenced._fence = fence
        return fenced

    def get(self, path: str, query: Query | None = None, *, timeout: float | None = None) -> Object:
        return self.request("GET", path, query=query, timeout=timeout)

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Query | None = None,
        timeout: float | None = None,
    ) -> Object:
        """A PATCH is a merge patch. A `timeout` covers the retries too."""
        if method in ("POST", "PUT", "PATCH"):
            query = {"fieldManager": FIELD_MANAGER, **(query or {})}
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        # The server compresses large lists tenfold if asked.
        headers = {"Content-Type": content_type, "Accept-Encoding": "gzip"}
        deadline = time.monotonic() + (timeout or math.inf)
        response = self._open(_Request(method, path, query, headers, body, deadline=deadline))
        with self._reaching():
            return self._decoded(response.data)

    def pages(self, path: str, query: Query | None = None) -> Iterator[Object]:
        """The pages of one consistent list. Each has the `resourceVersion` to watch from."""
        following: Query = {}
        while True:
            page = self.get(path, {"limit": _PAGE, **(query or {}), **following})
            token = page.get("metadata", {}).get("continue")
            yield page
            if not token:
                return
            following = {"continue": token}

    def items(self, path: str, query: Query | None = None) -> Iterator[Object]:
        """The objects of a collection, with one page in memory at a time."""
        for page in self.pages(path, query):
            yield from page.pop("items", None) or ()

    def watch(
        self, path: str, resource_version: str, query: Query | None = None, *, seconds: int = 300
    ) -> "Watch":
        """One watch request, with bookmarks, which the server ends after `seconds`."""
        asked = {
            "watch": "true",
            "allowWatchBookmarks": "true",
            "resourceVersion": resource_version,
            "timeoutSeconds": seconds,
            **(query or {}),
        }
        request = _Request("GET", path, asked, {}, read_timeout=seconds + _READ_TIMEOUT)
        return Watch(self, self._open(request))

    def _open(self, request: _Request) -> urllib3.BaseHTTPResponse:
        """Asks again for as long as a busy server says when to."""
        last_chance = min(request.deadline, time.monotonic() + _PATIENCE)
        retries = 0
        while (response := self._authenticate(request)).status >= 300:
            with self._reaching():
                error = self._refusal(response, f"{request.method} {request.path}")
            wait = _retry_after(response, request.method)
            if wait is None or retries == _RETRIES or time.monotonic() + wait >= last_chance:
                raise error
            time.sleep(wait)
            retries += 1
        return response

    def _authenticate(self, request: _Request) -> urllib3.BaseHTTPResponse:
        """A token may end unannounced, so one that is refused gets one successor."""
        credentials = self._login.credentials()
        response = self._deliver(request, credentials)
        if response.status == 401 and (renewed := self._login.renew(credentials)) != credentials:
            response.drain_conn()
            return self._deliver(request, renewed)
        return response

    def _deliver(self, request: _Request, credentials: ApiCredentials) -> urllib3.BaseHTTPResponse:
        if request.method == "GET":
            # A pooled connection may have died unnoticed. A write may have arrived all the same.
            with suppress(ApiUnreachableError):
                return self._send(request, credentials)
        else:
            # After the waits and the login, any of which may outlast a Lease.
            self._fence()
        return self._send(request, credentials)

    def _send(self, request: _Request, credentials: ApiCredentials) -> urllib3.BaseHTTPResponse:
        usual = {"Accept": "application/json", "User-Agent": f"poolsync/{__version__}"}
        query = f"?{urlencode(request.query)}" if request.query else ""
        timeout = min(request.read_timeout, request.deadline - time.monotonic())
        with self._reaching():
            if timeout <= 0:
                raise TimeoutError
            return credentials.transport.pools.request(
                request.method,
                f"{self.server}{request.path}{query}",
                body=None if request.body is None else json.dumps(request.body).encode(),
                headers={**usual, **request.headers, **credentials.headers},
                timeout=urllib3.Timeout(connect=min(timeout, _CONNECT_TIMEOUT), read=timeout),
                retries=False,
                redirect=False,
                preload_content=False,
            )

    def _refusal(self, response: urllib3.BaseHTTPResponse, request: str) -> ClusterError:
        said = f"{request} was answered with {response.status} {response.reason}"
        with suppress(ValueError, KeyError, TypeError):
            said = str(json.loads(response.data)["message"])
        if response.status == 401:
            said = f"the cluster {self.name} does not accept your credentials. Log in again."
        if response.status == 429:
            said = f"the cluster {self.name} is too busy to answer ({said}). Try again later."
        return refusal(response.status, said)

    def _decoded(self, text: bytes) -> Object:
        with suppress(ValueError):
            if isinstance(decoded := json.loads(text), dict):
                return decoded
        raise ApiUnreachableError(
            f"{scrubbed(self.server)} does not answer like a Kubernetes API server. "
            f"Check the server of {self.name}, and any proxy before it."
        )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except (urllib3.exceptions.HTTPError, OSError) as error:
            proxy = self._login.last.transport.proxy
            route = f"{self.server} through the proxy {proxy}" if proxy else self.server
            raise ApiUnreachableError(
                f"the cluster {self.name} cannot be reached at {scrubbed(route)}: "
                f"{_cause(error)}. Check the network, and that this is the cluster you mean."
            ) from error


class Watch:
    """An open watch request, which yields events: `{"type": ..., "object": ...}`.

    Use it in a `with` block. An `ERROR` event is raised instead, as `GoneError` if the caller must
    list again.
    """

    def __init__(self, client: Client, response: urllib3.BaseHTTPResponse) -> None:
        self._client = client
        self._response = response

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._response.close()
        self._response.release_conn()

    def __iter__(self) -> Iterator[Object]:
        for line in self._lines():
            event = self._client._decoded(line)
            if event.get("type") == "ERROR":
                raise _failure(event.get("object") or {})
            yield event

    def _lines(self) -> Iterator[bytes]:
        partial = b""
        with self._client._reaching():
            for chunk in self._response.stream(None):
                *lines, partial = (partial + chunk).split(b"\n")
                yield from filter(None, lines)


def _retry_after(response: urllib3.BaseHTTPResponse, method: str) -> int | None:
    """A write that failed within the server may have happened, so only a 429 repeats it."""
    seconds = response.headers.get("Retry-After", "")
    harmless = response.status == 429 or (response.status >= 500 and method == "GET")
    return int(seconds) if harmless and seconds.isdecimal() else None


def _failure(status: Object) -> ClusterError:
    message = str(status.get("message", "the watch failed"))
    causes = (status.get("details") or {}).get("causes") or ()
    # A server that was restored from a backup has not reached the version that we hold.
    if any(cause.get("reason") == "ResourceVersionTooLarge" for cause in causes):
        return GoneError(message, 410)
    return refusal(int(status.get("code") or 500), message)


def _cause(error: BaseException) -> str:
    """The innermost reason, without urllib3's account of its own objects."""
    while inner := error.__cause__ or error.__context__:
        if isinstance(error, ProtocolError) and isinstance(inner, IncompleteRead | ValueError):
            return "the connection was cut during its answer"
        error = inner
    if isinstance(error, SSLError) and isinstance(error.args[0], OSError):  # From a proxy.
        error = error.args[0]
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message.rstrip('.')})"
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    return scrubbed(getattr(error, "strerror", None) or str(error) or type(error).__name__)
