"""Replacements of spans of text: how they are applied, and carried out of a `|` block."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gitops.yamledit.text import BREAK, BREAKS, SourceText


class TextPatch(NamedTuple):
    """New text for a span of a file. Its lines end in LF, whatever the file's do."""

    start: int
    end: int
    text: str
    whole_lines: bool = False


def lines_patch(start: int, end: int, lines: Iterable[str]) -> TextPatch:
    """A patch between two offsets that each start a line or end the text."""
    return TextPatch(start, end, "".join(f"{line}\n" for line in lines), whole_lines=True)


def patched(source: SourceText, patches: Iterable[TextPatch]) -> str:
    """Insertions at one offset come out in the order given."""
    pieces: list[str] = []
    done = 0
    for start, end, text, whole_lines in sorted(patches, key=lambda patch: patch[:2]):
        if start > done:
            pieces.append(source.text[done:start])
        if text:
            if whole_lines and pieces and pieces[-1][-1] not in BREAKS:
                pieces.append(source.newline)
            pieces.append(text.replace("\n", source.newline))
        done = max(done, end)
    return "".join(pieces) + source.text[done:]


def lifted(
    patches: Iterable[TextPatch], string: str, source: SourceText, body: int
) -> Iterator[TextPatch]:
    """Patches to `string` as patches to `source`, where it is a `|` block starting at `body`."""
    inner = SourceText(string, source.origin)
    starts: dict[int, int] = {}
    width = None
    for start in (0, *(found.end() for found in BREAK.finditer(string))):
        starts[start] = body
        if width is None and (line := inner.line(start)):
            width = len(source.line(body)) - len(line)
        body = source.next_line(body)
    margin = " " * (width or 0)

    def within_line(offset: int) -> int:
        return starts[inner.line_start(offset)] + len(margin) + inner.column(offset)

    for start, end, text, whole_lines in patches:
        if whole_lines:
            # The end of a `|-` string starts no line in the string, but it does in the file.
            indented = re.sub(r"(?m)^(?=.)", margin, text)
            yield TextPatch(starts.get(start, body), starts.get(end, body), indented, whole_lines)
        else:
            yield TextPatch(
                within_line(start), within_line(end), re.sub(r"\n(?!\n)", f"\n{margin}", text)
            )
