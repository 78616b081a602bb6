"""Searches the whole repository for what the clusters outside the config do with an object.

Nothing is built for this, so a file that no cluster deploys counts too.
"""

import contextlib
import posixpath
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from gitops.files.globs import YAML_SUFFIXES
from gitops.files.tree import FileKind, Tree
from gitops.model.edits import dig
from gitops.model.errors import EditError, InputError
from gitops.model.taints import as_text
from gitops.sources.layout import list_at, string_at
from gitops.yamledit.documents import parse
from gitops.yamledit.go_templates import masked

_PATCHES = ("patches", "patchesJson6902", "patchesStrategicMerge")
_SEARCHES: "WeakKeyDictionary[Tree, OtherFiles]" = WeakKeyDictionary()


class Mention(NamedTuple):
    """A mapping in a file, and the key that it or its list stands under."""

    file: str
    key: str
    node: dict[str, Any]


class KustomizePatch(NamedTuple):
    """A patch of a kustomization, of a Flux Kustomization or of an Application."""

    owner: Mention
    file: str
    """The one that holds its text, which for an inline patch is its owner's."""
    text: bytes
    target: Any


class OtherFiles:
    """The YAML files of a repository."""

    def __init__(self, tree: Tree) -> None:
        self._root = tree.top
        with tree.recording(apart=True):
            self._texts = dict(_texts(tree, self._root))
        self.patches = [one for owner in self.mentions("patches") for one in self._patches(owner)]

    @classmethod
    def of(cls, tree: Tree) -> "OtherFiles":
        """All releases share one walk of a tree."""
        return _SEARCHES.get(tree) or _SEARCHES.setdefault(tree, cls(tree))

    def mentions(self, *words: str) -> Iterator[Mention]:
        """The mappings of the files that have all these words."""
        for file, data in self._texts.items():
            if all(word.encode() in data for word in words):
                yield from _mentions(data, file)

    def applies(self, patch: KustomizePatch, kind: str, name: str, file: str) -> bool:
        """Whether it is for that object, which `file` defines."""
        if not isinstance(patch.target, dict):
            return any(is_named(one.node, kind, name) for one in _mentions(patch.text, patch.file))
        wanted = string_at(patch.target, "name")
        if not (_fits(string_at(patch.target, "kind"), kind) and _fits(wanted, name)):
            return False
        return wanted == name or self._includes(patch.owner, file, set())

    def _patches(self, owner: Mention) -> Iterator[KustomizePatch]:
        for entry in (entry for key in _PATCHES for entry in list_at(owner.node, key)):
            given = as_text(dig(entry, ("path",)) or dig(entry, ("patch",)) or entry)
            file = _beside(owner.file, given)
            file, text = (file, self._texts[file]) if file in self._texts else (owner.file, None)
            inline = given.encode(errors="replace")
            yield KustomizePatch(owner, file, text or inline, dig(entry, ("target",)))

    def _includes(self, owner: Mention, file: str, seen: set[str]) -> bool:
        """A component may be a part of any kustomization."""
        if owner.node.get("kind") == "Component":
            return True
        listed = (*list_at(owner.node, "resources"), *list_at(owner.node, "bases"))
        paths = {_beside(owner.file, as_text(one)) for one in listed}
        if path := string_at(owner.node, "path"):
            paths.add(posixpath.normpath(f"{self._root}/{path}"))
        seen |= (paths := paths - seen)
        names = (_beside(f"{path}/", f"kustomization{s}") for path in paths for s in YAML_SUFFIXES)
        below = (one for n in names for one in _mentions(self._texts.get(n, b""), n) if not one.key)
        return any(f"{file}/".startswith(f"{path}/") for path in paths) or any(
            self._includes(one, file, seen) for one in below
        )


def is_named(node: dict[str, Any], kind: str, name: str) -> bool:
    """Whether it is that object, or a patch of it."""
    return (node.get("kind"), dig(node, ("metadata", "name"))) == (kind, name)


def _fits(pattern: str, text: str) -> bool:
    with contextlib.suppress(re.error):
        return bool(re.fullmatch(pattern or ".*", text))
    return False


def _beside(file: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(file), path))


def _texts(tree: Tree, root: str) -> Iterator[tuple[str, bytes]]:
    def skip(name: str) -> bool:
        with contextlib.suppress(InputError):
            if (kind := tree.kind(name)) is FileKind.FOLDER:
                return not tree.children(name) or posixpath.basename(name).startswith(".")
            return kind is not FileKind.FILE or not name.endswith((*YAML_SUFFIXES, ".gotmpl"))
        return True

    for file in map(tree.resolve, tree.walk(root, skip)):
        with contextlib.suppress(InputError):
            yield file, tree.read(file)


def _mentions(data: bytes, file: str) -> Iterator[Mention]:
    def within(node: Any, key: str) -> Iterator[Mention]:
        if isinstance(node, dict):
            yield Mention(file, key, node)
            for name, child in node.items():
                yield from within(child, str(name))
        elif isinstance(node, list):
            for child in node:
                yield from within(child, key)

    with contextlib.suppress(InputError, EditError):  # What does not parse is deployed nowhere.
        for document in parse(masked(data, file)[0], file):
            yield from within(document.value, "")
