"""Asks many sources one question, in threads where they have to wait for a program or a host."""

import os
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed, wait
from typing import TypeVar

from gitops.sources.source import Source

T = TypeVar("T")

_IDLE_SECONDS = 0.01


def ask(
    sources: Iterable[Source], question: Callable[[Source], T], progress: Callable[[int, int], None]
) -> dict[Source, T]:
    """Slow sources take turns while the cache answers, since threads would only fight for the GIL.

    Once one of them has to wait, the rest start beside it.
    """
    sources = list(sources)
    slow = [source for source in sources if source.slow]
    futures: dict[Source, Future[T]] = {}
    pool = ThreadPoolExecutor((os.cpu_count() or 1) + 1)
    try:
        in_turn = True
        for source in slow:
            futures[source] = pool.submit(question, source)
            in_turn = in_turn and _ends_without_waiting(futures[source])
        if slow:
            progress(0, len(slow))
        answers = {source: question(source) for source in sources if not source.slow}
        for done, _ in enumerate(as_completed(futures.values()), 1):
            progress(done, len(slow))
    finally:
        pool.shutdown(cancel_futures=True)
    return {s: futures[s].result() if s.slow else answers[s] for s in sources}


def _ends_without_waiting(future: Future[T]) -> bool:
    """Returns when it ends, or as soon as this process has been idle for a moment."""
    patience = _idle_time() + _IDLE_SECONDS
    while _idle_time() < patience:
        if wait([future], _IDLE_SECONDS).done:
            return True
    return False


def _idle_time() -> float:
    return time.monotonic() - time.process_time()
