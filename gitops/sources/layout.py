"""A repository as `init` sees it: with nothing built, fetched or filled in."""

import contextlib
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Final

from gitops.files.globs import YAML_SUFFIXES, find
from gitops.files.tree import Tree, join
from gitops.model.edits import dig
from gitops.model.errors import InputError
from gitops.model.urls import identity
from gitops.sources.kinds import SourceKind
from gitops.yamledit.documents import parse

PLACEHOLDER: Final = re.compile(r"\{\{.*?\}\}|\$\{[^}]*\}|<<.*?>>")
_VALUES: Final = re.compile(
    r"(?:[^/]*values[^/]*|(?:values|envs?|environments|clusters)/.*)\.ya?ml"
)


@dataclass(slots=True)
class Layout:
    """The charts of a repository, and the files that may deploy something."""

    tree: Tree
    remotes: frozenset[str] = frozenset()
    charts: list[str] = field(default_factory=list)
    entries: dict[str, SourceKind] = field(default_factory=dict)
    patches: set[str] = field(default_factory=set)
    """The files that a kustomization applies to other objects."""
    _objects: dict[str, list[Any] | None] = field(default_factory=dict)
    _by_kind: dict[str, list[tuple[str, Any]]] = field(default_factory=dict)

    def text(self, file: str) -> str:
        try:
            return self.tree.read(file).decode(errors="replace")
        except InputError:
            return ""

    def objects(self, file: str) -> list[Any] | None:
        """The mappings in a file, or None if it does not parse."""
        if file not in self._objects:
            self._objects[file] = None
            with contextlib.suppress(InputError):
                documents = parse(self.tree.read(file), file)
                self._objects[file] = [d.value for d in documents if isinstance(d.value, dict)]
        return self._objects[file]

    def of_kind(self, kind: str) -> list[tuple[str, Any]]:
        """The objects of a kind, each after its file."""
        if kind not in self._by_kind:
            files = (file for file in self.entries if kind in self.text(file))
            bodies = ((file, body) for file in files for body in self.objects(file) or ())
            self._by_kind[kind] = [pair for pair in bodies if pair[1].get("kind") == kind]
        return self._by_kind[kind]

    def find(self, kind: str, name: str) -> Any:
        """An object in any namespace, or None."""
        bodies = (body for _, body in reversed(self.of_kind(kind)) if name)
        return next((body for body in bodies if string_at(body, "metadata", "name") == name), None)

    def add(self, file: str, kind: SourceKind) -> None:
        self.entries[file] = kind
        self._by_kind.clear()

    def templates(self, chart: str, kinds: str) -> list[str]:
        """The texts of a chart's templates that have one of these kinds, which are a pattern."""
        texts = map(self.text, self.files_in(join(chart, "templates")))
        return [text for text in texts if re.search(rf"(?m)^\s*kind:\W+({kinds})\b", text)]

    def values_of(self, chart: str) -> list[str]:
        """The values files that lie in a chart."""
        files = {file: posixpath.relpath(file, chart) for file in self.files_in(chart)}
        return [file for file, inner in files.items() if _VALUES.fullmatch(inner)]

    def files_in(self, folder: str) -> list[str]:
        """The YAML at any depth."""
        with contextlib.suppress(InputError):  # There is none.
            return find(self.tree, folder, YAML_SUFFIXES, lambda _: False)
        return []

    def is_own(self, url: str) -> bool:
        """By its name alone, so that a fork has the layout of its upstream."""
        if not url or not self.remotes or PLACEHOLDER.search(url):
            return True
        return posixpath.basename(identity(url)) in map(posixpath.basename, self.remotes)


def string_at(node: Any, *keys: str) -> str:
    return value if isinstance(value := dig(node, keys), str) else ""


def list_at(node: Any, *keys: str) -> list[Any]:
    return value if isinstance(value := dig(node, keys), list) else []


def mappings_with(key: str, node: Any) -> Iterator[dict[str, Any]]:
    """The outermost that have this key, at any depth."""
    if isinstance(node, dict) and key in node:
        yield node
    elif isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from mappings_with(key, child)


def strings_under(keys: Collection[str], node: Any, key: str = "") -> Iterator[str]:
    """Those that one of these keys holds, alone or in a list, at any depth."""
    if isinstance(node, str) and key in keys:
        yield node
    elif isinstance(node, dict):
        for name, child in node.items():
            yield from strings_under(keys, child, name)
    for child in list_at(node):
        yield from strings_under(keys, child, key)
