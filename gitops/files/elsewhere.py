"""Lets a command read the files that its user names, wherever on this machine they are."""

import os
from collections.abc import Mapping, Sequence
from glob import has_magic
from itertools import takewhile
from pathlib import Path

from gitops.files.tree import Disk, FileKind, Tree
from gitops.model.errors import InputError, Place


def reaching(tree: Tree, paths: Sequence[Path]) -> Tree:
    """A tree that has these absolute paths too.

    Each brings its own repository, or else its folder. No link or module leads out of those.
    """
    home = tree.store.root or tree.folder
    areas = {_area(path) for path in paths if not Path(os.path.normpath(path)).is_relative_to(home)}
    if not areas:
        return tree
    return _Wider(_Areas([home, *areas]), tree.folder.relative_to(home.anchor).as_posix(), home)


def _area(path: Path) -> Path:
    fixed = Path(*takewhile(lambda part: not has_magic(part), path.parts))
    fixed = Path(os.path.realpath(path if os.path.lexists(path) else fixed))
    folder = fixed if fixed.is_dir() else fixed.parent
    return next((one for one in (folder, *folder.parents) if (one / ".git").exists()), folder)


class _Areas(Disk):
    def __init__(self, areas: Sequence[Path]) -> None:
        super().__init__(Path(areas[0].anchor))
        self._areas = areas

    def entries(self, folder: str) -> Mapping[str, FileKind]:
        self._admit(folder)
        return super().entries(folder)

    def read(self, path: str, most: int) -> bytes:
        self._admit(path)
        return super().read(path, most)

    def _admit(self, path: str) -> None:
        if not any((self.root / path).is_relative_to(area) for area in self._areas):
            message = "this is outside the folders that were named. Name it too."
            raise InputError(message, Place(str(self.root / path)))


class _Wider(Tree):
    """What is outside the fleet's repository goes by its absolute name."""

    def __init__(self, store: _Areas, prefix: str, home: Path) -> None:
        super().__init__(store, "" if prefix == "." else prefix)
        self._home = home

    def _name_of(self, path: str) -> str:
        absolute = Path(self._home.anchor, path)
        return super()._name_of(path) if absolute.is_relative_to(self._home) else str(absolute)
