"""Shows other repositories within a tree, so that every reader can read them and name them."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from gitops.files.tree import AbsentError, FileKind, FileStore, join

T = TypeVar("T")


class Mounted(FileStore):
    """A repository, with others at paths that it lacks. No folder lists them."""

    def __init__(self, store: FileStore, others: Mapping[str, FileStore]) -> None:
        self.root, self.mounts = store.root, frozenset(others)
        self.used: set[str] = set()
        """The mounts that were looked at."""
        self._store = store
        self._others = sorted(others.items(), key=lambda item: -len(item[0]))

    def kind(self, path: str) -> FileKind | None:
        return self._ask(path, lambda store, inner: store.kind(inner))

    def entries(self, folder: str) -> Mapping[str, FileKind]:
        return self._ask(folder, lambda store, inner: store.entries(inner))

    def target(self, link: str) -> str:
        return self._ask(link, lambda store, inner: store.target(inner))

    def read(self, path: str, most: int) -> bytes:
        return self._ask(path, lambda store, inner: store.read(inner, most))

    def is_ignored(self, path: str) -> bool:
        return self._ask(path, lambda store, _: store is not self._store or store.is_ignored(path))

    def in_submodule(self, path: str) -> bool:
        return self._ask(path, lambda store, inner: store.in_submodule(inner))

    def _ask(self, path: str, question: Callable[[FileStore, str], T]) -> T:
        for top, store in self._others:
            if f"{path}/".startswith(f"{top}/"):
                self.used.add(top)
                try:
                    return question(store, path[len(top) + 1 :])
                except AbsentError as error:
                    raise AbsentError(join(top, error.path), error.message) from None
        return question(self._store, path)
