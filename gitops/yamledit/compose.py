"""Builds values and their syntax tree from parser events, in one pass and within limits.

PyYAML's own composer recurses on the C stack, refuses a redefined anchor, and forgets where an
alias was written.
"""

import gc
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Final, NamedTuple

import yaml

from gitops.files.limits import MAX_ALIASED_NODES, MAX_DEPTH
from gitops.model.errors import InputError
from gitops.yamledit import syntax
from gitops.yamledit.nodes import (
    AliasNode,
    ListNode,
    MappingNode,
    ScalarNode,
    YamlNode,
    key_name,
    merged,
)
from gitops.yamledit.scalars import NULLS, resolve, resolve_tagged
from gitops.yamledit.text import SourceText

_Parser: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_resolve = lru_cache(maxsize=4096)(resolve)
_JSON_ESCAPE: Final = re.compile(r"(\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\.", re.IGNORECASE)
# A value that names a parameter. A condition or a pipeline could yield any structure at all.
_PLACEHOLDER: Final = re.compile(r"(?<=[:-] )\{(?=\{ *[-\w.\[\]/]+ *\}\})")
CONTROL_LINE: Final = re.compile(
    r"(?m)^( *)<(<-?\s*(?:(?:if|else|end|range|with)\b|/\*|\$\w+ *:?=)(?:(?!>>).)*>> *)$"
)
"""A line of a ResourceSet's template that prints nothing."""


def compose(source: SourceText, *, literal: bool = False) -> list[YamlNode]:
    """The root of each document. A text without any has one that is empty."""
    try:
        with _collector_paused():
            roots = _Composer(source, literal).run()
    except (yaml.YAMLError, UnicodeError) as error:
        raise syntax.explain(error, source) from None
    end = len(source.text)
    return roots or [ScalarNode(None, end, end, None, "")]


