"""Values files that are YAML only once Terraform has filled them in."""

import re
from collections.abc import Iterator
from typing import Any, Final

from gitops.model.edits import KeyPath, dotted
from gitops.model.errors import InputError, Place
from gitops.model.slots import Cause, ReadOnly
from gitops.sources.sops import decides_scheduling
from gitops.yamledit.documents import parse

READ_ONLY: Final = ReadOnly(
    Cause.TEMPLATED, "The file is a Terraform template, so poolsync does not write it."
)

_DIRECTIVE: Final = re.compile(rb"(?m)^[ \t]*%\{~?\s*(if|else|endif|for|endfor)\b[^\n]*\}[ \t\r]*$")
_EXPRESSION: Final = re.compile(rb'(?<!\$)\$\{[^{}\n]*[":#][^{}\n]*\}')
"""One that YAML may take for its own syntax, such as `${v6 ? "a" : "b"}`."""
_WAY_OUT: Final = "Move that out of the directive, or list a rendered copy of the file."


def is_template(data: bytes) -> bool:
    return bool(_DIRECTIVE.search(data) or _EXPRESSION.search(data))


def first_branches(data: bytes, file: str) -> bytes:
    """The file as if every condition held. Its lines keep their numbers."""
    data = _EXPRESSION.sub(b"${expression}", data)
    texts = [_branches(data, file, holds=holds) for holds in (True, False)]
    documents = [parse(text, file)[0] for text in texts]
    one, other = (dict(_deciding(document.value, ())) for document in documents)
    for path in (*one, *other):
        if one.get(path) != other.get(path):
            raise InputError(
                f"{dotted(path)} decides what runs where, and depends on a Terraform condition. "
                + _WAY_OUT,
                documents[path not in one].place(path),
            )
    return texts[0]


def _branches(data: bytes, file: str, *, holds: bool) -> bytes:
    lines, branch = [], None
    for number, line in enumerate(data.split(b"\n"), 1):
        word = found[1] if (found := _DIRECTIVE.match(line)) else None
        if word == b"for" or (word == b"if" and branch is not None):
            message = f"poolsync does not follow Terraform's loops or nested conditions. {_WAY_OUT}"
            raise InputError(message, Place(file, number))
        if word:
            branch = {b"if": True, b"else": False}.get(word)
        lines.append(line if not word and branch in (None, holds) else b"")
    return b"\n".join(lines)


def _deciding(node: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    key = str(path[-1]) if path else ""
    if decides_scheduling(key) or key in ("enabled", "kind", "mode"):
        yield path, node
    elif isinstance(node, dict | list):
        for step, child in node.items() if isinstance(node, dict) else enumerate(node):
            yield from _deciding(child, (*path, step))
