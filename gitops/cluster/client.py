"""Requests to the API server, in raw JSON: the library's models take four times the memory."""

import copy
import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from http.client import IncompleteRead
from typing import Any, Final, Self
from urllib.parse import quote, urlencode

import urllib3
from urllib3.exceptions import ProtocolError

from gitops import __version__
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
# A read is repeated once, since a pooled connection may have died unnoticed. A write never is.
_RETRIES = urllib3.Retry(total=1, redirect=False, allowed_methods=["GET"], backoff_max=1)


def resource_path(api_version: str, plural: str, namespace: str = "", name: str = "") -> str:
    steps = [*(("namespaces", namespace) if namespace else ()), plural, *filter(None, [name])]
    group = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    return "/".join([group, *(quote(step, safe="") for step in steps)])


class Client:
    """A connection to one cluster's API server.

    `connect` makes one. It is safe to share between threads. Every failure is a `ClusterError`.
    """

    def __init__(
        self,
        server: str,
        name: str,
        transport: urllib3.PoolManager,
        credentials: Callable[[], Mapping[str, str]],
    ) -> None:
        self.server = server
        self.name = name
        """The kubeconfig's context, or `in-cluster`."""
        self._transport = transport
        self._credentials = credentials
        self._refreshing = threading.Lock()
        self._fence: Callable[[], None] = lambda: None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._transport.clear()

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
        """A PATCH is a merge patch."""
        if method != "GET":
            self._fence()
        if method in ("POST", "PUT", "PATCH"):
            query = {"fieldManager": FIELD_MANAGER, **(query or {})}
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        # The server compresses large lists tenfold if asked.
        headers = {"Content-Type": content_type, "Accept-Encoding": "gzip"}
        response = self._open(method, path, query, headers, body, timeout or _READ_TIMEOUT)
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
        return Watch(self, self._open("GET", path, asked, {}, None, seconds + _READ_TIMEOUT))

    def _open(
        self,
        method: str,
        path: str,
        query: Query | None,
        headers: Mapping[str, str],
        body: object,
        timeout: float,
    ) -> urllib3.BaseHTTPResponse:
        with self._refreshing:
            credentials = self._credentials()
        usual = {"Accept": "application/json", "User-Agent": f"poolsync/{__version__}"}
        with self._reaching():
            response = self._transport.request(
                method,
                f"{self.server}{path}{f'?{urlencode(query)}' if query else ''}",
                body=None if body is None else json.dumps(body).encode(),
                headers={**usual, **headers, **credentials},
                timeout=urllib3.Timeout(connect=min(timeout, _CONNECT_TIMEOUT), read=timeout),
                retries=_RETRIES,
                redirect=False,
                preload_content=False,
            )
            if response.status >= 300:
                raise self._refusal(response, f"{method} {path}")
        return response

    def _refusal(self, response: urllib3.BaseHTTPResponse, request: str) -> ClusterError:
        said = f"{request} was answered with {response.status} {response.reason}"
        with suppress(ValueError, KeyError, TypeError):
            said = str(json.loads(response.data)["message"])
        if response.status == 401:
            said = f"the cluster {self.name} does not accept your credentials. Log in again."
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
            raise ApiUnreachableError(
                f"the cluster {self.name} cannot be reached at {scrubbed(self.server)}: "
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
        self._stopped = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._response.close()
        self._response.release_conn()

    def __iter__(self) -> Iterator[Object]:
        try:
            for line in self._lines():
                event = self._client._decoded(line)
                if event.get("type") == "ERROR":
                    raise _failure(event.get("object") or {})
                yield event
        except ApiUnreachableError:
            if not self._stopped:
                raise

    def stop(self) -> None:
        """Ends the iteration, from any thread."""
        self._stopped = True
        with suppress(OSError, ValueError, RuntimeError):  # It has ended already.
            self._response.shutdown()

    def _lines(self) -> Iterator[bytes]:
        partial = b""
        with self._client._reaching():
            for chunk in self._response.stream(None):
                *lines, partial = (partial + chunk).split(b"\n")
                yield from filter(None, lines)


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
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    return scrubbed(getattr(error, "strerror", None) or str(error) or type(error).__name__)
