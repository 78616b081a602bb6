"""The nodes and DaemonSets as the watches have them, reduced to what a plan needs."""

import itertools
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from gitops.cluster.client import DAEMON_SETS, NODES, Client, Object
from gitops.controller.failures import Failure
from gitops.controller.runtime.metrics import Metrics
from gitops.controller.runtime.reflector import Reflector
from gitops.live.assignment import read_node
from gitops.live.objects import read_workload
from gitops.live.snapshot import Snapshot

T = TypeVar("T")

# Nodes come and go by the hundred, and no patch depends on any one of them.
_NODES_SETTLE = 2.0


class _Reduced(Generic[T]):
    """Tells of a change only if the readings differ, which a heartbeat's do not."""

    def __init__(self, read: Callable[[Object], T], on_change: Callable[[], None]) -> None:
        self._read = read
        self._on_change = on_change
        self._known: dict[str, T] = {}

    def values(self) -> tuple[T, ...]:
        return tuple(self._known.copy().values())

    def replace(self, objects: Iterator[Object]) -> None:
        before, self._known = self._known, {_key(obj): self._read(obj) for obj in objects}
        if before != self._known:
            self._on_change()

    def put(self, obj: Object) -> None:
        before = self._known.get(_key(obj))
        self._known[_key(obj)] = reading = self._read(obj)
        if reading != before:
            self._on_change()

    def remove(self, obj: Object) -> None:
        self._known.pop(_key(obj), None)
        self._on_change()


class Informers:
    def __init__(self, client: Client, metrics: Metrics, wake: Callable[[float], None]) -> None:
        self.version = 0
        """It changes whenever a snapshot would."""
        self._versions = itertools.count(1)
        self._wake = wake
        self._context = client.name
        self._nodes = _Reduced(read_node, lambda: self._changed(_NODES_SETTLE))
        self._daemon_sets = _Reduced(read_workload, lambda: self._changed(0))
        self.reflectors = tuple(
            Reflector(client, path, store, metrics, on_health=lambda: wake(0))
            for path, store in ((NODES, self._nodes), (DAEMON_SETS, self._daemon_sets))
        )

    @property
    def synced(self) -> bool:
        return all(reflector.synced.is_set() for reflector in self.reflectors)

    @property
    def failure(self) -> Failure | None:
        """Not a break that the watch will get over by itself."""
        failures = (reflector.failure for reflector in self.reflectors)
        return next((f for f in failures if f and not (f.transient and self.synced)), None)

    def snapshot(self) -> Snapshot:
        return Snapshot(self._nodes.values(), self._daemon_sets.values(), context=self._context)

    def _changed(self, within: float) -> None:
        self.version = next(self._versions)
        self._wake(within)


def _key(obj: Object) -> str:
    return f"{obj['metadata'].get('namespace', '')}/{obj['metadata']['name']}"
