"""Turns the text of a pool file into documents, though it be a template or a stream of JSON."""

import json
import re
from collections.abc import Iterator
from typing import Any, Final

from gitops.files.encryption import GIT_CRYPT
from gitops.inventory.field import Field
from gitops.model.errors import InputError, Place
from gitops.yamledit.documents import Document, parse

_TEMPLATED: Final = re.compile(r"\$\{(?:[^{}\n]|\{[^{}\n]*\})*\}|\{\{[^\n]*?\}\}")
_SYNTAX: Final = "{}[],:#\"'\\ "
_STAND_INS: Final = "".join(chr(0xF8E0 + index) for index in range(len(_SYNTAX)))
"""Private-use characters, which YAML takes for letters."""
_MASK: Final = str.maketrans(_SYNTAX, _STAND_INS)
_UNMASK: Final = str.maketrans(_STAND_INS, _SYNTAX)
_SPACE: Final = re.compile(r"\s*")
_ENVELOPE_KEYS: Final = (["clusters"], ["value"], ["value", "nextLink"])
_LARGEST_WITH_LINES: Final = 2**20
"""A list of nodes can be fifty times this, and YAML's parser is that much slower than JSON's."""


def documents(text: str, origin: Place, *, aligned: bool = True) -> list[Field]:
    """The documents that are not empty. Unless `aligned`, all is blamed on the line of `origin`."""
    if text == GIT_CRYPT:
        raise InputError(
            f'it is encrypted. Unlock it, or add "!{origin.file}" under pools.', origin
        )
    stream = _json_stream(text)
    if stream and (len(stream) > 1 or len(text) > _LARGEST_WITH_LINES):
        return [_at(value, Place(origin.file, line)) for line, value in stream]

    def shifted(place: Place | None) -> Place:
        below = (place.line or 1) - 1 if place and aligned else 0
        return Place(origin.file, (origin.line or 1) + below)

    def field(document: Document) -> Field:
        value = document.value if masked == text else _unmasked(document.value)
        return Field(value, lambda path: shifted(document.place(path)))

    masked = text if stream else _TEMPLATED.sub(lambda found: found[0].translate(_MASK), text)
    try:
        parsed = parse(masked.encode(errors="replace"), origin.file, literal=True)
    except InputError as error:
        raise InputError(error.message.translate(_UNMASK), shifted(error.place)) from None
    return [field(document) for document in parsed if document.value is not None]


def members(document: Field) -> Iterator[Field]:
    """The objects in an array or in an API's envelope for one, or else the document itself."""
    value = document.value
    if isinstance(value, list):
        for entry in document.entries():
            yield from members(entry)
    elif isinstance(value, dict) and str(value.get("kind")).endswith("List") and "items" in value:
        implied = {
            "kind": value["kind"].removesuffix("List"),
            "apiVersion": value.get("apiVersion"),
        }
        for item in document["items"].entries():
            yield item.holding(implied | item.value) if isinstance(item.value, dict) else item
    elif isinstance(value, dict) and list(value) in _ENVELOPE_KEYS:
        yield from members(document.key(next(iter(value))))
    else:
        yield document


def _at(value: Any, place: Place) -> Field:
    return Field(value, lambda _: place)


def _json_stream(text: str) -> list[tuple[int, Any]]:
    """Each value and its line, as a loop over a cloud's CLI prints them. Empty unless JSON."""
    decoder, values, line, end = json.JSONDecoder(), [], 1, 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        if text[start] not in "{[":
            return []
        line += text.count("\n", end, start)
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            return []
        values.append((line, value))
        line += text.count("\n", start, end)
    return values


def _unmasked(value: Any) -> Any:
    if isinstance(value, dict):
        return {_unmasked(key): _unmasked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unmasked(item) for item in value]
    return value.translate(_UNMASK) if isinstance(value, str) else value
