"""A file as text: its encoding, its lines and its comments, all addressed by character offset."""

import codecs
import json
import re
from bisect import bisect_right
from collections.abc import Callable
from difflib import SequenceMatcher
from functools import cached_property
from typing import Final

from gitops.files.limits import MAX_FILE_BYTES
from gitops.model.errors import InputError, Place

BREAKS: Final = "\r\n\x85\u2028\u2029"
"""YAML also ends a line at NEL, LS and PS. Editors and git do not."""

BREAK: Final = re.compile(f"\r\n|[{BREAKS}]")
_EDITOR_BREAK: Final = re.compile(r"\r\n?|\n")
_TRIVIA: Final = re.compile(f"(?:[ \t{BREAKS}]+|#[^{BREAKS}]*)*+")
_COMMENT_START: Final = re.compile(f"(?<![^ \t{BREAKS}])#")
_BYTE_ORDER_MARKS: Final = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def _encoding(data: bytes) -> tuple[bytes, str]:
    known = (pair for pair in _BYTE_ORDER_MARKS.items() if data.startswith(pair[0]))
    return next(known, (b"", "utf-8"))


def decode(data: bytes, file: str) -> str:
    """The text without its byte-order mark, which would shift the parser's offsets."""
    if len(data) > MAX_FILE_BYTES:
        raise InputError(
            f"the file is larger than {MAX_FILE_BYTES // 2**20} MiB. Split it, or leave it out.",
            Place(file),
        )
    mark, encoding = _encoding(data)
    body = data[len(mark) :]
    try:
        return body.decode(encoding)
    except UnicodeDecodeError as error:
        line = body[: error.start].decode(encoding).count("\n") + 1
        raise InputError(
            f"the file is not valid {encoding.upper()}. Save it as UTF-8.", Place(file, line)
        ) from None


def encode(text: str, like: bytes) -> bytes:
    """`text` with the encoding and the byte-order mark of `like`."""
    mark, encoding = _encoding(like)
    return mark + text.encode(encoding)


class SourceText:
    """The text of a file, or of a string in one.

    A string's `origin` is where its text starts. Unless it is `aligned`, as a `|` block is, its
    lines are not the file's, and everything in it is blamed on that one line.
    """

    def __init__(self, text: str, origin: Place, *, aligned: bool = True) -> None:
        self.text = text
        self.origin = origin
        self.aligned = aligned
        self.quotes: list[int] = []
        """The starts and ends of quoted scalars, in turn. The composer fills it."""

    def place(self, offset: int) -> Place:
        below = bisect_right(self._editor_line_ends, offset) if self.aligned else 0
        return Place(self.origin.file, (self.origin.line or 1) + below)

    def line_start(self, offset: int) -> int:
        return self._line_starts[bisect_right(self._line_starts, offset) - 1]

    def next_line(self, offset: int) -> int:
        """The start of the line after the one that holds `offset`, or the end of the text."""
        line = bisect_right(self._line_starts, offset)
        return self._line_starts[line] if line < len(self._line_starts) else len(self.text)

    def line(self, offset: int) -> str:
        return self.text[self.line_start(offset) : self.next_line(offset)].rstrip(BREAKS)

    def column(self, offset: int) -> int:
        return offset - self.line_start(offset)

    def same_line(self, one: int, other: int) -> bool:
        return self.line_start(one) == self.line_start(other)

    def starts_line(self, offset: int) -> bool:
        return not self.text[self.line_start(offset) : offset].strip()

    def next_token(self, offset: int) -> int:
        """The first offset from here that is neither white space nor comment."""
        return skip(_TRIVIA, self.text, offset)

    def comment(self, offset: int) -> str:
        """The comment between `offset` and the end of its line, if any."""
        end = self.next_line(offset)
        for found in _COMMENT_START.finditer(self.text, offset, end):
            if bisect_right(self.quotes, found.start()) % 2 == 0:
                return self.text[found.start() : end].rstrip(BREAKS)
        return ""

    @cached_property
    def newline(self) -> str:
        found = _EDITOR_BREAK.search(self.text)
        return found[0] if found else "\n"

    @cached_property
    def is_json(self) -> bool:
        if not self.text.lstrip().startswith(("{", "[")):
            return False
        try:
            json.loads(self.text)
        except (ValueError, RecursionError):
            return False
        return True

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in BREAK.finditer(self.text))]

    @cached_property
    def _editor_line_ends(self) -> list[int]:
        return [found.end() for found in _EDITOR_BREAK.finditer(self.text)]


def skip(pattern: re.Pattern[str], text: str, offset: int) -> int:
    """The offset after whatever `pattern` matches at `offset`."""
    found = pattern.match(text, offset)
    return found.end() if found else offset


def line_map(text: str, other: str) -> Callable[[int], int]:
    """Leads a line of a text to the nearest in another version of it. Both count from one."""
    lines, others = text.split("\n"), other.split("\n")
    # To weigh the lines that repeat takes quadratic time, and a bundle of CRDs has thousands.
    blocks = SequenceMatcher(None, lines, others, autojunk=len(others) > 2000).get_opcodes()

    def nearest(line: int) -> int:
        _, first, _, start, end = next((one for one in blocks if line <= one[2]), blocks[-1])
        return max(1, min(start + line - first, end))

    return nearest
