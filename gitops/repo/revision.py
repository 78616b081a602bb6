"""The files of one commit, read from git's objects without touching a work tree or an index."""

import errno
import posixpath
import re
import shlex
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Final, NamedTuple

from gitops.files.limits import MAX_FILE_BYTES
from gitops.files.tree import AbsentError, FileKind, FileStore
from gitops.model.errors import InputError
from gitops.repo.blobs import Blobs
from gitops.repo.git import Git
from gitops.repo.submodules import UNDECLARED, Submodules

SUBMODULE: Final = "160000"
_DECLARED = re.compile(r'(?m)^\s*path\s*=\s*"?(.+?)/?"?\s*$')
_UNINITIALISED = "this submodule is not checked out. Run `git submodule update --init --recursive`."
_NOT_FETCHED = (
    "this is a submodule, and poolsync fetches none here. Commit its files in its place, or name "
    "its own repository where it is used."
)
_KINDS = {"040000": FileKind.FOLDER, SUBMODULE: FileKind.FOLDER, "120000": FileKind.LINK}
# A process for each file is slow, so a read also brings the files near it.
_NEARBY_FILES = 1000


def declared_submodules(work_tree: Path) -> list[str]:
    file = work_tree / ".gitmodules"
    is_file = file.is_file() and not file.is_symlink()
    return _DECLARED.findall(file.read_text(errors="replace")) if is_file else []


def uninitialised(mount: str, work_tree: Path, path: str) -> AbsentError:
    """For the submodule at `path` in a work tree, which is at `mount` in the outermost one."""
    declared = path in declared_submodules(work_tree)
    return AbsentError(mount, _UNINITIALISED if declared else UNDECLARED)


class TreeEntry(NamedTuple):
    """What a commit records at one path: the file's mode, and the id of its object."""

    mode: str
    id: str

    @property
    def kind(self) -> FileKind:
        return _KINDS.get(self.mode, FileKind.FILE)


class Revision(FileStore):
    """The files of one commit, as a store for a `Tree`.

    It keeps no process open, so there is nothing to close, and threads may share it.
    """

    def __init__(
        self,
        git: Git,
        commit: str,
        root: Path | None = None,
        blobs: Blobs | None = None,
        mount: str = "",
        submodules: Submodules | None = None,
    ) -> None:
        """`root` is its work tree. A submodule's `mount` is its path in the outermost one."""
        self._mount = mount
        self._remote_submodules = submodules
        self.commit = commit
        self.root = root
        self.git = git
        self._lock = threading.Lock()
        self._entries: dict[str, TreeEntry] = {"": TreeEntry("040000", commit)}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._blobs = blobs or Blobs(git)
        self._submodules: dict[str, Revision | AbsentError] = {}
        self._sizes: Counter[str] = Counter()
        for row in git.run("ls-tree", "-r", "-t", "-z", "--full-tree", commit).fields:
            about, path = row.split("\t", 1)
            mode, _, object_id = about.split()
            self._entries[path] = TreeEntry(mode, object_id)
            self._children[posixpath.dirname(path)].append(path)
        for folder in sorted(self._children, key=len, reverse=True):
            self._sizes[folder] += len(self._children[folder])
            if folder:
                self._sizes[posixpath.dirname(folder)] += self._sizes[folder]

    def at(self, commit: str) -> "Revision":
        """Another commit of the repository. The files that the two share are read once."""
        return Revision(
            self.git, commit, self.root, self._blobs, self._mount, self._remote_submodules
        )

    def with_submodules(self, submodules: Submodules) -> "Revision":
        return Revision(self.git, self.commit, self.root, self._blobs, self._mount, submodules)

    @property
    def damaged(self) -> bool:
        """Whether git lacked the contents of a file that was read."""
        return self._blobs.missed

    def entry(self, path: str) -> TreeEntry | None:
        """What this commit itself records at a path, so nothing within a submodule."""
        return self._entries.get(path)

    def kind(self, path: str) -> FileKind | None:
        if entry := self._entries.get(path):
            return entry.kind
        inner = self._within_submodule(path)
        return inner[0].kind(inner[1]) if inner else None

    def entries(self, folder: str) -> Mapping[str, FileKind]:
        if inner := self._within_submodule(folder):
            return inner[0].entries(inner[1])
        paths = self._children.get(folder, ())
        return {posixpath.basename(path): self._entries[path].kind for path in paths}

    def target(self, link: str) -> str:
        return self.read(link, MAX_FILE_BYTES).decode(errors="surrogateescape")

    def read(self, path: str, most: int) -> bytes:
        if inner := self._within_submodule(path):
            return inner[0].read(inner[1], most)
        if path not in self._entries:
            raise FileNotFoundError(errno.ENOENT, "No such file in this commit")
        return self._blobs.read(self._entries[path].id, lambda: self._near(path))[:most]

    def in_submodule(self, path: str) -> bool:
        return self._submodule_of(path) is not None

    def _near(self, path: str) -> set[str]:
        folder = posixpath.dirname(path)
        while folder and self._sizes[posixpath.dirname(folder)] <= _NEARBY_FILES:
            folder = posixpath.dirname(folder)
        paths = list(self._children[folder])
        if self._sizes[folder] <= _NEARBY_FILES:
            for below in paths:
                paths += self._children.get(below, ())
        entries = (self._entries[near] for near in paths)
        return {e.id for e in entries if e.kind is not FileKind.FOLDER}

    def _submodule_of(self, path: str) -> str | None:
        while path not in self._entries:
            path = path.rpartition("/")[0]
        return path if self._entries[path].mode == SUBMODULE else None

    def _within_submodule(self, path: str) -> tuple["Revision", str] | None:
        if (top := self._submodule_of(path)) is None:
            return None
        with self._lock:
            if top not in self._submodules:
                self._submodules[top] = self._open_submodule(top)
        if isinstance(submodule := self._submodules[top], AbsentError):
            raise submodule
        return submodule, path[len(top) + 1 :]

    def _open_submodule(self, path: str) -> "Revision | AbsentError":
        commit, mount = self._entries[path].id, posixpath.join(self._mount, path)
        if self.root is None:
            return self._fetched(path, commit, mount)
        folder = self.root / path
        if folder.resolve() == folder and (folder / ".git").exists():
            git: Git | None = Git(folder)
        elif not folder.is_dir():
            git = self._kept(path)
        else:
            return uninitialised(mount, self.root, path)
        if git and git.attempt("cat-file", "-e", commit).ok:
            return Revision(git, commit, folder, mount=mount, submodules=self._remote_submodules)
        if isinstance(fetched := self._fetched(path, commit, mount), Revision):
            return fetched
        if not git:
            return uninitialised(mount, self.root, path)
        fetch = shlex.join(["git", "-C", mount, "fetch", "origin", commit])
        return AbsentError(
            mount,
            f"this submodule lacks commit {commit[:10]}, which {self.commit[:10]} pins. At the "
            f"top of the repository, run `{fetch}`.",
        )

    def _fetched(self, path: str, commit: str, mount: str) -> "Revision | AbsentError":
        if not self._remote_submodules:
            return AbsentError(mount, _NOT_FETCHED)
        try:
            git, within = self._remote_submodules.open(self.git, self.commit, path, commit)
        except InputError as error:
            return AbsentError(mount, error.message)
        return Revision(git, commit, mount=mount, submodules=within)

    def _kept(self, path: str) -> Git | None:
        """The objects of a submodule that has since been moved or removed."""
        where = self.git.attempt("rev-parse", "--git-path", f"modules/{path}/objects").text
        objects = self.git.folder / where
        return replace(self.git, objects=objects) if where and objects.is_dir() else None