def compose_held(source: SourceText, *, literal: bool = False) -> list[YamlNode]:
    """`compose`, for a string whose values may be `{{ placeholders }}`, as an ApplicationSet's are.

    Such a value is read as text of the same length, so every offset holds for `source`. A
    `CONTROL_LINE` is read as a comment.
    """
    if (masked := CONTROL_LINE.sub(r"\1#\2", source.text)) == source.text:
        try:
            return compose(source, literal=literal)
        except InputError:
            if (masked := _PLACEHOLDER.sub("_", source.text)) == source.text:
                raise
    twin = SourceText(masked, source.origin, aligned=source.aligned)
    roots = compose(twin, literal=literal)
    source.quotes = twin.quotes
    return roots


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A tree has no cycles, yet looking for them as it grows takes a quarter of the time."""
    # Only the thread that will resume it may pause it, or two could leave it off for good.
    if was_enabled := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _parser_input(source: SourceText) -> str:
    """Respells, at the same length, the tabs and surrogate pairs that JSON has and YAML lacks."""

    def respelled(escape: re.Match[str]) -> str:
        if not escape[1]:
            return escape[0]
        character = json.loads(f'"{escape[1]}"')
        return f"\\\n\\U{ord(character):08x}"  # the escaped line break is padding

    text = source.text
    if ("\t" in text or "\\ud" in text or "\\uD" in text) and source.is_json:
        return _JSON_ESCAPE.sub(respelled, text.replace("\t", " "))
    return text


class _Anchored(NamedTuple):
    node: YamlNode
    size: int
    height: int


@dataclass(slots=True)
class _Open:
    """A collection whose end is still to come."""

    event: Any
    children: list[YamlNode]
    nodes_before: int
    height: int = 0


class _Composer:
    def __init__(self, source: SourceText, literal: bool) -> None:
        self.source = source
        self.literal = literal
        self.may_merge = literal and "<<" in source.text
        self.parent = _Open(None, [], 0)
        self.ancestors: list[_Open] = []
        self.anchors: dict[str, _Anchored | _Open] = {}
        self.nodes = 0
        self.aliased_nodes = 0

    def run(self) -> list[YamlNode]:
        next_event = _Parser(_parser_input(self.source)).get_event
        while event := next_event():
            kind = type(event)
            if kind is yaml.ScalarEvent:
                self.scalar(event)
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                self.open(event)
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                self.close(event)
            elif kind is yaml.AliasEvent:
                self.alias(event)
            elif kind is yaml.DocumentStartEvent:
                self.anchors.clear()
        return self.parent.children

    def scalar(self, event: Any) -> None:
        value, style = event.value, event.style or ""
        start, end = event.start_mark.index, event.end_mark.index
        if self.literal:
            value = None if value in NULLS and not style and not event.tag else value
        elif event.tag:
            value = resolve_tagged(value, event.tag)
        elif not style:
            value = _resolve(value)
        if style == '"' or style == "'":
            self.source.quotes += (start, end)
        node = ScalarNode(value, start, end, event.anchor, style)
        self.nodes += 1
        self.parent.children.append(node)
        if event.anchor:
            self.anchors[event.anchor] = _Anchored(node, 1, 0)

    def alias(self, event: Any) -> None:
        start = event.start_mark.index
        anchored = self.anchors.get(event.anchor)
        if anchored is None:
            raise self.error(syntax.UNKNOWN_ALIAS, start)
        if isinstance(anchored, _Open):
            raise self.error("an alias is inside its own anchor. Write the value out.", start)
        self.nodes += anchored.size
        self.aliased_nodes += anchored.size
        if self.aliased_nodes > MAX_ALIASED_NODES:
            raise self.error(
                f"aliases expand to more than {MAX_ALIASED_NODES:,} values. Nest fewer of them.",
                start,
            )
        if len(self.ancestors) + anchored.height > MAX_DEPTH:
            raise self.error(syntax.TOO_DEEP, start)
        target = anchored.node
        parent = self.parent
        parent.height = max(parent.height, anchored.height)
        parent.children.append(AliasNode(target.value, start, event.end_mark.index, None, target))

    def open(self, event: Any) -> None:
        if len(self.ancestors) == MAX_DEPTH:
            raise self.error(syntax.TOO_DEEP, event.start_mark.index)
        self.ancestors.append(self.parent)
        self.parent = _Open(event, [], self.nodes)
        self.nodes += 1
        if event.anchor:
            self.anchors[event.anchor] = self.parent

    def close(self, event: Any) -> None:
        closed, self.parent = self.parent, self.ancestors.pop()
        opening, children = closed.event, closed.children
        flow, anchor = bool(opening.flow_style), opening.anchor
        start, body = opening.start_mark.index, opening.end_mark.index
        # The end mark of a block collection lies beyond the comments that follow it.
        end = event.end_mark.index if flow else children[-1].end
        node: YamlNode
        if type(event) is yaml.SequenceEndEvent:
            if flow or self.source.text[body - 1 : body] == "-":
                body -= 1
            values = [child.value for child in children]
            node = ListNode(values, start, end, anchor, flow, body, children)
        else:
            node = MappingNode(
                self.mapping(children), start, end, anchor, flow, body - flow, children
            )
            if self.literal and (self.may_merge or 2 * len(node.value) < len(children)):
                self.refuse_duplicates(node)
        parent = self.parent
        parent.children.append(node)
        if parent.height <= closed.height:
            parent.height = closed.height + 1
        if anchor and self.anchors[anchor] is closed:
            size = self.nodes - closed.nodes_before
            self.anchors[anchor] = _Anchored(node, size, closed.height + 1)

    def mapping(self, children: list[YamlNode]) -> dict[str, Any]:
        """Helm takes pairs in order, so a merge key overrides the keys that are above it."""
        value: dict[str, Any] = {}
        remaining = iter(children)
        for key in remaining:
            name, node = key.value, next(remaining)
            if type(name) is not str or name == "<<":
                name = self.name(key)
            if name is None:
                value.update(self.merge(node))
            else:
                value[name] = node.value
        return value

    def name(self, key: YamlNode) -> str | None:
        if not isinstance(key.value, dict | list):
            return key_name(key)
        if "{{" in self.source.text[max(0, key.start - 1) : key.start + 2]:
            raise self.error(syntax.TEMPLATE, key.start)
        raise self.error("a key cannot be a list or a mapping. Quote it.", key.start)

    def merge(self, node: YamlNode) -> Iterator[tuple[str, Any]]:
        for other in merged(node):
            if not isinstance(other.value, dict):
                raise self.error(
                    "`<<` merges only mappings. Give it a mapping, or a list of them.", node.start
                )
            yield from other.value.items()

    def refuse_duplicates(self, mapping: MappingNode) -> None:
        seen: dict[str | None, YamlNode] = {}
        for pair in mapping.pairs:
            name, key = pair.name, pair.key
            if name is not None and (first := seen.setdefault(name, key)) is not key:
                line = self.source.place(first.start).line
                raise self.error(
                    f'key "{name}" is already set on line {line}. Keep one of the two.', key.start
                )

    def error(self, message: str, offset: int) -> InputError:
        return InputError(message, self.source.place(offset))
