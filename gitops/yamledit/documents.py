"""Reads YAML and JSON as Helm does, and remembers where each value was written."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from gitops.model.edits import (
    INSIDE,
    MARKED,
    MARKER,
    Address,
    HeldDocument,
    KeyPath,
    Step,
    dig,
    dotted,
)
from gitops.model.errors import InputError, Place
from gitops.yamledit.compose import compose, compose_held
from gitops.yamledit.nodes import ListNode, MappingNode, ScalarNode, YamlNode, followed
from gitops.yamledit.text import SourceText, decode


def parse(data: bytes, file: str, *, literal: bool = False) -> tuple["Document", ...]:
    """Every document of a file, the empty ones too. There is always at least one.

    With `literal`, scalars other than null stay as they were typed, and a duplicate key is an
    error.
    """
    source = SourceText(decode(data, file), Place(file))
    roots = compose(source, literal=literal)
    return tuple(Document(source, root, index, literal) for index, root in enumerate(roots))


def parse_text(text: str, file: str) -> tuple["Document", ...]:
    """`parse`, for rendered output."""
    return parse(text.encode(errors="surrogatepass"), file)


def held_source(string: YamlNode, source: SourceText) -> SourceText:
    """The text of a string, as a source whose places are those of the file."""
    if isinstance(string, ScalarNode) and string.style == "|":
        origin = source.place(source.next_line(string.start))
        return SourceText(string.value, origin, aligned=source.aligned)
    return SourceText(string.value, source.place(string.start), aligned=False)


def held_root(roots: list[YamlNode]) -> YamlNode:
    """The document of a string that an `INSIDE` step enters: the first that is not empty."""
    return next((root for root in roots if root.value is not None), roots[0])


class _Position(NamedTuple):
    source: SourceText
    node: YamlNode
    label: int
    """The offset of the key or the dash that leads to the node."""
    documents: Sequence[YamlNode] = ()
    """At the root of a string's YAML, all of its documents."""


class Document:
    """One document. `value` is plain data that aliases share, so it must not be changed."""

    def __init__(self, source: SourceText, root: YamlNode, index: int, literal: bool) -> None:
        self.file = source.origin.file
        self.index = index
        self.value: Any = root.value
        self._root = _Position(source, root, min(root.start, max(0, len(source.text) - 1)))
        self._literal = literal
        self._held: dict[YamlNode, _Position] = {}
        self._walked: dict[KeyPath, tuple[_Position, bool]] = {}

    def __repr__(self) -> str:
        return f"Document({self.file!r}, {self.index})"

    @property
    def first_key(self) -> int | None:
        """Its offset, if the document is a mapping to which a line before it would add a key."""
        source, node = self._root.source, self._root.node
        if not isinstance(node, MappingNode) or node.flow:
            return None
        at_margin = source.text[node.body - 1 : node.body] in ("", "\n")
        return node.body if at_margin and source.text[node.body].isalpha() else None

    def address(self, path: KeyPath = ()) -> Address:
        return Address(self.file, self.index, path)

    def get(self, path: KeyPath) -> Any:
        """The value at `path`, or None."""
        if INSIDE in path:
            position, found = self._walk(path)
            return position.node.value if found else None
        return dig(self.value, path)

    def has(self, path: KeyPath) -> bool:
        """Whether `path` is written, even as null."""
        return self._walk(path)[1]

    def place(self, path: KeyPath = ()) -> Place:
        """The line of the key or item at `path`, or else of its nearest ancestor."""
        try:
            position, _ = self._walk(path)
        except InputError:
            return self.place(path[:-1])
        return position.source.place(position.label)

    def marked(self, path: KeyPath) -> frozenset[int]:
        """The indexes of the entries whose first line carries the marker."""
        (source, node, *_), found = self._walk(path)
        if not (
            found and MARKER in source.text and isinstance(entries := followed(node), ListNode)
        ):
            return frozenset()
        return frozenset(
            index
            for index, item in enumerate(entries.items)
            for start in {entries.item_start(index, source), item.start}
            if MARKED.search(source.comment(start))
        )

    def is_marked(self, path: KeyPath) -> bool:
        """Whether the line of the scalar at `path` carries the marker."""
        (source, node, *_), found = self._walk(path)
        return found and bool(MARKED.search(source.comment(node.start)))

    def duplicates(self, path: KeyPath) -> int:
        """How many keys of the mapping at `path` repeat an earlier one."""
        (_, node, *_), found = self._walk(path)
        pairs = (
            mapping.pairs if found and isinstance(mapping := followed(node), MappingNode) else []
        )
        return len(pairs) - len({pair.name for pair in pairs})

    def _walk(self, path: KeyPath) -> tuple[_Position, bool]:
        """As far along `path` as the document goes, and whether that is all the way."""
        if path not in self._walked:
            self._walked[path] = self._descend(path)
        return self._walked[path]

    def _descend(self, path: KeyPath) -> tuple[_Position, bool]:
        position = self._root
        for depth, step in enumerate(path):
            below = self._enter(position, path[:depth]) if step is INSIDE else _step(position, step)
            if below is None:
                return position, False
            position = below
        return position, True

    def _enter(self, position: _Position, path: KeyPath) -> _Position | None:
        string = followed(position.node)
        if not isinstance(string.value, str):
            return None
        if string not in self._held:
            source = held_source(string, position.source)
            try:
                roots = compose_held(source, literal=self._literal)
            except InputError as error:
                message = f"the text in {dotted(path) or 'this string'} is not YAML"
                place = error.place if isinstance(string, ScalarNode) else self.place(path)
                raise InputError(f"{message}: {error.message}", place) from None
            self._held[string] = _Position(source, root := held_root(roots), root.start, roots)
        held = self._held[string]
        return None if held.node.value is None else held


class Unwritten(Document):
    """Plain data that no file holds as it is, to be read like a document."""

    def __init__(
        self, place: Place, value: Any = None, locate: Callable[[KeyPath], Place] | None = None
    ) -> None:
        """All of it is blamed on `place`, unless `locate` knows where each part came from."""
        super().__init__(SourceText("", place), YamlNode(value, 0, 0, None), 0, literal=False)
        self._locate = locate or (lambda _: place)

    def place(self, path: KeyPath = ()) -> Place:
        return self._locate(path)


def _step(position: _Position, step: Step) -> _Position | None:
    source, node = position.source, followed(position.node)
    if isinstance(step, HeldDocument):
        roots = position.documents[step.index :]
        return _Position(source, roots[0], roots[0].start) if roots else None
    if isinstance(node, MappingNode) and isinstance(step, str) and (pair := node.winners.get(step)):
        return _Position(source, pair.node, pair.key.start)
    if isinstance(node, ListNode) and isinstance(step, int) and 0 <= step < len(node.items):
        return _Position(source, node.items[step], node.item_start(step, source))
    if type(node) is YamlNode and (child := dig(node.value, (step,))) is not None:
        return _Position(source, YamlNode(child, 0, 0, None), 0)  # Within what is unwritten.
    return None
