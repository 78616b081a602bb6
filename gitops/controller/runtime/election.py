"""Lease election, and the fence that keeps a replica from writing unless it holds the Lease.

No clocks are compared. A standby times an unchanged Lease by its own clock, and the leader stops
writing a third of the duration before any standby can have seen it expire.
"""

import contextlib
import random
import secrets
import socket
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Final

import structlog

from gitops.cluster.client import Client, Object, resource_path
from gitops.cluster.errors import ClusterError, ConflictError, NotFoundError
from gitops.controller.failures import Failure, NotLeaderError

LEASE: Final = "poolsync"

log = structlog.get_logger()


class Election:
    """This replica's part in leader election, on a Lease."""

    def __init__(
        self, client: Client, namespace: str, duration: int, on_change: Callable[[bool], None]
    ) -> None:
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(4)}"
        self.thread = threading.Thread(target=self._run, name="election", daemon=True)
        self._client = client
        self._leases = resource_path("coordination.k8s.io/v1", "leases", namespace)
        self._on_change = on_change
        # Kubernetes' own proportions: 15 s, 10 s and 2 s.
        self._duration, self._tenure, self._period = duration, duration * 2 / 3, duration * 2 / 15
        self._leads_until = 0.0
        self._announced = False
        self._closing = False
        self._stopped = threading.Event()
        self._lease: Object | None = None
        self._changed_at = 0.0

    @property
    def leading(self) -> bool:
        return not self._closing and time.monotonic() < self._leads_until

    def fence(self) -> None:
        """Comes before every write."""
        if not self.leading:
            raise NotLeaderError

    def close(self) -> None:
        """Allows no further write, and keeps the Lease for those that are under way."""
        self._closing = True

    def release(self) -> None:
        """Lets a standby take over at once."""
        self._stopped.set()
        self.thread.join(self._tenure)
        if self._lease and self._holder(self._lease) == self.identity:
            with contextlib.suppress(ClusterError):
                self._write(self._lease, holderIdentity="", leaseDurationSeconds=1)
                log.info("lease released")

    def _run(self) -> None:
        while not self._stopped.is_set():
            started = time.monotonic()
            try:
                held = self._hold()
                # The tenure may have lapsed during the call, and passes been dropped for that.
                self._announce()
                self._leads_until = started + self._tenure if held else 0
            except ConflictError:
                pass
            except Exception as error:
                log.warning("lease not reached", error=Failure.of(error, "Failed").message)
            self._announce()
            self._stopped.wait(self._period * random.uniform(1, 1.2))

    def _announce(self) -> None:
        if self.leading != self._announced and not self._closing:
            self._announced = not self._announced
            if self._announced:
                log.info("leading", identity=self.identity)
            else:
                log.warning("lease lost", identity=self.identity)
            self._on_change(self._announced)

    def _hold(self) -> bool:
        """Takes or renews the Lease, unless another holds it."""
        if self._lease and self._holder(self._lease) == self.identity:
            with contextlib.suppress(ConflictError, NotFoundError):
                self._write(self._lease)
                return True
        try:
            lease = self._client.get(f"{self._leases}/{LEASE}", timeout=self._tenure / 2)
        except NotFoundError:
            # Deleting a Lease does not stop its holder, so that one's time must run out too.
            lease = {"metadata": {"name": LEASE}, "spec": (self._lease or {}).get("spec", {})}
        self._see(lease)
        if self._holder(lease) == self.identity:
            self._write(lease)
            return True
        duration = lease["spec"].get("leaseDurationSeconds", self._duration)
        if self._closing or (
            self._holder(lease) and time.monotonic() < self._changed_at + duration
        ):
            return False
        transitions = lease["spec"].get("leaseTransitions", -1) + 1
        self._write(lease, acquireTime=_now(), leaseTransitions=transitions)
        return True

    def _write(self, lease: Object, **fields: object) -> None:
        """The resourceVersion in `lease` makes this fail if anyone else wrote since."""
        ours = {
            "holderIdentity": self.identity,
            "leaseDurationSeconds": self._duration,
            "renewTime": _now(),
        }
        body = {"metadata": lease["metadata"], "spec": lease["spec"] | ours | fields}
        exists = "resourceVersion" in lease["metadata"]
        method, path = ("PUT", f"{self._leases}/{LEASE}") if exists else ("POST", self._leases)
        self._see(self._client.request(method, path, body, timeout=self._tenure / 2))

    def _see(self, lease: Object) -> None:
        if lease.setdefault("spec", {}) != (self._lease or {}).get("spec"):
            self._changed_at = time.monotonic()
        # `kubectl logs` picks either replica, and a standby's log would be empty.
        known = self._holder(self._lease) if self._lease else None
        if (holder := self._holder(lease)) not in (None, known, self.identity):
            log.info("standing by", leader=holder)
        self._lease = lease

    @staticmethod
    def _holder(lease: Object) -> str | None:
        return lease["spec"].get("holderIdentity") or None


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
