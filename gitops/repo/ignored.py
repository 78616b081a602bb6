"""A commit, with the git-ignored copies of other people's files that its work tree holds.

Mirrors and built chart dependencies are seldom committed. Without them a commit could be judged
less well than the work tree that it was made from. No other ignored file is taken.
"""

import posixpath
import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from gitops.files.limits import MAX_FILE_BYTES
from gitops.files.tree import Disk, FileKind, FileStore, join
from gitops.model.edits import dig
from gitops.model.errors import InputError
from gitops.repo.git import Git
from gitops.repo.revision import Revision
from gitops.repo.work_tree import lineage
from gitops.yamledit.documents import parse

_PINS = ("Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock")
_PACKAGED = re.compile(r"-v?\d+\.\d.*\.tgz$")


class WithIgnored(FileStore):
    """A commit's files, and below them the ignored mirrors and chart dependencies on disk."""

    def __init__(self, revision: Revision, disk: Disk, mirrors: Collection[str]) -> None:
        """`mirrors` are paths from the repository's root."""
        self.root = revision.root
        self._revision, self._disk, self._mirrors = revision, disk, frozenset(mirrors)
        self._above_mirrors = {folder for path in mirrors for folder in lineage(path)}
        self._ignored_in = cache(self._ask_git)
        self._outdated_in = cache(self._outdated)

    def kind(self, path: str) -> FileKind | None:
        return self._disk.kind(path) if self.is_ignored(path) else self._revision.kind(path)

    def entries(self, folder: str) -> Mapping[str, FileKind]:
        committed = self._revision.entries(folder)
        if not self._is_folder_on_disk(folder):
            return committed
        on_disk = self._disk.entries(folder).items()
        return {**{n: k for n, k in on_disk if self.is_ignored(join(folder, n))}, **committed}

    def target(self, link: str) -> str:
        return self._holder(link).target(link)

    def read(self, path: str, most: int) -> bytes:
        return self._holder(path).read(path, most)

    def is_ignored(self, path: str) -> bool:
        if self._revision.kind(path) or not self._is_wanted(path):
            return False
        if not self._is_folder_on_disk(posixpath.dirname(path)) or not self._disk.kind(path):
            return False
        above = list(lineage(path))
        # A submodule has ignore rules of its own. A clone that the commit knows nothing of has not.
        repository = next(
            folder
            for folder in above[1:]
            if not folder or (self._revision.kind(folder) and self._disk.kind(f"{folder}/.git"))
        )
        ignored, holding = self._ignored_in(repository)
        return path in holding or not ignored.isdisjoint(above)

    def in_submodule(self, path: str) -> bool:
        return self._revision.in_submodule(path)

    def _holder(self, path: str) -> FileStore:
        return self._disk if self.is_ignored(path) else self._revision

    def _is_folder_on_disk(self, folder: str) -> bool:
        """With no link on the way. The commit may have a folder where the work tree has one."""
        return all(self._disk.kind(one) is FileKind.FOLDER for one in lineage(folder))

    def _is_wanted(self, path: str) -> bool:
        if path in self._above_mirrors or not self._mirrors.isdisjoint(lineage(path)):
            return True
        steps = path.split("/")
        for depth in (depth for depth, step in enumerate(steps) if step == "charts"):
            chart, entry = "/".join(steps[:depth]), "".join(steps[depth + 1 : depth + 2])
            is_chart = self._revision.kind(join(chart, "Chart.yaml"))
            if is_chart and _PACKAGED.sub("", entry) not in self._outdated_in(chart):
                return True
        return False

    def _outdated(self, chart: str) -> set[str]:
        """The dependencies whose built copy may not be what this commit means.

        The copy of a local chart would hide a change to it, and so would that of another version.
        """
        committed, on_disk = _pins(self._revision, chart), _pins(self._disk, chart)
        local = (pin for pin in committed if pin[2].startswith("file://"))
        return {name for name, *_ in (committed ^ on_disk).union(local)}

    def _ask_git(self, repository: str) -> tuple[set[str], set[str]]:
        """The paths that an ignore rule matches, and the folders above those."""
        options = ("--ignored=matching", "--untracked-files=normal", "--ignore-submodules=all")
        git = Git(self._disk.root / repository)
        rows = git.run("status", "--porcelain", "-z", "--no-renames", *options).fields
        ignored = {join(repository, row[3:].rstrip("/")) for row in rows if row.startswith("!!")}
        return ignored, {folder for path in ignored for folder in lineage(path)}


def _pins(store: FileStore, chart: str) -> set[tuple[str, ...]]:
    """The name, version and repository of each dependency, as the chart and its lock give them."""
    listed: list[Any] = []
    for file in (join(chart, name) for name in _PINS):
        if store.kind(file) is FileKind.FILE:
            try:
                documents = parse(store.read(file, MAX_FILE_BYTES), file)
            except InputError:
                continue  # Its release reports it.
            found = (dig(document.value, ("dependencies",)) for document in documents)
            listed += [one for those in found if isinstance(those, list) for one in those]
    keys = ("name", "version", "repository")
    return {tuple(str(dig(one, (key,))) for key in keys) for one in listed}
