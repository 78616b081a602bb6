"""Finds what a path after `!` leaves out. That need not be checked out."""

import contextlib
import posixpath
from collections.abc import Iterable, Mapping
from typing import Final

from gitops.files.globs import YAML_SUFFIXES, find
from gitops.files.tree import AbsentError, FileKind, FileStore, Tree
from gitops.model.errors import InputError

_ANY_FOLDER: Final = "\0"
_ANY_FILE: Final = "\0.yaml"


def excluded(
    tree: Tree, pattern: str, suffixes: tuple[str, ...], links: tuple[str, ...] = ()
) -> set[str]:
    """The resolved names of files, and of the absent submodules that it leaves out whole."""
    store = _StandIns(tree.store)
    try:
        files = find(tree.over(store), pattern, suffixes, links=links)
    except InputError:
        if store.met:
            return set()
        raise
    return {file.removesuffix(f"/{_ANY_FOLDER}/{_ANY_FILE}") for file in files}


def left_out_by(
    tree: Tree, patterns: Iterable[str], suffixes: tuple[str, ...], links: tuple[str, ...] = ()
) -> set[str]:
    """All that the patterns after a `!` name. The reader of the pools reports their mistakes."""
    found: set[str] = set()
    for pattern in (pattern[1:] for pattern in patterns if pattern.startswith("!")):
        with contextlib.suppress(InputError):
            found |= excluded(tree, pattern, (*suffixes, *YAML_SUFFIXES), links)
    return found


class _StandIns(FileStore):
    """An absent submodule holds one file, a folder down, which only a wildcard can name."""

    def __init__(self, store: FileStore) -> None:
        self._store = store
        self.root = store.root
        self.met = False

    def kind(self, path: str) -> FileKind | None:
        try:
            return self._store.kind(path)
        except AbsentError:
            self.met = True
            return None

    def entries(self, folder: str) -> Mapping[str, FileKind]:
        if posixpath.basename(folder) == _ANY_FOLDER:
            return {_ANY_FILE: FileKind.FILE}
        try:
            return self._store.entries(folder)
        except AbsentError:
            self.met = True
            return {_ANY_FOLDER: FileKind.FOLDER}

    def target(self, link: str) -> str:
        return self._store.target(link)

    def read(self, path: str, most: int) -> bytes:
        return self._store.read(path, most)
