"""YAML embedded in a string after an edit, and the comparison that looks inside such strings."""

from collections.abc import Mapping
from typing import Any

from gitops.model.errors import InputError, Place
from gitops.yamledit.compose import compose_held
from gitops.yamledit.patches import TextPatch
from gitops.yamledit.text import SourceText


class EmbeddedYaml(str):
    """A string that holds YAML, as it is after an edit inside it."""

    patches: list[TextPatch]
    """What makes this text out of the old."""
    documents: list[Any]
    """What it has to parse to."""


def same(actual: Any, wanted: Any) -> bool:
    """Equality as Helm would see it: `true` is not 1, and embedded YAML counts by what it says."""
    if actual is wanted:
        return True
    if isinstance(wanted, EmbeddedYaml):
        return isinstance(actual, str) and reads_as(actual, wanted.documents)
    if isinstance(wanted, Mapping):
        return (
            isinstance(actual, Mapping)
            and actual.keys() == wanted.keys()
            and all(map(same, map(actual.get, wanted), wanted.values()))
        )
    if isinstance(wanted, list | tuple):
        return (
            isinstance(actual, list | tuple)
            and len(actual) == len(wanted)
            and all(map(same, actual, wanted))
        )
    return isinstance(actual, bool) == isinstance(wanted, bool) and bool(actual == wanted)


def reads_as(text: str, documents: list[Any]) -> bool:
    try:
        roots = compose_held(SourceText(text, Place("")))
    except InputError:
        return False
    return same([root.value for root in roots], documents)
