"""Asks many sources one question, in threads where they have to wait for a program or a host."""

from collections.abc import Callable, Iterable
from concurrent.futures import as_completed
from contextlib import closing
from typing import TypeVar

from gitops.sources.source import Source
from gitops.sources.workers import Workers

T = TypeVar("T")


def ask(
    sources: Iterable[Source], question: Callable[[Source], T], progress: Callable[[int, int], None]
) -> dict[Source, T]:
    sources = list(sources)
    with closing(Workers()) as workers:
        futures = {source: workers.submit(question, source) for source in sources if source.slow}
        if futures:
            progress(0, len(futures))
        answers = {source: question(source) for source in sources if not source.slow}
        for done, _ in enumerate(as_completed(futures.values()), 1):
            progress(done, len(futures))
    return {s: futures[s].result() if s.slow else answers[s] for s in sources}
