"""Watches the PoolSync objects of one namespace, and reconciles each while it holds the Lease."""

import shutil
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime

from gitops.cluster.client import Client, Object, resource_path
from gitops.controller.admission import Admission
from gitops.controller.claims import DaemonSetClaims
from gitops.controller.reconciler import LeaderTerm, Reconciler
from gitops.controller.rollouts import Rollouts
from gitops.controller.runtime.election import Election
from gitops.controller.runtime.informers import Informers
from gitops.controller.runtime.loop import Loop, Next
from gitops.controller.runtime.metrics import Metrics
from gitops.controller.runtime.reflector import Reflector
from gitops.controller.secrets import SELECTOR, WEBHOOK_SECRET, Secrets
from gitops.controller.settings import ControllerSettings
from gitops.controller.spec import API_VERSION, Spec
from gitops.live.patcher import Patcher
from gitops.model.live import PatchRecord
from gitops.model.plan import Plan

# With the release of the Lease, it stays within a pod's usual 30 s.
_GRACE_SECONDS = 15
_RELAYED = "relayedWebhook"


class Controller:
    """One replica: its watches, its election, and a Reconciler for each PoolSync while it leads."""

    def __init__(self, client: Client, settings: ControllerSettings) -> None:
        self.metrics = metrics = Metrics()
        self._client = client
        self._settings = settings
        namespace = settings.namespace
        self._election = Election(client, namespace, settings.lease_duration, self._on_election)
        self._admission = Admission(client.fenced(self._election.fence), namespace)
        self._secrets = Secrets(namespace, self._on_secret)
        self._informers = Informers(client, metrics, self._on_cluster)
        secrets = resource_path("v1", "secrets", namespace)
        self._reflectors = (
            Reflector(client, resource_path(API_VERSION, "poolsyncs", namespace), self, metrics),
            Reflector(client, secrets, self._secrets, metrics, {"labelSelector": SELECTOR}),
        )
        self._sweeper = Loop("sweeper", self._sweep)
        self._lock = threading.RLock()
        self._objects: dict[str, Object] = {}
        self._reconcilers: dict[str, Reconciler] = {}
        self._term: LeaderTerm | None = None
        self._ledger: dict[str, PatchRecord] = {}
        self._folder = settings.render.cache / "fleets" / namespace
        self._folder_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._threads: list[threading.Thread] = []
        self._closing = False

    def start(self) -> None:
        self._run(*(reflector.thread for reflector in self._reflectors))

    def stand_for_election(self) -> bool:
        """Only once it knows its objects, or a replica that cannot read them would lead."""
        if self.unready():
            return False
        self._run(self._election.thread, self._sweeper.thread)
        return True

    def close(self) -> bool:
        """Lets the passes under way end. Returns whether they did."""
        with self._lock:
            self._closing = True
            passes = [thread for one in self._reconcilers.values() for thread in one.threads]
            self._stop_reconcilers()
        deadline = time.monotonic() + _GRACE_SECONDS
        for thread in passes:
            thread.join(max(0, deadline - time.monotonic()))
        self._election.close()
        ended = not any(thread.is_alive() for thread in passes)
        # A push may still be on its way, so then the Lease is left to expire.
        if ended and self._election.thread.is_alive():
            self._election.release()
        return ended

    # What the server asks.

    def unhealthy(self) -> str | None:
        """A restart mends neither git nor the API server, so neither counts."""
        dead = (thread.name for thread in self._threads if not thread.is_alive())
        return next((f"the thread {name} has ended" for name in dead), None)

    def unready(self) -> str | None:
        for reflector in self._reflectors:
            if not reflector.synced.is_set():
                why = f": {reflector.failure.message}" if reflector.failure else " yet"
                return f"{reflector.resource} are not listed{why}"
        return "shutting down" if self._closing else None

    def webhook_secret(self, name: str) -> str:
        found = self._objects.get(name)
        return self._secrets.find(Spec.of(found).secret).get(WEBHOOK_SECRET, "") if found else ""

    def request_fetch(self, name: str) -> None:
        """The Service hands a webhook to either replica. A standby tells the leader by status."""
        if reconciler := self._reconcilers.get(name):
            reconciler.fetch()
        elif found := self._objects.get(name):
            relayed = {"status": {_RELAYED: datetime.now(UTC).isoformat()}}
            self._client.request("PATCH", Spec.of(found).status_path, relayed, timeout=5)

    def last_plan(self, name: str) -> Plan | None:
        """With its live findings. A standby has none."""
        reconciler = self._reconcilers.get(name)
        return reconciler.last_plan if reconciler else None

    # What the watch of PoolSync objects tells.

    def replace(self, objects: Iterator[Object]) -> None:
        listed = {obj["metadata"]["name"]: obj for obj in objects}
        with self._lock:
            for name in self._objects.keys() - listed.keys():
                self.remove(self._objects[name])
            for obj in listed.values():
                self.put(obj)

    def put(self, obj: Object) -> None:
        name = obj["metadata"]["name"]
        if "deletionTimestamp" in obj["metadata"]:
            self.remove(obj)
            return
        with self._lock:
            before = self._objects.get(name)
            if before and before["metadata"]["uid"] != obj["metadata"]["uid"]:
                self.remove(before)
            self._objects[name] = obj
            if before and before["spec"]["admission"] and not obj["spec"]["admission"]:
                self._sweeper.wake(1)
            if reconciler := self._reconcilers.get(name):
                reconciler.update(obj)
                if before and _relayed(before) != _relayed(obj):
                    reconciler.fetch()
            else:
                self._start_reconciler(obj)

    def remove(self, obj: Object) -> None:
        name = obj["metadata"]["name"]
        with self._lock:
            self._objects.pop(name, None)
            if reconciler := self._reconcilers.pop(name, None):
                reconciler.stop()
            self.metrics.forget(name)
        self._sweeper.wake()

    def _on_election(self, leading: bool) -> None:
        self.metrics.leader.set(leading)
        with self._lock:
            self._stop_reconcilers()
            if not leading or self._closing:
                return
            self._run(*(reflector.thread for reflector in self._informers.reflectors))
            self._term = self._new_term()
            for obj in self._objects.values():
                self._start_reconciler(obj)
        self._sweeper.wake()

    def _on_secret(self, names: set[str]) -> None:
        for reconciler in self._reconcilers.copy().values():
            if names & {reconciler.spec.secret, reconciler.spec.signers}:
                reconciler.fetch()

    def _on_cluster(self, within: float) -> None:
        for reconciler in self._reconcilers.copy().values():
            reconciler.look(within)

    def _new_term(self) -> LeaderTerm:
        client = self._client.fenced(self._election.fence)
        patcher = Patcher(client, self._ledger)
        return LeaderTerm(
            client=client,
            fence=self._election.fence,
            settings=self._settings,
            secrets=self._secrets,
            informers=self._informers,
            rollouts=Rollouts(patcher, self._settings.rollout_timeout, self._informers.daemon_set),
            claims=DaemonSetClaims(lambda: self._on_cluster(0)),
            ledger=self._ledger,
            admission=self._admission,
            metrics=self.metrics,
        )

    def _start_reconciler(self, obj: Object) -> None:
        if self._term:
            name = obj["metadata"]["name"]
            reconciler = Reconciler(obj, self._term, self._folder / name, self._folder_locks[name])
            self._reconcilers[name] = reconciler
            reconciler.start()

    def _stop_reconcilers(self) -> None:
        stopping, self._reconcilers, self._term = self._reconcilers, {}, None
        for reconciler in stopping.values():
            reconciler.stop()

    def _sweep(self) -> Next:
        """Removes what deleted objects leave. A finalizer would hang without a controller."""
        self._election.fence()
        objects = self._objects.copy()
        self._admission.remove_all_but([n for n, o in objects.items() if o["spec"]["admission"]])
        for folder in self._folder.glob("*"):
            if folder.name not in objects:
                with self._folder_locks[folder.name]:
                    shutil.rmtree(folder, ignore_errors=True)
        return Next()

    def _run(self, *threads: threading.Thread) -> None:
        for thread in threads:
            if thread not in self._threads:
                thread.start()
                self._threads.append(thread)


def _relayed(pool_sync: Object) -> object:
    return pool_sync.get("status", {}).get(_RELAYED)
