"""Reads a helmfile's YAML, and leads what a template printed back to the lines that it has."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from typing import Any, Final

from gitops.model.edits import KeyPath
from gitops.model.errors import EditError, InputError, Place
from gitops.model.slots import Cause, ReadOnly
from gitops.sources.helm.values import walk
from gitops.sources.helmfile.templates.unknowns import either, with_blocks_as_keys
from gitops.sources.locations import Location
from gitops.yamledit.documents import Document, Unwritten, parse
from gitops.yamledit.go_templates import masked
from gitops.yamledit.text import line_map

PRINTED_BY_TEMPLATE: Final = ReadOnly(
    Cause.TEMPLATED,
    "The list would stand in a part of the file that a template prints. Set it there by hand, or "
    "in a later plain file that only this environment has.",
)
_TEXTS = ("name", "namespace", "value", "version", "kubeVersion")


def as_helmfile_reads(data: bytes, file: str, keys: KeyPath = ()) -> list[tuple[Document, Any]]:
    """Each document with its value. `keys` is where in a helmfile such a value would stand."""
    typed = documents = parse(data, file)
    with contextlib.suppress(InputError):  # A key is there twice, and then helmfile refuses it.
        typed = parse(data, file, literal=True)
    pairs = zip(documents, typed, strict=True)
    return [(one, _retyped(one.value, twin.value, keys or ("",))) for one, twin in pairs]


def _retyped(value: Any, typed: Any, keys: KeyPath) -> Any:
    """Unlike Helm, it takes `no` among inline values for a word, and `version: 1.10` as typed."""
    if isinstance(value, dict) and len(value) == len(typed):
        pairs = zip(value.items(), typed.values(), strict=True)
        return {key: _retyped(one, twin, (*keys, key)) for (key, one), twin in pairs}
    if isinstance(value, list):
        return [_retyped(*pair, keys) for pair in zip(value, typed, strict=True)]
    if not isinstance(typed, str):
        return value
    if "values" in keys or "valuesTemplate" in keys:
        is_word = isinstance(value, bool) and typed.lower() not in ("true", "false")
        return typed if is_word else value
    return typed if keys[-1] in _TEXTS else value


def printed_document(
    template: str,
    start: Place,
    outcomes: Sequence[str],
    keys: KeyPath | None,
    join: Callable[[Any, Any], Any] = either,
) -> Document:
    """One mapping for all the outcomes of a template. Without `keys`, Helm is its reader."""

    lines = cache(lambda text: line_map(text, template))

    def written(place: Place | None, text: str) -> Place:
        return Place(start.file, (start.line or 1) - 1 + lines(text)((place and place.line) or 1))

    def read(text: str) -> tuple[Document, Any]:
        data = with_blocks_as_keys(text).encode(errors="replace")
        try:
            found = [(one, one.value) for one in parse(data, start.file)]
        except InputError as error:
            message = f"in what this template prints, {error.message}"
            raise InputError(message, written(error.place, text)) from None
        found = found if keys is None else as_helmfile_reads(data, start.file, keys)
        first, *others = [one for one in found if one[1] is not None] or [(found[0][0], {})]
        if others:
            message = "this template prints several documents. Remove the `---` between them"
            raise InputError(f"{message}, or in a helmfile all else on that line.", start)
        if not isinstance(first[1], dict):
            raise InputError("this template must print one mapping of keys to values.", start)
        return first

    documents, values = zip(*map(read, outcomes), strict=True)
    value = reduce(join, values)
    return Unwritten(start, value, lambda path: written(documents[0].place(path), outcomes[0]))


def editable_documents(file: Location) -> Sequence[Document]:
    """A template as the editor sees it, if it can see one."""
    with contextlib.suppress(InputError, EditError):
        return parse(masked(file.read(), str(file))[0], str(file))
    return ()


def toleration_lists(value: Any) -> Iterator[tuple[KeyPath, Any]]:
    return ((at, one) for at, one in walk(value) if at and str(at[-1]).endswith("olerations"))
