"""Remembers readings by their content, from one plan to the next and no longer."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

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
