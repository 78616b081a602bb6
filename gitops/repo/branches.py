"""A branch that is not checked out, here or on a remote, and whether it is ours to replace."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Final

from gitops.files.lock import exclusively
from gitops.repo.commits import Commit, history, is_ours
from gitops.repo.errors import ForeignCommitError, GitError, OutrunError
from gitops.repo.remote import Remote
from gitops.repo.repository import Repository

NAMESPACE: Final = "poolsync/"

# Marks a branch outside the namespace as one that poolsync started.
_BRANCH = "Poolsync-Branch"
# Marks where a branch left published history. A shallow clone, or one whose base branch was
# rewritten since, cannot work that out.
_BASE = "Poolsync-Base"


@dataclass(frozen=True)
class Branch(ABC):
    """A branch that poolsync writes to without checking it out."""

    repository: Repository
    name: str

    @abstractmethod
    def tip(self) -> str | None:
        """Where the branch is now, or None if there is no such branch."""

    @abstractmethod
    def _set(self, commit: str | None, seen: str | None) -> None: ...

    def advance(self, commit: str, seen: str) -> None:
        """Moves the branch to a descendant of `seen`."""
        self._set(commit, seen)

    def replace(self, commit: str | None, seen: str | None, base: str) -> None:
        """Sets or deletes our own branch, provided that it is still at `seen`."""
        if not self.is_ours(seen, base):
            raise self.taken(seen or base, base)
        self._set(commit, seen)

    def is_ours(self, tip: str | None, base: str) -> bool:
        """Whether poolsync started the branch, and made all that it adds to `base`."""
        if tip is None:
            return True
        (last,) = history(self.repository, "-1", tip)
        started = self.name.startswith(NAMESPACE) or last.trailers.get(_BRANCH) == self.name
        return started and self._foreign(last, base) is None

    def trailers(self, base: str) -> dict[str, str]:
        """What a commit on `base` must say, for a later run to know the branch as ours."""
        marks = {} if self.name.startswith(NAMESPACE) else {_BRANCH: self.name}
        return marks | ({_BASE: base} if self.repository.published(base) else {})

    def taken(self, tip: str, base: str) -> ForeignCommitError:
        foreign = self._foreign(history(self.repository, "-1", tip)[0], base)
        why = f"holds {foreign}, which poolsync did not make" if foreign else "is not poolsync's"
        return ForeignCommitError(
            f"the branch {self} {why}, so it is left as it is.",
            "Merge it, bring it up to date or delete it, or choose another branch.",
        )

    def _foreign(self, last: Commit, base: str) -> Commit | None:
        known = [base, *(one for one in last.parents if one == last.trailers.get(_BASE))]
        added = history(self.repository, last.id, "--not", *known)
        return next((one for one in reversed(added) if not is_ours(self.repository, one)), None)


class RemoteBranch(Branch):
    """A branch on a remote, read by fetching and moved by pushing."""

    def __init__(self, remote: Remote, name: str) -> None:
        super().__init__(remote.repository, name)
        self.remote = remote

    def __str__(self) -> str:
        return f"{self.name} on {self.remote}"

    def tip(self) -> str | None:
        return self.remote.fetch(self.name)

    def existing_tip(self) -> str:
        if tip := self.tip():
            return tip
        raise GitError(f"there is no branch {self}.", "Check its name, or push it first.")

    def advance(self, commit: str, seen: str) -> None:
        self.remote.push(commit, self.name)

    def _set(self, commit: str | None, seen: str | None) -> None:
        self.remote.replace(commit, self.name, seen)


class LocalBranch(Branch):
    """A branch of this repository, other than the one that is checked out."""

    def __str__(self) -> str:
        return self.name

    def tip(self) -> str | None:
        return self.repository.find(self.repository.branch_ref(self.name))

    def _set(self, commit: str | None, seen: str | None) -> None:
        git, ref = self.repository.git, self.repository.branch_ref(self.name)
        if f"branch {ref}" in git.run("worktree", "list", "--porcelain").text.splitlines():
            raise GitError(f"{self} is checked out in another work tree.", "Run poolsync there.")
        change = [ref, commit] if commit else ["-d", ref]
        with exclusively(git.folder):
            moved = git.attempt("update-ref", "-m", "poolsync sync", *change, seen or "")
        if not moved.ok:
            kind = GitError if self.tip() == seen else OutrunError
            raise kind(f"git could not move the branch {self}.", said=moved.said)
