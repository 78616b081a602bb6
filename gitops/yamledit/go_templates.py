"""Edits the plain parts of a `.gotmpl` file. Its actions are masked, and put back afterwards."""

import re
from collections.abc import Sequence

from gitops.model.edits import Splice
from gitops.model.errors import Place
from gitops.yamledit.splice import SpliceError, splice

_ACTION = rb"""\{\{(?:-? ?/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|`[^`]*`|[^"`}]|\}(?!\}))*+\}\}"""
_ACTIONS = re.compile(rb"(?m)^(?P<alone>[ \t]*(?:%s[ \t]*)+)(?=\r?$)|%s" % (_ACTION, _ACTION))
_SILENT = re.compile(rb"\{\{-?\s*(?:(?:if|else|end|range|with)\b|/\*|\$\w+\s*:?=)")
_AWAITS_VALUE = re.compile(rb"(?:^|\n)([- ]*)[^\n#]*:(?: [|>][-+]?)?\s*\n$")
_CLOSED_AT_END = re.compile(rb"(?m)^[ \t]*\{\{-?\s*end\s*-?\}\}\s*\Z")
_LAST_KEY = b"poolsync-last-key: 0"
_MASK = re.compile(rb"(?m)^ *#?poolsync-line-(\d+)-|poolsync-action-(\d+)-")


def masked(data: bytes, file: str) -> tuple[bytes, list[bytes]]:
    """YAML with the same lines, and what each mask stands for. Any other file stays as it is."""
    pieces: list[bytes] = []

    def hidden(piece: bytes, mask: bytes) -> bytes:
        pieces.append(piece)
        return mask % (len(pieces) - 1)

    def mask(found: re.Match[bytes]) -> bytes:
        if not found["alone"]:
            return hidden(found[0], b"poolsync-action-%d-")
        lead = re.split(rb"[^ ]", found[0])[0] + b"#"
        if not all(map(_SILENT.match, re.findall(_ACTION, found[0]))):
            above = data[data.rfind(b"\n", 0, max(0, found.start() - 1)) + 1 : found.start()]
            if not (key := _AWAITS_VALUE.search(above)):
                raise SpliceError("a template prints keys among the written ones.", Place(file))
            lead = b" " * (len(key[1]) + 2)
        lines = found[0].split(b"\n")
        return b"\n".join(hidden(line, lead + b"poolsync-line-%d-") for line in lines)

    return (_ACTIONS.sub(mask, data) if file.endswith(".gotmpl") else data), pieces


def splice_around_actions(data: bytes, file: str, edits: Sequence[Splice]) -> bytes:
    """As `splice`, and each action stays as it is."""
    text, pieces = masked(data, file)
    # A new key follows the last one, which may stand under a condition.
    last = _LAST_KEY + (b"\r\n" if b"\r\n" in text else b"\n")
    if _CLOSED_AT_END.search(data) and pieces and text.endswith(b"\n"):
        text += last
    edited = splice(text, file, edits).replace(last, b"")
    if _MASK.findall(edited) != _MASK.findall(text):
        raise SpliceError("the edit would change a template. Make it by hand.", Place(file))
    return _MASK.sub(lambda mask: pieces[int(mask[1] or mask[2])], edited) if pieces else edited
