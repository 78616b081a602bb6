"""The syntax tree: each value together with the span of text that spells it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from gitops.yamledit.scalars import as_key
from gitops.yamledit.text import SourceText


@dataclass(slots=True, eq=False)
class YamlNode:
    """A value, and the span of text that spells it.

    `start` is before the node's anchor and tag, and `end` is just after its last token.
    """

    value: Any
    start: int
    end: int
    anchor: str | None


@dataclass(slots=True, eq=False)
class ScalarNode(YamlNode):
    """A string, number, boolean or null."""

    style: str
    """The quote or the block indicator; empty when plain."""


@dataclass(slots=True, eq=False)
class AliasNode(YamlNode):
    """A `*name`, which stands for the node that has that anchor."""

    target: YamlNode


@dataclass(slots=True, eq=False)
class CollectionNode(YamlNode):
    """A list or a mapping, in block or in flow style."""

    flow: bool
    body: int
    """Where the opening bracket, the first key or the first dash is."""


@dataclass(slots=True, eq=False)
class ListNode(CollectionNode):
    """A list, which YAML calls a sequence."""

    items: list[YamlNode]

    def item_start(self, index: int, source: SourceText) -> int:
        """Where an item's first token is: in a block list, its dash."""
        if self.flow:
            return self.items[index].start
        return source.next_token(self.items[index - 1].end) if index else self.body


@dataclass(slots=True, eq=False)
class Pair:
    """One key of a mapping, with its value."""

    name: str | None
    """None for the merge key, `<<`."""
    key: YamlNode
    node: YamlNode


@dataclass(eq=False)
class MappingNode(CollectionNode):
    """A mapping of keys to values.

    Few mappings are ever looked into, so their pairs are worked out only when asked for.
    """

    children: list[YamlNode]
    """Keys and values, in turn."""

    @cached_property
    def pairs(self) -> list[Pair]:
        """As written, with merge keys and duplicates."""
        keys, nodes = self.children[::2], self.children[1::2]
        return [Pair(key_name(key), key, node) for key, node in zip(keys, nodes, strict=True)]

    @cached_property
    def winners(self) -> dict[str, Pair]:
        """The pair that gives each key its value. It may belong to a merged mapping."""
        winners: dict[str, Pair] = {}
        for pair in self.pairs:
            if pair.name is not None:
                winners[pair.name] = pair
                continue
            for other in map(followed, merged(pair.node)):
                if isinstance(other, MappingNode):
                    winners.update(other.winners)
        return winners


def key_name(key: YamlNode) -> str | None:
    """What a key is called, or None for the merge key, `<<`."""
    if key.value == "<<" and isinstance(key, ScalarNode) and not key.style:
        return None
    return as_key(key.value)


def followed(node: YamlNode) -> YamlNode:
    return node.target if isinstance(node, AliasNode) else node


def merged(node: YamlNode) -> list[YamlNode]:
    """What the value of a merge key brings in, weakest first."""
    return node.items[::-1] if isinstance(node, ListNode) else [node]


def descendants(root: YamlNode) -> Iterator[YamlNode]:
    """`root` and every node written inside it. Aliases are not followed."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, ListNode):
            pending += node.items
        elif isinstance(node, MappingNode):
            pending += node.children
