"""A value in another tool's file. It knows its place, and whether it could be evaluated."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Final

from gitops.model.edits import KeyPath, dotted
from gitops.model.errors import InputError, Place
from gitops.model.taints import as_text
from gitops.model.unknown import Unknown

PLACEHOLDER: Final = re.compile(
    r"[$%]\{[^}]*\}?|\{\{.*?(?:\}\}|$)|\$\([^)]*\)?|\$[A-Za-z_]\w*|<[A-Za-z][\w -]*>"
)
"""What envsubst, Flux, Terraform, Helm, Jinja or a reader of the file is meant to fill in."""

_TRUE: Final = frozenset(["true", "yes", "on", "y", "1"])
_NUMBER: Final = re.compile(r"-?[0-9]{1,12}(\.[0-9]+)?")


@dataclass(frozen=True, slots=True)
class Field:
    """A value in a pool file, with its path and line.

    Keys match in any case and with or without `_`, as one API's are spelled by many tools.
    """

    value: Any
    locate: Callable[[KeyPath], Place]
    path: KeyPath = ()

    def __getitem__(self, keys: str) -> "Field":
        """The field at a dotted path. It is empty if there is none."""
        field = self
        for key in keys.split("."):
            field = field.key(key)
        return field

    def __bool__(self) -> bool:
        return self.value not in (None, "", [], {})

    def __or__(self, other: "Field") -> "Field":
        return self if self or not other else other

    def key(self, key: str) -> "Field":
        if isinstance(self.value, list) and len(self.value) == 1:
            return self._below(0, self.value[0]).key(key)  # Terraform's nested block
        if self.unknown or not self:
            return self._below(key, self.unknown)
        mapping = self._mapping()
        if key not in mapping:
            key = next((other for other in mapping if _folded(other) == _folded(key)), key)
        if key in mapping:
            return self._below(key, mapping[key])
        return self._below(key, self.further_keys)

    def holding(self, value: Any) -> "Field":
        """Another value at this place."""
        return Field(value, self.locate, self.path)

    @property
    def place(self) -> Place:
        return self.locate(self.path)

    def place_of(self, below: KeyPath) -> Place:
        return self.locate((*self.path, *below))

    @property
    def unknown(self) -> Unknown | None:
        if isinstance(self.value, str) and (found := PLACEHOLDER.search(self.value)):
            return Unknown(f"{found[0]} is filled in later", self.value)
        return self.value if isinstance(self.value, Unknown) else None

    @property
    def further_keys(self) -> Unknown | None:
        """Why this mapping or list may hold more than it shows."""
        for key in self.value if isinstance(self.value, dict) else ():
            if unknown := self.holding(key).unknown:
                return self.value[key] if isinstance(self.value[key], Unknown) else unknown
        return self.unknown

    @property
    def written(self) -> str:
        """A scalar as text, with its placeholders."""
        if isinstance(self.value, dict | list) and self:
            raise self.error("must be one value, not a list or a mapping.")
        if isinstance(self.value, Unknown):
            return self.value.text
        return as_text(self.value).strip() if self else ""

    @property
    def text(self) -> str | None:
        """None if it is missing or unknown, as for the other readings."""
        return None if self.unknown else self.written or None

    @property
    def word(self) -> str:
        return (self.text or "").lower()

    @property
    def flag(self) -> bool | None:
        return self.word in _TRUE if self.word else None

    @property
    def number(self) -> Decimal | None:
        return Decimal(self.word) if _NUMBER.fullmatch(self.word) else None

    @property
    def count(self) -> int | None:
        return None if self.number is None else int(self.number)

    def entries(self) -> list["Field"]:
        """The items of a list. Anything else is a list of itself, so an unknown is not lost."""
        if isinstance(self.value, list):
            return [self._below(index, item) for index, item in enumerate(self.value)]
        return [self] if self else []

    def items(self) -> Iterator[tuple[str, "Field"]]:
        """The known keys of a mapping. See `further_keys` for the rest."""
        for key, value in self._mapping().items() if self and not self.unknown else ():
            if not self.holding(key).unknown:
                yield key, self._below(key, value)

    def descendants(self) -> Iterator["Field"]:
        if isinstance(self.value, dict | list):
            steps = self.value.items() if isinstance(self.value, dict) else enumerate(self.value)
            for child in (self._below(step, value) for step, value in steps):
                yield child
                yield from child.descendants()

    def error(self, problem: str) -> InputError:
        return InputError(f"{dotted(self.path) or 'the document'} {problem}", self.place)

    def _mapping(self) -> dict[str, Any]:
        if not isinstance(self.value, dict):
            raise self.error("must be a mapping. Check its indentation.")
        return self.value

    def _below(self, step: str | int, value: Any) -> "Field":
        return Field(value, self.locate, (*self.path, step))


def _folded(key: str) -> str:
    return key.replace("_", "").lower()
