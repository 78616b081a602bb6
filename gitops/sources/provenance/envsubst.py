"""The language of `${VAR}` in Flux. It looks like the shell's, and differs from it in details."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

_START = re.compile(r"\$[${]")
_HEAD = re.compile(r"\$\{(?:(#)(\w+)|(\w+)(:?=|:[-?+]?|[,^]{1,2}|/[/#%]?|##?|%%?|))")
_DEFAULTS = ("=", ":=", ":-", ":?", ":+")
"""In Flux all five give their argument for an empty variable, `:+` too."""
_ESCAPE = r"\$\$|\\[/\\]"
_REST = re.compile(r"(?:(?!\$\{)[^}])+")
_OFFSET = re.compile(r"(?:(?!\$\{)[^:}])+")
_SOUGHT = re.compile(rf"(?:{_ESCAPE}|(?!\$\{{)[^/])+")
_REPLACEMENT = re.compile(rf"(?:{_ESCAPE}|(?!\$\{{)[^}}])+")
_DEEPEST = 16


@dataclass(frozen=True, slots=True)
class Placeholder:
    """One `${...}`."""

    text: str
    name: str
    operator: str
    arguments: tuple["str | Placeholder", ...]

    @property
    def has_default(self) -> bool:
        return self.operator in _DEFAULTS


Lookup = Callable[[Placeholder], str | None]
"""The value of a placeholder's variable. With None, the placeholder stays as it is written."""


def expanded(text: str, lookup: Lookup, *, unescape: bool = True) -> str:
    """What Flux would refuse as malformed stays as text."""
    pieces, done = [], 0
    while start := _START.search(text, done):
        piece, end = "$" if unescape and start[0] == "$$" else start[0], start.end()
        if found := _Parser(text, start.start()).attempt():
            value, end = _value(found, lookup), start.start() + len(found.text)
            piece = found.text if value is None else value
        pieces += [text[done : start.start()], piece]
        done = end
    return "".join([*pieces, text[done:]])


def go_glob(pattern: str, text: str) -> bool:
    """Go negates a class with `^` and escapes with a backslash. Here `*` matches a slash too."""
    return fnmatchcase(text, _as_fnmatch(pattern))


@lru_cache(maxsize=1024)
def _as_fnmatch(pattern: str) -> str:
    respelled = {"[^": "[!", "\\*": "[*]", "\\?": "[?]", "\\[": "[[]"}
    return re.sub(r"\[\^|\\.", lambda m: respelled.get(m[0], m[0][1]), pattern)


class _MalformedError(Exception):
    pass


@dataclass(slots=True)
class _Parser:
    text: str
    at: int

    def attempt(self) -> Placeholder | None:
        try:
            return self._placeholder(0)
        except _MalformedError:
            return None

    def _placeholder(self, depth: int) -> Placeholder:
        start = self.at
        if depth > _DEEPEST or not (head := _HEAD.match(self.text, start)):
            raise _MalformedError
        self.at = head.end()
        arguments = () if head[1] else tuple(self._arguments(head[4], depth))
        if not self.text.startswith("}", self.at):
            raise _MalformedError
        self.at += 1
        operator = "length" if head[1] else head[4]
        return Placeholder(self.text[start : self.at], head[2] or head[3], operator, arguments)

    def _arguments(self, operator: str, depth: int) -> Iterator[str | Placeholder]:
        if operator in _DEFAULTS:
            while not self.text.startswith("}", self.at):
                yield self._argument(_REST, depth)
        elif operator.startswith(("#", "%")):
            yield self._argument(_REST, depth)
        elif operator == ":":
            yield self._argument(_OFFSET, depth)
            if self._skipped(":"):
                yield self._argument(_REST, depth)
        elif operator.startswith("/"):
            yield self._argument(_SOUGHT, depth)
            if not self._skipped("/"):
                raise _MalformedError
            if not self.text.startswith("}", self.at):
                yield self._argument(_REPLACEMENT, depth)

    def _argument(self, words: re.Pattern[str], depth: int) -> str | Placeholder:
        if not (found := words.match(self.text, self.at)):
            return self._placeholder(depth + 1)
        self.at = found.end()
        escapes = words in (_SOUGHT, _REPLACEMENT)
        return re.sub(_ESCAPE, lambda m: m[0][1], found[0]) if escapes else found[0]

    def _skipped(self, sign: str) -> bool:
        start = self.at
        while self.text.startswith(sign, self.at):
            self.at += 1
        return self.at > start


def _value(placeholder: Placeholder, lookup: Lookup) -> str | None:
    value = lookup(placeholder)
    if value is None or (value and placeholder.has_default):
        return value
    arguments = []
    for argument in placeholder.arguments:
        if (text := argument if isinstance(argument, str) else _value(argument, lookup)) is None:
            return None
        arguments.append(text)
    if placeholder.has_default:
        return "".join(arguments)
    return _OPERATORS.get(placeholder.operator, str)(value, *arguments)


def _substring(value: str, *numbers: str) -> str:
    if not all(re.fullmatch(r"[-+]?[0-9]{1,18}", number) for number in numbers):
        return value
    offset, *length = map(int, numbers)
    return value.encode()[offset:][: length[0] if length else None].decode(errors="replace")


def _trimmed(value: str, glob: str, choose: Callable[[list[int]], int]) -> str:
    ends = [end for end in range(1, len(value) + 1) if go_glob(glob, value[:end])]
    return value[choose(ends) :] if ends else value


def _new_start(value: str, old: str, new: str | None = None) -> str:
    return new + value.removeprefix(old) if new is not None and value.startswith(old) else value


def _new_end(value: str, old: str, new: str | None = None) -> str:
    return value.removesuffix(old) + new if new is not None and value.endswith(old) else value


_OPERATORS: dict[str, Callable[..., str]] = {
    "length": lambda value: str(len(value.encode())),
    "^^": str.upper,
    ",,": str.lower,
    "^": lambda value: value[:1].upper() + value[1:],
    ",": lambda value: value[:1].lower() + value[1:],
    ":": _substring,
    "/": lambda value, old, new="": value.replace(old, new, 1),
    "//": lambda value, old, new="": value.replace(old, new),
    "/#": _new_start,
    "/%": _new_end,
    "#": lambda value, glob: _trimmed(value, glob, min),
    "##": lambda value, glob: _trimmed(value, glob, max),
    # Flux reverses the pattern too, so that a class such as [0-9] finds nothing.
    "%": lambda value, glob: _trimmed(value[::-1], glob[::-1], min)[::-1],
    "%%": lambda value, glob: _trimmed(value[::-1], glob[::-1], max)[::-1],
}
