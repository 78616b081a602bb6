"""Changes to a file, said in terms of values. `yamledit.splice` turns them into bytes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum
from typing import Any, Final

MARKER: Final = "# poolsync"
MARKED: Final = re.compile(rf"(?:^|\s){re.escape(MARKER)}[:;,.]?(?:\s|$)")
"""Finds it in a comment, of YAML or of HCL."""


class Descent(Enum):
    """A step of a path that is neither a key nor an index."""

    INSIDE = "inside"


INSIDE: Final = Descent.INSIDE
"""A step of a path: the string here holds YAML, and the path goes on inside it."""


@dataclass(frozen=True, slots=True)
class HeldDocument:
    """A step after `INSIDE` that picks one of several documents. Empty ones count."""

    index: int


Step = str | int | Descent | HeldDocument
KeyPath = tuple[Step, ...]


def dotted(path: KeyPath) -> str:
    """A path as people write it: `agents[0].tolerations`."""
    steps = (f"[{s}]" if isinstance(s, int) else f".{s}" for s in path if isinstance(s, str | int))
    return "".join(steps).removeprefix(".")


@dataclass(frozen=True, slots=True)
class Address:
    """The location of a value, present or not: file, document and path. Empty documents count."""

    file: str
    document: int = 0
    path: KeyPath = ()

    def below(self, *steps: Step) -> "Address":
        return replace(self, path=(*self.path, *steps))

    def at_use(self) -> "Address | None":
        """Where one user of a shared list could add to it for itself alone."""
        return None


class MarkedText(str):
    """A string that is written with `MARKER` on its line, wherever in a value it stands."""


@dataclass(frozen=True, slots=True)
class Keep:
    """An entry that a `ListEdit` leaves as the file has it, comments and all."""

    index: int


@dataclass(frozen=True, slots=True)
class Add:
    """An entry that a `ListEdit` adds. A marked one carries `MARKER` on its first line."""

    value: Mapping[str, Any] | str
    marked: bool = False


@dataclass(frozen=True, slots=True)
class ListEdit:
    """An edit that makes a list `items`. Kept entries stay in order; the others are removed."""

    address: Address
    items: tuple[Keep | Add, ...]


@dataclass(frozen=True, slots=True)
class ValueEdit:
    """An edit that sets the value at `address` to `value`, which is plain data."""

    address: Address
    value: Any


@dataclass(frozen=True, slots=True)
class KeyRemoval:
    """An edit that takes the key at `address` out of its mapping."""

    address: Address


Splice = ListEdit | ValueEdit | KeyRemoval


def dig(value: Any, path: KeyPath) -> Any:
    """What plain data holds at a path, or None."""
    for step in path:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and 0 <= step < len(value):
            value = value[step]
        else:
            return None
    return value


def placed(values: Any, path: KeyPath, value: Any) -> Any:
    """A copy with `value` at `path`. Indexes must exist."""
    if not path:
        return value
    step, below = path[0], placed(dig(values, path[:1]), path[1:], value)
    if isinstance(step, int):
        return [*values[:step], below, *values[step + 1 :]]
    return {**(values if isinstance(values, dict) else {}), step: below}
