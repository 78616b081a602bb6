"""Spells plain data as YAML that Helm and PyYAML both read back as the same value."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final, NamedTuple

from gitops.model.edits import MARKER, MarkedText
from gitops.yamledit.scalars import resolve

_UNPRINTABLE: Final = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff"
_NEEDS_ESCAPE: Final = re.compile(rf"[\t\n{_UNPRINTABLE}]")
_UNFIT_FOR_BLOCK: Final = re.compile(f"[{_UNPRINTABLE}]")
_NOT_PLAIN: Final = re.compile(
    r"""^[\s?:,\[\]{}#&*!|>'"%@`]|^-(?:\s|$)|^(?:---|\.\.\.)|:\s|\s#|[\s:]$|^(?:=|<<)$"""
)
_NOT_PLAIN_IN_FLOW: Final = re.compile(r"[,\[\]{}?:]")
# Wider than any one reader's numbers, times and dates: a needless quote costs nothing.
_NUMERIC: Final = re.compile(
    r"[-+]?(?:0[xbo][0-9a-fA-F_+-]+|[0-9.][0-9_:]*(?:\.[0-9_]*)?(?:[eE][-+]?[0-9]+)?)"
    r"|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:[Tt ].*)?"
)


class Marked(dict[str, Any]):
    """A list entry whose first line carries the marker."""


class Quoted(str):
    """A string that keeps its quotes, which matter once `${VAR}` has been substituted."""


class Alias(str):
    """The name of an anchor, to be written as an alias, or under `MERGE` as a merge."""


class _MergeKey(str):
    pass


MERGE: Final = _MergeKey("<<")


@dataclass(frozen=True, slots=True)
class Style:
    """A file's way of indenting, which new text follows."""

    indent: int = 2
    dash: int = 2
    """From a key to the dashes of its list."""
    json: bool = False
    json_indent: str = ""
    """Empty in JSON that is all on one line."""


class BlockValue(NamedTuple):
    """The text of a value in block style: what follows its key or dash, and the lines below."""

    head: str
    lines: list[str]


def dump(value: Any) -> str:
    """Block-style YAML, with keys in the order given."""
    return "".join(f"{line}\n" for line in document(value, Style()))


def document(value: Any, style: Style) -> list[str]:
    if style.json:
        return flow(value, "", style).split("\n")
    return collection(value, 0, style) if _is_filled(value) else [flow(value, "", style)]


def collection(value: Any, column: int, style: Style) -> list[str]:
    """The lines of a mapping or list that is not empty."""
    lines: list[str] = []
    if isinstance(value, Mapping):
        for name, child in value.items():
            head, below = after_key(child, column, style)
            lines += (f"{' ' * column}{key(name)}: {head}".rstrip(" "), *below)
    else:
        for child in value:
            head, below = after_dash(child, column, style)
            lines += (f"{' ' * column}- {head}", *below)
    return lines


def after_key(value: Any, column: int, style: Style) -> BlockValue:
    """`value` under a key at `column`."""
    if _is_filled(value):
        step = style.indent if isinstance(value, Mapping) else style.dash
        return BlockValue("", collection(value, column + step, style))
    head, lines = _leaf(value, column, style)
    return BlockValue(head + marker(value), lines)


def after_dash(value: Any, column: int, style: Style, width: int = 2) -> BlockValue:
    """`value` starting `width` to the right of a dash at `column`."""
    if _is_filled(value):
        first, *rest = collection(value, column + width, style)
        return BlockValue(first.lstrip(" ") + marker(value), rest)
    head, lines = _leaf(value, column, style)
    return BlockValue(head + marker(value), lines)


def marker(entry: Any) -> str:
    return f"  {MARKER}" if isinstance(entry, Marked | MarkedText) else ""


def flow(value: Any, margin: str, style: Style) -> str:
    """`value` in brackets, starting on a line that is indented by `margin`."""
    if style.json:
        text = json.dumps(value, indent=style.json_indent or None, ensure_ascii=False, default=dict)
        return _NEEDS_ESCAPE.sub(lambda c: c[0] if c[0] in "\t\n" else _escape(c), text).replace(
            "\n", "\n" + margin
        )
    inner = margin + " " * style.indent
    if isinstance(value, Mapping) and any(map(marker, value.values())):
        lines = [f"{inner}{flow_pair(k, v, inner, style)},{marker(v)}\n" for k, v in value.items()]
        return f"{{\n{''.join(lines)}{margin}}}"
    if isinstance(value, Mapping):
        return "{" + ", ".join([flow_pair(*pair, margin, style) for pair in value.items()]) + "}"
    if not isinstance(value, list | tuple):
        return scalar(value, in_flow=True)
    if not any(map(marker, value)):
        return "[" + ", ".join([flow(item, margin, style) for item in value]) + "]"
    lines = [f"{inner}{flow(item, inner, style)},{marker(item)}\n" for item in value]
    return f"[\n{''.join(lines)}{margin}]"


def flow_pair(name: str, value: Any, margin: str, style: Style) -> str:
    spelled = _quoted(name) if style.json else key(name, in_flow=True)
    return f"{spelled}: {flow(value, margin, style)}"


def key(name: Any, *, in_flow: bool = False) -> str:
    return "<<" if name is MERGE else scalar(name, in_flow=in_flow)


def scalar(value: Any, *, in_flow: bool = False) -> str:
    """A scalar on one line."""
    match value:
        case Alias():
            return f"*{value}"
        case str():
            return str(value) if _is_plain(value, in_flow) else _quoted(value)
        case float() if not math.isfinite(value):
            return str(value).replace("inf", ".inf").replace("nan", ".nan")
        case float():
            # PyYAML takes an exponent for a number only after a decimal point.
            return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")
        case None | int():
            return json.dumps(value)
    raise TypeError(f"{type(value).__name__} is not plain data")


def _is_filled(value: Any) -> bool:
    return isinstance(value, Mapping | Sequence) and not isinstance(value, str) and bool(value)


def _leaf(value: Any, column: int, style: Style) -> BlockValue:
    if isinstance(value, Mapping | list | tuple):
        return BlockValue(flow(value, "", style), [])
    if not isinstance(value, str) or not _fits_block(value):
        return BlockValue(scalar(value), [])
    chomping = "" if value.endswith("\n") else "-"
    indicator = str(style.indent) if value.lstrip("\n")[0] in " \t" else ""
    margin = " " * (column + style.indent)
    lines = [line and margin + line for line in value.removesuffix("\n").split("\n")]
    return BlockValue(f"|{indicator}{chomping}", lines)


def _fits_block(text: str) -> bool:
    """Trailing blank lines would need `|+`, which swallows those that follow the block too."""
    return (
        "\n" in text
        and bool(text.strip())
        and not text.endswith("\n\n")
        and not _UNFIT_FOR_BLOCK.search(text)
    )


def _is_plain(text: str, in_flow: bool) -> bool:
    return not (
        isinstance(text, Quoted)
        or not isinstance(resolve(text), str)
        or _NOT_PLAIN.search(text)
        or _NEEDS_ESCAPE.search(text)
        or _NUMERIC.fullmatch(text)
        or (in_flow and _NOT_PLAIN_IN_FLOW.search(text))
    )


def _quoted(text: str) -> str:
    return _NEEDS_ESCAPE.sub(_escape, json.dumps(text, ensure_ascii=False))


def _escape(character: re.Match[str]) -> str:
    return f"\\u{ord(character[0]):04x}"
