"""A work tree that lacks part of its repository, and says so instead of looking empty there."""

import os
import posixpath
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path

from gitops.files.root import SPARSE_PATTERNS, may_lack_files
from gitops.files.tree import AbsentError, Disk, FileKind
from gitops.repo.errors import GitError
from gitops.repo.git import Git
from gitops.repo.revision import SUBMODULE, TreeEntry, declared_submodules, uninitialised

_SKIP_WORKTREE = "S"


class PartialWorkTree(Disk):
    """A work tree with the names of the files that a sparse checkout leaves out.

    Only reading such a file fails, or looking into a submodule that is not checked out. So what
    nothing asks for is not missed.
    """

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._left_out: dict[str, dict[str, FileKind]] = defaultdict(dict)
        """By folder, and then by name."""
        self._causes: dict[str, AbsentError] = {}
        """By the top of each absent part."""
        self._unlisted: set[str] = set()
        """The folders of which not even the names are known."""
        self._survey("")

    def kind(self, path: str) -> FileKind | None:
        folder, name = posixpath.split(path)
        self._require_listed(folder)
        return self._left_out.get(folder, {}).get(name) or super().kind(path)

    def entries(self, folder: str) -> Mapping[str, FileKind]:
        self._require_listed(folder)
        here = super().entries(folder) if super().kind(folder) else {}
        return {**here, **self._left_out.get(folder, {})}

    def target(self, link: str) -> str:
        self._require(link)
        return super().target(link)

    def read(self, path: str, most: int) -> bytes:
        self._require(path)
        return super().read(path, most)

    def _cause(self, path: str) -> AbsentError | None:
        return next((self._causes[one] for one in lineage(path) if one in self._causes), None)

    def _require(self, path: str) -> None:
        if cause := self._cause(path):
            raise cause

    def _require_listed(self, folder: str) -> None:
        if not self._unlisted.isdisjoint(lineage(folder)):
            self._require(folder)

    def _survey(self, top: str) -> None:
        for tag, mode, name in self._index(top):
            path = posixpath.join(top, name)
            if tag == _SKIP_WORKTREE and not os.path.lexists(self.root / path):
                self._leave_out(top, path, TreeEntry(mode, "").kind)
            elif mode != SUBMODULE:
                continue
            elif _holds_files(self.root / path):
                if may_lack_files(self.root / path):
                    self._survey(path)
                continue
            else:
                self._name(top, path, FileKind.FOLDER)
                self._causes[path] = uninitialised(path, self.root / top, name)
            if mode == SUBMODULE:
                self._unlisted.add(path)

    def _index(self, top: str) -> Iterator[tuple[str, str, str]]:
        """The tag, mode and name of each file. A copy that git cannot list has `.gitmodules`."""
        folder, said = self.root / top, ""
        if (folder / ".git").exists():
            try:
                rows = Git(folder).run("ls-files", "-t", "--stage", "-z").fields
            except GitError as error:
                said = error.message
            else:
                yield from ((row[0], row[2:8], row.partition("\t")[2]) for row in rows)
                return
        if (folder / SPARSE_PATTERNS).exists():
            message = f"this checkout may be sparse, and git cannot say what it lacks: {said}"
            self._causes[top] = AbsentError(top, message)
            self._unlisted.add(top)
        else:
            for name in declared_submodules(folder):
                path = folder / name
                if path.resolve() == path and folder in path.parents and path.is_dir():
                    yield "", SUBMODULE, name

    def _leave_out(self, top: str, path: str, kind: FileKind) -> None:
        first = self._name(top, path, kind)
        if first and first not in self._causes:
            git = ["git", *(["-C", top] if top else []), "sparse-checkout"]
            add = shlex.join([*git, "add", posixpath.relpath(f"/{first}", f"/{top}")])
            message = (
                "the sparse checkout leaves this out. At the top of the repository, run "
                f"`{add}`, or `{shlex.join([*git, 'disable'])}`."
            )
            self._causes[first] = AbsentError(first, message)

    def _name(self, top: str, path: str, kind: FileKind) -> str | None:
        """Lists a path and the folders above it. Returns the first of those that is not on disk.

        There is none if it is within a folder that was listed before.
        """
        first = None
        while path != top and not os.path.lexists(self.root / path):
            folder, name = posixpath.split(path)
            if name in self._left_out[folder]:
                return None
            self._left_out[folder][name] = kind
            first, path, kind = path, folder, FileKind.FOLDER
        return first


def lineage(path: str) -> Iterator[str]:
    """A path, the folders above it, and last the root."""
    while path:
        yield path
        path = posixpath.dirname(path)
    yield ""


def _holds_files(folder: Path) -> bool:
    """An interrupted clone leaves only `.git`, and a file browser only a hidden file of its own."""
    names = [entry.name for entry in folder.iterdir()] if folder.is_dir() else []
    return len(names) > 1 if ".git" in names else any(not name.startswith(".") for name in names)
