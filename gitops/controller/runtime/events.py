"""Kubernetes Events about one object. A repeated one counts up instead of piling up."""

import time

import structlog

from gitops.cluster.client import Client, Object, resource_path
from gitops.cluster.errors import ClusterError, NotFoundError
from gitops.controller.runtime.fields import one_line, timestamp

_REMEMBERED = 64

log = structlog.get_logger()


class Events:
    """A recorder of Kubernetes Events about one object."""

    def __init__(self, client: Client, subject: Object) -> None:
        """`subject` is the reference that becomes each Event's `involvedObject`."""
        self._client = client
        self._path = resource_path("v1", "events", subject["namespace"])
        self._subject = subject
        self._recent: dict[tuple[str, str], tuple[str, int]] = {}

    def record(self, reason: str, message: str, *, warning: bool = False) -> None:
        """Logs it too. An Event that cannot be written is not worth failing a pass for."""
        (log.warning if warning else log.info)(reason, message=message)
        try:
            self._write(reason, one_line(message), "Warning" if warning else "Normal")
        except ClusterError as error:
            log.warning("event not recorded", error=str(error))

    def _write(self, reason: str, message: str, kind: str) -> None:
        now = timestamp()
        fresh = f"{self._subject['name']}.{time.time_ns():x}"
        name, count = self._recent.pop((reason, message), (fresh, 0))
        self._recent[reason, message] = name, count + 1
        for forgotten in list(self._recent)[:-_REMEMBERED]:
            self._recent.pop(forgotten, None)
        latest = {"count": count + 1, "lastTimestamp": now}
        if count:
            try:
                self._client.request("PATCH", f"{self._path}/{name}", latest)
                return
            except NotFoundError:
                pass  # Events expire after an hour.
        event = {
            "metadata": {"name": name},
            "involvedObject": self._subject,
            "type": kind,
            "reason": reason,
            "message": message,
            "source": {"component": "poolsync"},
            "reportingComponent": "poolsync",
            "firstTimestamp": now,
        }
        self._client.request("POST", self._path, event | latest)
