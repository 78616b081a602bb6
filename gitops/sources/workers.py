"""Threads for work that may have to wait for a program or a host, and mostly does not."""

import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 0.01


class Workers:
    """Jobs take turns while the cache answers, since threads would only fight for the GIL.

    Once one of them has to wait, the rest start beside it.
    """

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor((os.cpu_count() or 1) + 1)
        self._in_turn = True

    def submit(self, job: Callable[..., T], *arguments: Any) -> Future[T]:
        future = self._pool.submit(job, *arguments)
        self._in_turn = self._in_turn and _ends_without_waiting(future)
        return future

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)


def _ends_without_waiting(future: Future[T]) -> bool:
    """Returns when it ends, or as soon as this process has been idle for a moment."""
    while True:
        patience = _idle_time() + _IDLE_SECONDS
        if wait([future], 2 * _IDLE_SECONDS).done:
            return True
        if _idle_time() >= patience:
            return False


def _idle_time() -> float:
    return time.monotonic() - time.process_time()
