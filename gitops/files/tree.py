"""The files of a repository: on disk, at a revision, or with edits that are not yet written.

Names are relative to the folder of `poolsync.yaml`. They may climb out of it, but never out of the
repository, by `..` or by a link.
"""

import os
import posixpath
import stat
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum
from functools import partial
from pathlib import Path
from typing import TypeVar

from gitops.files.limits import MAX_FILE_BYTES
from gitops.model.errors import InputError, Place

_MAX_LINKS = 40

T = TypeVar("T")


class FileKind(Enum):
    """What a path is."""

    FILE = "file"
    FOLDER = "folder"
    LINK = "link"
    OTHER = "other"


_KINDS = {stat.S_IFREG: FileKind.FILE, stat.S_IFDIR: FileKind.FOLDER, stat.S_IFLNK: FileKind.LINK}


class AbsentError(OSError):
    """A part of the repository is not on this machine: a submodule, or what is not checked out."""

    def __init__(self, path: str, message: str) -> None:
        """`path` is the top of that part, so that all that is missed in it has one cause."""
        super().__init__(message)
        self.path, self.message = path, message


class FileStore(ABC):
    """A repository's files, by paths from its root, which is "". It follows no link."""

    root: Path | None = None
    """Where the repository is on this machine, so that an absolute path can name a file in it."""
    mounts: frozenset[str] = frozenset()
    """The paths at which it shows other repositories. Nothing leads out of one."""

    @abstractmethod
    def kind(self, path: str) -> FileKind | None: ...

    @abstractmethod
    def entries(self, folder: str) -> Mapping[str, FileKind]:
        """By name."""

    @abstractmethod
    def target(self, link: str) -> str: ...

    @abstractmethod
    def read(self, path: str, most: int) -> bytes:
        """The first `most` bytes of a file."""

    def is_ignored(self, path: str) -> bool:
        """Whether a commit takes this file from the work tree, because git ignores it."""
        return False

    def in_submodule(self, path: str) -> bool:
        """Whether a commit takes this file from a submodule. A work tree has it as any other."""
        return False


class Disk(FileStore):
    """A work tree. It joins strings, because pathlib takes longer than the system calls do."""

    root: Path

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def kind(self, path: str) -> FileKind | None:
        try:
            mode = os.lstat(f"{self.root}/{path}").st_mode
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        return _KINDS.get(stat.S_IFMT(mode), FileKind.OTHER)

    def entries(self, folder: str) -> Mapping[str, FileKind]:
        with os.scandir(f"{self.root}/{folder}") as entries:
            return {entry.name: _kind_of(entry) for entry in entries}

    def target(self, link: str) -> str:
        return (self.root / link).readlink().as_posix()

    def read(self, path: str, most: int) -> bytes:
        with open(f"{self.root}/{path}", "rb") as file:
            return file.read(min(most, os.fstat(file.fileno()).st_size + 1))


def _kind_of(entry: os.DirEntry[str]) -> FileKind:
    if entry.is_symlink():
        return FileKind.LINK
    other = FileKind.FOLDER if entry.is_dir() else FileKind.OTHER
    return FileKind.FILE if entry.is_file() else other


class _Recording(threading.local):
    files: set[str] | None = None


