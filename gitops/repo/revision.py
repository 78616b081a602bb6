"""The files of one commit, read from git's objects without touching a work tree or an index."""

import errno
import posixpath
import threading
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from gitops.files.limits import MAX_FILE_BYTES
from gitops.files.tree import Kind, Store
from gitops.repo.git import Git

_SUBMODULE = "160000"
_KINDS = {"040000": Kind.FOLDER, _SUBMODULE: Kind.FOLDER, "120000": Kind.LINK}
# A process for each file is slow, so a read also brings the small files near it.
_NEARBY_FILES = 400
_NEARBY_BYTES = 64 * 2**10


class Entry(NamedTuple):
    mode: str
    id: str


class Revision(Store):
    """It keeps no process open, so there is nothing to close, and threads may share it."""

    def __init__(self, git: Git, commit: str, root: Path | None = None) -> None:
        self.commit = commit
        self.root = root
        self._git = git
        self._lock = threading.Lock()
        self._entries: dict[str, Entry] = {"": Entry("040000", commit)}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._blobs: dict[str, bytes] = {}
        self._submodules: dict[str, Revision] = {}
        self._sizes: Counter[str] = Counter()
        for row in git.run("ls-tree", "-r", "-t", "-z", "--full-tree", commit).fields:
            about, path = row.split("\t", 1)
            mode, _, object_id = about.split()
            self._entries[path] = Entry(mode, object_id)
            self._children[posixpath.dirname(path)].append(path)
        for folder in sorted(self._children, key=len, reverse=True):
            self._sizes[folder] += len(self._children[folder])
            if folder:
                self._sizes[posixpath.dirname(folder)] += self._sizes[folder]

    def entry(self, path: str) -> Entry | None:
        """What this commit itself records at a path, so nothing within a submodule."""
        return self._entries.get(path)

    def kind(self, path: str) -> Kind | None:
        if entry := self._entries.get(path):
            return _KINDS.get(entry.mode, Kind.FILE)
        inner = self._within_submodule(path)
        return inner[0].kind(inner[1]) if inner else None

    def names(self, folder: str) -> list[str]:
        if inner := self._within_submodule(folder):
            return inner[0].names(inner[1])
        return [posixpath.basename(path) for path in self._children.get(folder, ())]

    def target(self, link: str) -> str:
        return self.read(link, MAX_FILE_BYTES).decode(errors="surrogateescape")

    def read(self, path: str, most: int) -> bytes:
        if inner := self._within_submodule(path):
            return inner[0].read(inner[1], most)
        if path not in self._entries:
            raise FileNotFoundError(errno.ENOENT, "No such file in this commit")
        wanted = self._entries[path].id
        with self._lock:
            if wanted not in self._blobs:
                self._load(wanted, self._near(path))
        return self._blobs[wanted][:most]

    def _near(self, path: str) -> set[str]:
        folder = posixpath.dirname(path)
        while folder and self._sizes[posixpath.dirname(folder)] <= _NEARBY_FILES:
            folder = posixpath.dirname(folder)
        paths = list(self._children[folder])
        if self._sizes[folder] <= _NEARBY_FILES:
            for below in paths:
                paths += self._children.get(below, ())
        entries = (self._entries[near] for near in paths)
        return {e.id for e in entries if _KINDS.get(e.mode) is not Kind.FOLDER} - self._blobs.keys()

    def _load(self, wanted: str, nearby: set[str]) -> None:
        listing = self._git.run("cat-file", "--batch-check", stdin=_lines(nearby | {wanted}))
        rows = (line.split() for line in listing.text.splitlines())
        sizes = {row[0]: int(row[2]) for row in rows if row[1] == "blob"}
        if wanted not in sizes:
            raise OSError(errno.ENOENT, "git lacks its contents; run `git fsck`")
        if sizes[wanted] > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"it is larger than {MAX_FILE_BYTES // 2**20} MiB")
        chosen = {blob for blob, size in sizes.items() if size <= _NEARBY_BYTES} | {wanted}
        output, start = self._git.run("cat-file", "--batch", stdin=_lines(chosen)).output, 0
        for blob in sorted(chosen):
            start = output.index(b"\n", start) + 1
            self._blobs[blob] = output[start : start + sizes[blob]]
            start += sizes[blob] + 1

    def _within_submodule(self, path: str) -> tuple["Revision", str] | None:
        top = path
        while top not in self._entries:
            top = posixpath.dirname(top)
        if self._entries[top].mode != _SUBMODULE:
            return None
        with self._lock:
            if top not in self._submodules:
                self._submodules[top] = self._open_submodule(top)
        return self._submodules[top], path[len(top) + 1 :]

    def _open_submodule(self, path: str) -> "Revision":
        commit = self._entries[path].id
        if self.root and (folder := self.root / path).resolve() == folder:
            git = Git(folder, self._git.timeout)
            if (folder / ".git").exists() and git.attempt("cat-file", "-e", commit).ok:
                return Revision(git, commit, folder)
        raise OSError(
            errno.ENOENT,
            f"commit {commit[:10]} of the submodule {path} is not here; "
            "fetch it with `git submodule update --init`",
        )


def _lines(ids: set[str]) -> bytes:
    return "".join(f"{object_id}\n" for object_id in sorted(ids)).encode()
