"""The syntax tree: each value together with the span of text that spells it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from gitops.files.source import Source


@dataclass(slots=True, eq=False)
class Node:
    """`start` is before the node's anchor and tag, and `end` is just after its last token."""

    value: Any
    start: int
    end: int
    anchor: str | None


@dataclass(slots=True, eq=False)
class ScalarNode(Node):
    style: str
    """The quote or the block indicator; empty when plain."""


@dataclass(slots=True, eq=False)
class AliasNode(Node):
    target: Node


@dataclass(slots=True, eq=False)
class CollectionNode(Node):
    flow: bool
    body: int
    """Where the opening bracket, the first key or the first dash is."""


@dataclass(slots=True, eq=False)
class ListNode(CollectionNode):
    items: list[Node]

    def item_start(self, index: int, source: Source) -> int:
        """Where an item's first token is: in a block list, its dash."""
        if self.flow:
            return self.items[index].start
        return source.next_token(self.items[index - 1].end) if index else self.body


@dataclass(slots=True, eq=False)
class Pair:
    name: str | None
    """None for the merge key, `<<`."""
    key: Node
    node: Node


@dataclass(slots=True, eq=False)
class MappingNode(CollectionNode):
    pairs: list[Pair]
    """As written, with merge keys and duplicates."""
    winners: dict[str, Pair]
    """The pair that gives each key its value. It may belong to a merged mapping."""


def followed(node: Node) -> Node:
    return node.target if isinstance(node, AliasNode) else node


def merged(node: Node) -> list[Node]:
    """What the value of a merge key brings in, weakest first."""
    return node.items[::-1] if isinstance(node, ListNode) else [node]


def descendants(root: Node) -> Iterator[Node]:
    """`root` and every node written inside it. Aliases are not followed."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, ListNode):
            pending += node.items
        elif isinstance(node, MappingNode):
            pending += (part for pair in node.pairs for part in (pair.key, pair.node))
