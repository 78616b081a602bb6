"""Keeps a store in step with one collection of the API server, as client-go's reflector does."""

import random
import threading
import time
from collections.abc import Callable, Iterator
from typing import Generic, Protocol, TypeVar

import structlog
from tenacity import RetryCallState, Retrying, wait_random_exponential

from gitops.cluster.client import Client, Object, Query
from gitops.cluster.errors import ApiUnreachableError, GoneError
from gitops.controller.failures import Failure
from gitops.controller.runtime.metrics import Metrics

T = TypeVar("T")

# A connection that died without a word is noticed only when its request should have ended.
_REQUEST_SECONDS = (120, 240)
_LONGEST_RETRY = 15
_SHORTEST_REQUEST = 1

log = structlog.get_logger()


class Store(Protocol):
    """A receiver of the objects that a Reflector lists and watches."""

    def replace(self, objects: Iterator[Object]) -> None:
        """Takes the whole collection. If reading it fails, what was known must stay."""

    def put(self, obj: Object) -> None: ...

    def remove(self, obj: Object) -> None: ...


class ObjectCache(Generic[T]):
    """A Store that keeps what `read` makes of each object.

    `on_change` gets the names of those whose reading has changed. A heartbeat changes none.
    """

    def __init__(self, read: Callable[[Object], T], on_change: Callable[[set[str]], None]) -> None:
        self._read = read
        self._on_change = on_change
        self._known: dict[tuple[str, str], T] = {}

    def get(self, namespace: str, name: str) -> T | None:
        return self._known.get((namespace, name))

    def values(self) -> tuple[T, ...]:
        return tuple(self._known.copy().values())

    def replace(self, objects: Iterator[Object]) -> None:
        before = self._known
        self._known = now = {_key(obj): self._read(obj) for obj in objects}
        if names := {key[1] for key in before | now if before.get(key) != now.get(key)}:
            self._on_change(names)

    def put(self, obj: Object) -> None:
        before = self._known.get(_key(obj))
        self._known[_key(obj)] = reading = self._read(obj)
        if reading != before:
            self._on_change({obj["metadata"]["name"]})

    def remove(self, obj: Object) -> None:
        self._known.pop(_key(obj), None)
        self._on_change({obj["metadata"]["name"]})


class Reflector:
    """A thread that lists one collection, then watches it for ever, and tells a Store."""

    def __init__(
        self,
        client: Client,
        path: str,
        store: Store,
        metrics: Metrics,
        query: Query | None = None,
        on_health: Callable[[], None] = lambda: None,
    ) -> None:
        """`on_health` is called when `failure` changes."""
        self.resource = path.rpartition("/")[2]
        self.synced = threading.Event()
        """Set once the store has had the whole collection."""
        self.failure: Failure | None = None
        self.thread = threading.Thread(target=self._run, name=self.resource, daemon=True)
        self._client = client
        self._path = path
        self._store = store
        self._metrics = metrics
        self._query = query
        self._on_health = on_health
        self._version: str | None = None

    def _run(self) -> None:
        wait = wait_random_exponential(multiplier=0.5, max=_LONGEST_RETRY)
        while True:
            Retrying(wait=wait, before_sleep=self._failed)(self._list_and_watch)

    def _list_and_watch(self) -> None:
        try:
            if self._version is None:
                self._list()
            self._watch()
        except GoneError:
            log.info("watch expired, listing again", resource=self.resource)
            self._version = None
            time.sleep(random.uniform(0, _SHORTEST_REQUEST))

    def _list(self) -> None:
        version = None

        def objects() -> Iterator[Object]:
            nonlocal version
            for page in self._client.pages(self._path, self._query):
                version = page["metadata"]["resourceVersion"]
                yield from page.pop("items", None) or ()

        self._store.replace(objects())
        self._version = version
        self._metrics.lists.labels(self.resource).inc()
        self.synced.set()

    def _watch(self) -> None:
        started, seconds = time.monotonic(), random.randint(*_REQUEST_SECONDS)
        assert self._version is not None
        with self._client.watch(self._path, self._version, self._query, seconds=seconds) as events:
            self._set_failure(None)
            try:
                for event in events:
                    self._take(event["type"], event["object"])
            except ApiUnreachableError as error:
                # Raised, each break in a lifetime would lengthen the wait after the next.
                log.info("watch broke", resource=self.resource, error=str(error))
        # A proxy that ends every request at once must not make this spin.
        time.sleep(max(0, started + _SHORTEST_REQUEST - time.monotonic()))

    def _take(self, kind: str, obj: Object) -> None:
        version = obj["metadata"]["resourceVersion"]
        if kind == "DELETED":
            self._store.remove(obj)
        elif kind != "BOOKMARK":
            self._store.put(obj)
        self._version = version

    def _failed(self, state: RetryCallState) -> None:
        error = state.outcome.exception() if state.outcome else None
        assert isinstance(error, Exception)
        self._set_failure(failure := Failure.of(error, "WatchFailed"))
        log.warning("watch failed", resource=self.resource, error=failure.message)

    def _set_failure(self, failure: Failure | None) -> None:
        before, self.failure = self.failure, failure
        if before and not failure:
            log.info("watch restored", resource=self.resource)
        if failure != before:
            self._on_health()


def _key(obj: Object) -> tuple[str, str]:
    return obj["metadata"].get("namespace", ""), obj["metadata"]["name"]
