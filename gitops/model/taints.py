"""Taints, tolerations, and the rule by which Kubernetes matches them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Final, Self

from gitops.model.errors import InputError, suggest
from gitops.model.grouping import grouped

NO_SCHEDULE: Final = "NoSchedule"
PREFER_NO_SCHEDULE: Final = "PreferNoSchedule"
NO_EXECUTE: Final = "NoExecute"
EFFECTS: Final = (NO_SCHEDULE, PREFER_NO_SCHEDULE, NO_EXECUTE)

EQUAL: Final = "Equal"
EXISTS: Final = "Exists"
COMPARISONS: Final = ("Gt", "Lt")

_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_KEY = re.compile(rf"(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}")
_VALUE = re.compile(rf"(?:{_NAME})?")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_NAME_RULE = 'at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end'


def key_problem(key: str) -> str | None:
    """Why Kubernetes would refuse this key of a label or taint."""
    if _KEY.fullmatch(key):
        return None
    return f'key "{key}" is not valid. Use an optional lower-case domain and "/", then {_NAME_RULE}'


def value_problem(value: str) -> str | None:
    """Why Kubernetes would refuse this value of a label or taint."""
    return None if _VALUE.fullmatch(value) else f'value "{value}" is not valid. Use {_NAME_RULE}'


def integer(value: str) -> int | None:
    """A value as `Gt` and `Lt` read it: 64 bits, with no plus sign and no leading zero."""
    return int(value) if _INTEGER.fullmatch(value) and -(2**63) <= int(value) < 2**63 else None


def read_effect(text: str) -> str:
    """An effect in any spelling whose meaning is certain, such as the clouds' `NO_SCHEDULE`."""
    bare = re.sub(r"[-_ ]", "", text).lower()
    for effect in EFFECTS:
        if bare == effect.lower():
            return effect
    raise InputError(f'taint effect "{text}" is not valid. {suggest(bare, EFFECTS)}')


@dataclass(frozen=True, slots=True, order=True)
class Taint:
    """A node's taint, which keeps off the pods that do not tolerate it."""

    key: str
    value: str
    effect: str

    @classmethod
    def checked(cls, key: str, value: str, effect: str) -> Self:
        """A taint from what somebody typed."""
        taint = cls(key, value, read_effect(effect))
        if problem := key_problem(key) or value_problem(value):
            raise InputError(f"taint {problem}.")
        return taint

    @classmethod
    def parse(cls, text: str) -> Self:
        """A taint in kubectl's spelling."""
        pair, colon, effect = text.rpartition(":")
        if not colon or not effect.strip():
            example = f"{text.rstrip(': ')}:{NO_SCHEDULE}"
            raise InputError(f'taint "{text}" has no effect. Write it as {example}')
        key, _, value = pair.partition("=")
        return cls.checked(key.strip(), value.strip(), effect.strip())

    @property
    def hard(self) -> bool:
        return self.effect != PREFER_NO_SCHEDULE

    def __str__(self) -> str:
        return f"{self.key}{'=' if self.value else ''}{self.value}:{self.effect}"


@dataclass(frozen=True, slots=True)
class Toleration:
    """One entry of a pod's `tolerations`.

    An empty key matches every key, and an empty effect every effect.
    """

    key: str = ""
    operator: str = EQUAL
    value: str = ""
    effect: str = ""
    seconds: int | None = None

    @classmethod
    def read(cls, entry: object) -> Self:
        """The nearest reading of an entry, valid or not. `validity.refusal` says which."""
        fields: Mapping[str, Any] = entry if isinstance(entry, Mapping) else {"key": entry}
        seconds = fields.get("tolerationSeconds")
        return cls(
            key=as_text(fields.get("key")),
            operator=as_text(fields.get("operator")) or EQUAL,
            value=as_text(fields.get("value")),
            effect=as_text(fields.get("effect")),
            seconds=seconds if isinstance(seconds, int) else None,
        )

    @classmethod
    def exists(cls, taint: Taint) -> Self:
        return cls(taint.key, EXISTS, "", taint.effect)

    @classmethod
    def equal(cls, taint: Taint) -> Self:
        return cls(taint.key, EQUAL, taint.value, taint.effect)

    @property
    def keyless(self) -> bool:
        return not self.key and self.operator == EXISTS

    def tolerates(self, taint: Taint) -> bool:
        if self.key not in ("", taint.key) or self.effect not in ("", taint.effect):
            return False
        if self.operator == EXISTS:
            return True
        if self.operator in COMPARISONS:
            bound, value = integer(self.value), integer(taint.value)
            if bound is None or value is None:
                return False
            return value > bound if self.operator == "Gt" else value < bound
        return self.operator == EQUAL and bool(self.key) and self.value == taint.value

    def manifest(self) -> dict[str, Any]:
        """The entry as the API spells it, without its empty fields."""
        fields = {
            "key": self.key,
            "operator": self.operator,
            "value": self.value,
            "effect": self.effect,
            "tolerationSeconds": self.seconds,
        }
        return {name: value for name, value in fields.items() if value not in ("", None)}

    def __str__(self) -> str:
        """Like a taint, with `*` for what the entry leaves open."""
        match = {EXISTS: "=*" if self.key else "", "Gt": ">", "Lt": "<"}.get(self.operator)
        match = ("=" if self.value else "") if match is None else match
        limit = "" if self.seconds is None else f" for {self.seconds}s"
        return f"{self.key or '*'}{match}{self.value}:{self.effect or '*'}{limit}"


def as_text(value: object) -> str:
    """A scalar as YAML spells it."""
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)


def first_match(entries: Iterable[Toleration], taint: Taint) -> Toleration | None:
    return next((entry for entry in entries if entry.tolerates(taint)), None)


def matching(
    entries: Iterable[Toleration], taints: Iterable[Taint]
) -> Iterator[tuple[Toleration, Taint]]:
    """Each entry, in order, with each taint that it tolerates. Both may come in thousands."""
    every = list(taints)
    by_key = grouped((taint.key, taint) for taint in every)
    for entry in entries:
        for taint in by_key.get(entry.key, ()) if entry.key else every:
            if entry.tolerates(taint):
                yield entry, taint


def first_matches(
    entries: Iterable[Toleration], taints: Iterable[Taint]
) -> dict[Taint, Toleration]:
    """The `first_match` of each taint that has one."""
    return {taint: entry for entry, taint in reversed(list(matching(entries, taints)))}


def endures(entries: Iterable[Toleration], taint: Taint) -> bool:
    """Whether a pod may stay. Eviction obeys the first matching entry, whatever follows it."""
    entry = first_match(entries, taint)
    return entry is not None and (entry.seconds is None or taint.effect != NO_EXECUTE)
