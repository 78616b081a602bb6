"""Errors that name the place, the cause and the way out."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches


@dataclass(frozen=True, slots=True)
class Place:
    """A file, relative to the folder of `poolsync.yaml`, and a line counted from one."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True, slots=True)
class SharedCause:
    """How to tell an error once for all the releases that it strikes."""

    message: str
    """The cause and the way out, without what follows."""
    what: str
    """The chart, release or repository that this error is about."""
    host: str | None = None
    """Where that should have come from, if the fault lies there."""


class PoolsyncError(Exception):
    """Something could not be judged or done. It is shown without a traceback, and exits 2."""

    inputs: frozenset[str] = frozenset()
    """The files of what failed, where they are not among those that its source has read."""

    def __init__(
        self, message: str, place: Place | None = None, shared: SharedCause | None = None
    ) -> None:
        super().__init__(f"{place}: {message}" if place else message)
        self.message = message
        self.place = place
        self.shared = shared

    def each(self) -> Sequence["PoolsyncError"]:
        return [self]


class InputError(PoolsyncError):
    """An input could not be read, rendered or resolved."""

    def at(self, place: Place | None) -> "InputError":
        """The same error, blamed on `place` unless it has one already."""
        if self.place:
            return self
        placed = InputError(self.message, place, self.shared)
        placed.inputs = self.inputs
        return placed


class InputErrors(InputError):  # noqa: N818
    """Several mistakes in one input, so that one run shows them all."""

    def __init__(self, errors: Sequence[InputError]) -> None:
        super().__init__(errors[0].message, errors[0].place)
        self._errors = errors

    def each(self) -> Sequence[PoolsyncError]:
        return [one for error in self._errors for one in error.each()]


class EditError(PoolsyncError):
    """A file cannot be edited safely."""


@contextmanager
def blaming(place: Place | None) -> Iterator[None]:
    """Gives this place to an `InputError` of the block that has none."""
    try:
        yield
    except InputError as error:
        raise error.at(place) from None


def did_you_mean(word: str, valid: Iterable[str]) -> str | None:
    choices = {choice.lower(): choice for choice in valid}
    nearest = get_close_matches(word.lower(), choices, n=1)
    return f"Did you mean {choices[nearest[0]]}?" if nearest else None


def suggest(word: str, valid: Iterable[str]) -> str:
    """The way out of a misspelling: the nearest valid word, or else the choices."""
    shown = sorted({choice.lower(): choice for choice in valid}.values())
    more = ", ..." if len(shown) > 16 else "."
    return did_you_mean(word, shown) or f"Use one of: {', '.join(shown[:16])}{more}"
