"""Remembers answers in memory: for one plan, or from one plan to the next."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from gitops.model.errors import InputError

T = TypeVar("T")


class Memo:
    """A cache of parsed manifests that a process keeps from one plan to the next."""

    def __init__(self) -> None:
        self._used: dict[Hashable, Any] = {}
        self._earlier: dict[Hashable, Any] = {}

    def recall(self, key: Hashable, make: Callable[[], T]) -> T:
        if key not in self._used:
            self._used[key] = self._earlier.pop(key) if key in self._earlier else make()
        found: T = self._used[key]
        return found

    def begin_plan(self) -> None:
        """What the last plan did not use is dropped."""
        self._used, self._earlier = {}, self._used


class Once:
    """Answers that are each worked out once, whichever thread asks. So is an `InputError`."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)

    def __call__(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._locks[key]:
            if key not in self._known:
                try:
                    self._known[key] = make()
                except InputError as error:
                    self._known[key] = error
        known: T | InputError = self._known[key]
        if isinstance(known, InputError):
            raise known
        return known
