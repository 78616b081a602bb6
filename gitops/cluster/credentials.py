"""Keeps credentials current: files rotate, and what a plugin gave expires."""

import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Final

from gitops.cluster.errors import ForbiddenError
from gitops.cluster.transport import Transport

_REREAD_SECONDS: Final = 60


@dataclass(frozen=True, slots=True)
class ApiCredentials:
    """All that a request needs to reach an API server and be let in."""

    server: str
    transport: Transport
    headers: Mapping[str, str] = field(repr=False)
    expiry: float | None = field(compare=False)
    """When a plugin must run again, in Unix time. None if they come from files."""


class Login:
    """The source of one client's credentials. Its threads share each renewal."""

    def __init__(self, load: Callable[[], ApiCredentials]) -> None:
        self._load = load
        self._lock = threading.Lock()
        self._loaded_at = time.monotonic()
        self.last = load()

    def credentials(self) -> ApiCredentials:
        with self._lock:
            if self.last.expiry is not None:
                if time.time() >= self.last.expiry:
                    self._reload()
            elif time.monotonic() >= self._loaded_at + _REREAD_SECONDS:
                # A file may be half written. If the old token is refused, `renew` tells why.
                with suppress(ForbiddenError):
                    self._reload()
            return self.last

    def renew(self, refused: ApiCredentials) -> ApiCredentials:
        """Loads them again, unless another thread has since."""
        with self._lock:
            if self.last is refused:
                self._reload()
            return self.last

    def _reload(self) -> None:
        self._loaded_at = time.monotonic()
        loaded = self._load()
        if loaded.transport == self.last.transport:  # Keeps the open connections.
            loaded = replace(loaded, transport=self.last.transport)
        self.last = loaded
