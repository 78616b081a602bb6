"""Moves the user's checked-out branch to a new commit, and keeps their work in progress."""

import os
from dataclasses import dataclass

from gitops.files.interrupts import uninterrupted
from gitops.files.lock import exclusively
from gitops.model.wording import listed
from gitops.repo.commits import history, is_ours, replay
from gitops.repo.errors import GitError, OutrunError
from gitops.repo.repository import Repository

_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


@dataclass(frozen=True, slots=True)
class Checkout:
    """The branch that the user has checked out, and the commit it was at when the run began."""

    repository: Repository
    branch: str
    head: str

    @classmethod
    def of(cls, repository: Repository) -> "Checkout":
        head, folder = repository.resolve("HEAD"), repository.git_path("HEAD").parent
        for marker, operation in _UNFINISHED.items():
            if (folder / marker).exists():
                raise GitError(
                    f"a {operation} is under way.", f"Finish it, or run `git {operation} --abort`."
                )
        if (branch := repository.branch()) is None:
            raise GitError(
                "HEAD is detached, so there is no branch to commit to.",
                "Check one out, or name one with --branch.",
            )
        return cls(repository, branch, head)

    def refreshed(self) -> "Checkout":
        """The branch where another poolsync has left it.

        What the user has committed since the run began is not ours to build on or to push.
        """
        repository, now = self.repository, Checkout.of(self.repository)
        added = history(repository, now.head, "--not", self.head, "--remotes")
        if now.branch != self.branch or not all(is_ours(repository, one) for one in added):
            raise GitError(f"{self.branch} changed while poolsync was planning.", "Run it again.")
        return now

    def on_top_of(self, tip: str, tracking_ref: str) -> str:
        """The remote's tip with the commits that are not yet pushed, as `git pull --rebase` has it.

        Only objects are made: the branch and the files stay.
        """
        repository = self.repository
        if repository.contains(tip, self.head):
            return tip
        fork = repository.git.attempt("merge-base", "--fork-point", tracking_ref, self.head)
        start = fork.text if fork.ok else repository.merge_base(tracking_ref)
        if not repository.contains(tip, start):
            # Whether to bring those commits back or to drop them is not ours to decide.
            raise GitError(
                f"the remote's branch was rewritten, and no longer has {start[:10]}, which "
                f"{self.branch} has.",
                "Run `git pull --rebase`, or push it yourself if it belongs.",
            )
        if repository.contains(self.head, tip):
            return self.head
        unpushed = ("--cherry-pick", "--right-only", f"{tip}...{self.head}")
        for commit in history(repository, *unpushed):
            moved = replay(repository, commit, tip) if len(commit.parents) == 1 else None
            if moved is None and not is_ours(repository, commit):
                raise GitError(
                    f"the remote has new commits, and {commit} cannot be put on top of them.",
                    "Run `git pull`, settle any conflict, and run poolsync again.",
                )
            # One of our own that conflicts is dropped: the next plan makes it anew.
            tip = moved or tip
        return tip

    def check_move(self, commit: str) -> None:
        """Refuses a move that would cost the user work."""
        with exclusively(self.repository.git.folder):
            self._already_written(commit)

    def _already_written(self, commit: str) -> list[str]:
        """The files that are as `commit` has them, as a stopped run leaves them."""
        git = self.repository.git
        if self.refreshed().head != self.head:
            raise OutrunError(f"other runs of poolsync kept moving {self.branch}.", "Run it again.")
        changed = git.run("diff-tree", "-r", "-z", "--name-only", self.head, commit).fields
        touched = sorted(set(changed) & set(uncommitted(self.repository)))
        if not touched:
            return []
        staged = {
            row.partition("\t")[2]: row.split()[1]
            for row in git.run("ls-files", "--stage", "-z").fields
        }
        old, new = self.repository.revision(self.head), self.repository.revision(commit)
        dirty = []
        for path in touched:
            was, will_be = (
                entry.id if entry else None for entry in (old.entry(path), new.entry(path))
            )
            on_disk = git.attempt("hash-object", "--", path).text or None
            if on_disk != will_be or staged.get(path) not in (was, will_be):
                dirty.append(path)
        if dirty:
            raise GitError(
                f"{listed(dirty)} must change, but {'has' if len(dirty) == 1 else 'have'} work "
                "that is not committed.",
                "Commit or stash it, or run sync without --commit.",
            )
        return touched

    @uninterrupted()
    def move(self, commit: str) -> None:
        """The files go first and the branch last, so the next run can finish a stopped one."""
        with exclusively(self.repository.git.folder):
            if commit not in (self.head, self.repository.find("HEAD")):
                self._switch(commit)

    def _switch(self, commit: str) -> None:
        git, written = self.repository.git, self._already_written(commit)
        if (lock := self.repository.git_path("index.lock")).exists():
            raise GitError(
                "another git command is at work in this repository.",
                f"Run this again when it has ended. If none is running, delete {lock}.",
            )
        if written:
            paths = os.fsencode("".join(f"{path}\0" for path in written))
            git.run("update-index", "--add", "--remove", "-z", "--stdin", stdin=paths)
        # Without fresh times in the index, a file that was only touched would count as changed.
        git.attempt("update-index", "-q", "--refresh")
        switched = git.attempt("read-tree", "-m", "-u", self.head, commit)
        if not switched.ok:
            raise GitError("git could not update the work tree.", said=switched.said)
        git.run("update-ref", "-m", "poolsync sync", f"refs/heads/{self.branch}", commit, self.head)


def uncommitted(repository: Repository) -> list[str]:
    """The files that are staged, changed or untracked, by paths from the root."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all")
    return [row[3:] for row in repository.git.run("status", *options).fields]