class Tree:
    """A snapshot of a repository: each file is read once, so all who ask get the same bytes."""

    def __init__(self, store: FileStore, prefix: str = "") -> None:
        """`prefix` is the folder of `poolsync.yaml`, from the repository's root."""
        self.store = store
        self.prefix = prefix
        self.edits: Mapping[str, bytes] = {}
        self.absent: dict[Place, InputError] = {}
        """The absent parts that something has asked for, even if it went on without them."""
        self._contents: dict[str, bytes] = {}
        self._kinds: dict[str, FileKind | None] = {"": FileKind.FOLDER}
        self._paths: dict[str, str] = {}
        self._recording = _Recording()

    @property
    def folder(self) -> Path:
        """Where its names start on this machine. Only a tree on disk has such a place."""
        if not isinstance(self.store, Disk):
            raise TypeError("the tree is not on disk")
        return self.store.root / self.prefix

    def over(self, store: FileStore) -> "Tree":
        """The same folder and edits, in another store."""
        tree = Tree(store, self.prefix).edited(self.edits)
        tree._recording = self._recording
        return tree

    def edited(self, files: Mapping[str, bytes]) -> "Tree":
        """This tree with other contents for some files, by resolved name. It lists no new one."""
        tree = Tree(self.store, self.prefix)
        tree.edits = {**self.edits, **files}
        tree._contents, tree._kinds, tree._paths = self._contents, self._kinds, self._paths
        tree._recording, tree.absent = self._recording, self.absent
        return tree

    @contextmanager
    def recording(self, into: set[str] | None = None, *, apart: bool = False) -> Iterator[set[str]]:
        """Collects the resolved names of the files that this thread reads, or tries to read.

        They count for the recording around this one too, unless it is `apart`.
        """
        outer = self._recording.files
        self._recording.files = files = set() if into is None else into
        try:
            yield files
        finally:
            self._recording.files = outer
            self.record(() if apart else files)

    def record(self, files: Iterable[str]) -> None:
        """Counts files as read. A cache calls this with those that its answer was made from."""
        if self._recording.files is not None:
            self._recording.files.update(files)

    def resolve(self, name: str) -> str:
        """The one name of a file or folder, however it was reached."""
        return self._name_of(self._follow(name))

    @property
    def top(self) -> str:
        """The repository's root, as a name in this tree."""
        return posixpath.relpath("/", f"/{self.prefix}")

    def in_repository(self, name: str) -> str:
        """A resolved name as git spells it, from the repository's root."""
        return posixpath.normpath(posixpath.join(self.prefix, name))

    def kind(self, name: str) -> FileKind | None:
        """What the name leads to, so never a link."""
        kind = self._kind(self._follow(name))
        return kind or (FileKind.FILE if self.edits and self.resolve(name) in self.edits else None)

    def read(self, name: str) -> bytes:
        path = self._follow(name)
        self.record([resolved := self._name_of(path)])
        if (edited := self.edits.get(resolved)) is not None:
            return edited
        if path not in self._contents:
            if (kind := self._kind(path)) is not FileKind.FILE:
                what = {None: "does not exist", FileKind.FOLDER: "is a folder"}.get(kind)
                raise InputError(f"{name} {what or 'is not a regular file'}. Name a file.")
            data = self._guarded(path, lambda: self.store.read(path, MAX_FILE_BYTES + 1))
            if len(data) > MAX_FILE_BYTES:
                limit = f"{MAX_FILE_BYTES // 2**20} MiB"
                raise InputError(f"the file is larger than {limit}. Split it.", Place(name))
            self._contents.setdefault(path, data)
        return self._contents[path]

    def children(self, folder: str) -> list[str]:
        """The names in a folder, sorted."""
        path = self._follow(folder)
        entries = self._guarded(path, lambda: self.store.entries(path))
        for name, kind in entries.items():
            self._kinds.setdefault(join(path, name), kind)
        return sorted(name for name in entries if name != ".git")

    def lacks(self, folder: str) -> bool:
        """Whether a folder is an absent submodule. The plan then reports that by itself."""
        try:
            self.children(folder)
        except InputError as error:
            return error.place in self.absent
        return False

    def walk(self, folder: str, skip: Callable[[str], bool] = lambda _: False) -> Iterator[str]:
        """The files below a folder, by the names under which they appear there."""

        def below(name: str, ancestors: frozenset[str]) -> Iterator[str]:
            for child in (join(name, child) for child in self.children(name)):
                if skip(child):
                    continue
                path = self._follow(child)
                if self._kind(path) is not FileKind.FOLDER:
                    yield child
                elif path not in ancestors:
                    yield from below(child, ancestors | {path})

        return below(folder, frozenset([self._follow(folder)]))

    def _name_of(self, path: str) -> str:
        return posixpath.relpath(f"/{path}", f"/{self.prefix}") if self.prefix else path or "."

    def _kind(self, path: str) -> FileKind | None:
        if path not in self._kinds:
            self._kinds[path] = self._guarded(path, lambda: self.store.kind(path))
        return self._kinds[path]

    def _follow(self, name: str) -> str:
        if (path := self._paths.get(name)) is None:
            folder, _, last = name.rpartition("/")
            above = self._paths.get(folder) if last not in ("", ".", "..", ".git") else None
            path = None if above is None else join(above, last)
            if path is None or self._kind(path) is FileKind.LINK:
                path = self._step_through(name)
            self._paths[name] = path
        return path

    def _step_through(self, name: str) -> str:
        """Resolves a name step by step, so that nothing outside is so much as looked at."""
        reached: list[str] = []
        ahead = self._steps(posixpath.join(self.prefix, name), name, None)
        link, links = None, 0
        while ahead:
            step = ahead.pop()
            at_top = step == ".." and (not reached or "/".join(reached) in self.store.mounts)
            if step == ".git" or at_top:
                raise self._outside(name, link)
            if step == "..":
                reached.pop()
            elif self._kind(path := "/".join([*reached, step])) is FileKind.LINK:
                link, links = path, links + 1
                if links > _MAX_LINKS:
                    raise InputError("the link leads to itself.", Place(self._name_of(link)))
                target = self._guarded(path, partial(self.store.target, path))
                reached = [] if posixpath.isabs(target) else reached
                ahead += self._steps(target, name, link)
            else:
                reached.append(step)
        return "/".join(reached)

    def _steps(self, path: str, name: str, link: str | None) -> list[str]:
        """The parts of a path, last first."""
        if posixpath.isabs(path):
            if self.store.root is None or not Path(path).is_relative_to(self.store.root):
                raise self._outside(name, link)
            path = Path(path).relative_to(self.store.root).as_posix()
        return [step for step in reversed(path.split("/")) if step not in ("", ".")]

    def _outside(self, name: str, link: str | None) -> InputError:
        way_out = "poolsync reads nothing there. Put the file in the repository."
        if link is None:
            return InputError(f"{name} is outside the repository, and {way_out}")
        message = f"this link leads outside the repository, and {way_out}"
        return InputError(message, Place(self._name_of(link)))

    def _guarded(self, path: str, access: Callable[[], T]) -> T:
        try:
            return access()
        except AbsentError as error:
            place = Place(self._name_of(error.path))
            raise self.absent.setdefault(place, InputError(error.message, place)) from None
        except OSError as error:
            message = f"cannot be read: {error.strerror or error}."
            raise InputError(message, Place(self._name_of(path))) from error


def join(folder: str, name: str) -> str:
    if folder in ("", ".") or name.startswith("/"):
        return name
    return f"{folder}{name}" if folder.endswith("/") else f"{folder}/{name}"
