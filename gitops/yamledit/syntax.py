"""Turns the parser's complaints into a cause and a way out, quoting nothing: files hold secrets."""

import re
from typing import Final

import yaml
from yaml.reader import ReaderError

from gitops.files.limits import MAX_DEPTH
from gitops.model.errors import InputError
from gitops.yamledit.text import SourceText

TOO_DEEP: Final = f"values nest more than {MAX_DEPTH} deep. Flatten them."
TEMPLATE: Final = (
    "`{{` starts a template, which is not YAML. Quote the value, or render the file first."
)
UNKNOWN_ALIAS: Final = (
    "an unquoted `*` starts an alias, and no anchor above has that name. "
    "Quote the value, or define the anchor first."
)
_TAB: Final = "a tab cannot indent YAML. Use spaces."
_INDENT: Final = (
    "this line does not fit the ones above it. Check its indentation, dashes and quotes."
)
_BY_COMPLAINT: Final = {
    "nesting": TOO_DEEP,
    "alias": UNKNOWN_ALIAS,
    "an anchor": "an unquoted `&` starts an anchor, which needs a name. Quote the value.",
    "escape": "a double-quoted string has an invalid `\\` escape. Use single quotes, or `\\\\`.",
    "quoted scalar": "a quote is never closed. Add the closing quote.",
    "flow sequence": "a `[` list lacks a comma or its `]`. Add it, or quote the value.",
    "flow mapping": "a `{` mapping lacks a comma or its `}`. Add it, or quote the value.",
    "flow node": "a value is missing, or a bracket is never closed. Check commas and brackets.",
    "mapping values": "a `: ` is not allowed here. Quote the value, or check the indentation.",
    "simple key": "a key has no colon. Write `key: value`, with a space after the colon.",
    "any token": "a value cannot start with this character. Quote the value.",
    "block scalar": "a `|` or `>` must end its line. Move the text below it, or quote the value.",
    " tag": "an unquoted `!` starts a tag. Quote the value.",
    "directive": "a `%` starts a directive. Quote the value.",
}
_BLAMED_ON_OPENING: Final = ("quoted scalar", "simple key", "flow sequence", "flow mapping")
# The parser may stumble only some lines after one of these.
_STRAYS: Final = {
    r"^(?:<{7}|={7}|>{7})(?: |\r?$)": "this is a merge conflict marker. Resolve the conflict.",
    r"^```": "this is a Markdown fence. Delete it, and the one that closes it.",
    r"^[ -]*(?:[-\w./]+:)?\xa0": "this line has a no-break space. Type a plain space in its place.",
}
_UNPRINTABLE: Final = re.compile(
    "[^\t\n\r\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]"
)


def explain(error: yaml.YAMLError | UnicodeError, source: SourceText) -> InputError:
    if isinstance(error, ReaderError | UnicodeError):
        found = _UNPRINTABLE.search(source.text)
        return InputError(
            "YAML does not allow this control character. Remove it, or save the file as UTF-8.",
            source.place(found.start() if found else 0),
        )
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return InputError(_INDENT, source.place(0))
    for stray, cause in _STRAYS.items():
        if found := re.search(stray, source.text, re.MULTILINE):
            return InputError(cause, source.place(found.start()))
    complaint = f"{error.context} {error.problem}"
    mark = error.problem_mark
    if error.context_mark and any(words in complaint for words in _BLAMED_ON_OPENING):
        mark = error.context_mark
    offset = max(0, min(mark.index, len(source.text) - 1))
    return InputError(_cause(complaint, source.line(offset)), source.place(offset))


def _cause(complaint: str, line: str) -> str:
    if re.match(r"[ -]*\t", line) and "flow" not in complaint:
        return _TAB
    if re.match(r"""[^"'#]*\{\{""", line):
        return TEMPLATE
    return next((cause for words, cause in _BY_COMPLAINT.items() if words in complaint), _INDENT)
