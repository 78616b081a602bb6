"""The nodes and DaemonSets as the watches have them, reduced to what a plan needs."""

import itertools
from collections.abc import Callable

from gitops.cluster.client import DAEMON_SETS, NODES, Client
from gitops.controller.failures import Failure
from gitops.controller.runtime.metrics import Metrics
from gitops.controller.runtime.reflector import ObjectCache, Reflector
from gitops.live.assignment import read_node
from gitops.live.objects import read_workload
from gitops.live.snapshot import Snapshot
from gitops.model.live import LiveWorkload

# Nodes come and go by the hundred, and no patch depends on any one of them.
_NODES_SETTLE = 2.0


class Informers:
    """The watches on nodes and DaemonSets, and their caches."""

    def __init__(self, client: Client, metrics: Metrics, wake: Callable[[float], None]) -> None:
        self.version = 0
        """It changes whenever a snapshot would."""
        self._versions = itertools.count(1)
        self._wake = wake
        self._context = client.name
        self._nodes = ObjectCache(read_node, lambda _: self._changed(_NODES_SETTLE))
        self._daemon_sets = ObjectCache(read_workload, lambda _: self._changed(0))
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

    def daemon_set(self, key: str) -> LiveWorkload | None:
        """By `namespace/name`, with its latest progress, which wakes nobody."""
        return self._daemon_sets.get(*key.split("/"))

    def snapshot(self) -> Snapshot:
        return Snapshot(self._nodes.values(), self._daemon_sets.values(), context=self._context)

    def _changed(self, within: float) -> None:
        self.version = next(self._versions)
        self._wake(within)
