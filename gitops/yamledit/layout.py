"""Reads a file's layout: its habits of indentation, and which lines belong to which value."""

import re
from collections import Counter
from dataclasses import replace
from typing import Final

from gitops.yamledit.emit import Style
from gitops.yamledit.nodes import (
    CollectionNode,
    ListNode,
    MappingNode,
    ScalarNode,
    YamlNode,
    descendants,
)
from gitops.yamledit.text import BREAK, SourceText, skip

_PROPERTY: Final = re.compile(r"[&!][^\s,\[\]{}]*")
_MARGIN: Final = re.compile(r"(?:[ \t]|-(?= ))*")
_FIRST_INDENT: Final = re.compile(r"[\r\n]([ \t]+)\S")
BLOCK_HEADER: Final = re.compile(r"[|>][-+0-9]*")
MAX_INDENT: Final = 9
"""The most that a block scalar's header can declare."""


def habits(source: SourceText, roots: list[YamlNode], default: Style) -> Style:
    """The style that most of the text has, and `default` where it shows none."""
    if source.is_json and roots[0].value:
        found = _FIRST_INDENT.search(source.text)
        return Style(json=True, json_indent=found[1] if found else "")
    indents: Counter[int] = Counter()
    dashes: Counter[int] = Counter()
    for parent in (node for root in roots for node in descendants(root)):
        if isinstance(parent, MappingNode) and not parent.flow:
            for child in (pair.node for pair in parent.pairs):
                if isinstance(child, CollectionNode) and not child.flow:
                    step = source.column(child.body) - source.column(parent.body)
                    (dashes if isinstance(child, ListNode) else indents)[step] += 1
    dash = max(dashes, key=dashes.__getitem__, default=None)
    indent = min(max(indents, key=indents.__getitem__, default=dash or default.indent), MAX_INDENT)
    return replace(default, indent=indent, dash=(default.dash and indent) if dash is None else dash)


def margin(source: SourceText, offset: int) -> str:
    """The indentation of the line that holds `offset`, its dashes counted as spaces."""
    start = source.line_start(offset)
    return source.text[start : skip(_MARGIN, source.text, start)].replace("-", " ")


def content_start(source: SourceText, node: YamlNode) -> int:
    """Where a node starts once its anchor and tag are passed."""
    if isinstance(node, CollectionNode):
        return node.body
    offset = node.start
    while offset < node.end and (found := _PROPERTY.match(source.text, offset)):
        offset = source.next_token(found.end())
    return min(offset, node.end)


def is_block_scalar(node: YamlNode) -> bool:
    return isinstance(node, ScalarNode) and node.style in ("|", ">")


def last_leaf(node: YamlNode) -> YamlNode:
    while isinstance(node, ListNode | MappingNode) and not node.flow:
        node = node.items[-1] if isinstance(node, ListNode) else node.pairs[-1].node
    return node


def line_after(source: SourceText, node: YamlNode) -> int:
    """The start of the first line that holds nothing of `node`."""
    leaf = last_leaf(node)
    if not is_block_scalar(leaf):
        return source.next_line(leaf.end)
    # A block scalar's span takes in the blank lines below it, which only `+` makes its own.
    header = content_start(source, leaf)
    if "+" in source.text[header : skip(BLOCK_HEADER, source.text, header)]:
        return leaf.end
    offset = source.next_line(header + len(source.text[header : leaf.end].rstrip()) - 1)
    string = str(leaf.value).rstrip("\n")
    for _ in BREAK.findall(string, len(string.rstrip())):
        offset = source.next_line(offset)
    return offset


def past_comments(source: SourceText, offset: int, column: int) -> int:
    """From the start of a line, past the comments that are indented deeper than `column`."""
    end = offset
    while offset < len(source.text):
        line = source.line(offset)
        offset = source.next_line(offset)
        if line.lstrip().startswith("#") and line.index("#") > column:
            end = offset
        elif line.strip():
            break
    return end


def above_comments(source: SourceText, offset: int, floor: int) -> int:
    """The start of the comment lines right above the line of `offset`, but not before `floor`."""
    offset = source.line_start(offset)
    while offset > floor and source.line(offset - 1).lstrip().startswith("#"):
        offset = source.line_start(offset - 1)
    return offset
