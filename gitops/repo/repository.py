"""A git repository, with a work tree or bare, and the questions that change nothing in it."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from gitops.files.tree import Tree
from gitops.repo.errors import GitError
from gitops.repo.git import Git
from gitops.repo.revision import Revision
from gitops.repo.scrub import scrub
from gitops.repo.submodules import Submodules

_DEEPEN = (
    "This clone is shallow: deepen it with `git fetch --unshallow`, or check out with "
    "`fetch-depth: 0` (GitHub Actions) or `GIT_DEPTH: 0` (GitLab CI)."
)


@dataclass(frozen=True, slots=True)
class Repository:
    """A git repository on disk: the user's checkout, or a bare one of poolsync's own."""

    git: Git
    work_tree: Path | None

    @classmethod
    def containing(cls, folder: Path) -> "Repository":
        """The user's repository, from any folder in its work tree."""
        found = Git(folder).attempt("rev-parse", "--show-toplevel")
        if "not a git repository" in found.said:
            raise GitError(
                f"{folder} is not in a git repository.",
                "Run `git init` there, or give -C a folder that is in one.",
            )
        if not found.ok:
            raise GitError(f"git cannot use the repository at {folder}.", said=found.said)
        root = Path(found.text).resolve()
        return cls(Git(root), root)

    @classmethod
    def bare(cls, folder: Path) -> "Repository":
        """A bare repository that this process alone uses, made if it is not there."""
        folder.mkdir(parents=True, exist_ok=True)
        remove_leftovers(folder)
        git = Git(folder.resolve(), bare=True)
        git.run("init", "--quiet", "--bare", "--template=")
        # A detached clean-up would outlive the time limit, and be nobody's child to reap.
        git.run("config", "gc.autoDetach", "false")
        return cls(git, None)

    def setting(self, key: str, kind: str | None = None) -> str | None:
        found = self.git.attempt("config", *([f"--type={kind}"] if kind else []), "--get", key)
        return found.text if found.ok else None

    def git_path(self, name: str) -> Path:
        """Where git keeps a file of its own, as `core.hooksPath` and linked work trees have it."""
        return self.git.folder / self.git.run("rev-parse", "--git-path", name).text

    @property
    def shallow(self) -> bool:
        return self.git.run("rev-parse", "--is-shallow-repository").text == "true"

    def find(self, ref: str) -> str | None:
        """The commit that a ref names, if any."""
        _refuse_option(ref, "ref")
        found = self.git.attempt(
            "rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}"
        )
        return found.text if found.ok and found.text.isalnum() else None

    def resolve(self, ref: str) -> str:
        if commit := self.find(ref):
            return commit
        if self.work_tree and not self.find("HEAD"):
            raise GitError("this branch has no commits yet.", "Commit the fleet's files first.")
        if self.find(f"refs/remotes/origin/{ref}"):
            way_out = f"Did you mean origin/{ref}?"
        else:
            way_out = "Check its spelling, or fetch it." + (f" {_DEEPEN}" if self.shallow else "")
        raise GitError(f'"{scrub(ref)}" names no commit in this repository.', way_out)

    def branch(self) -> str | None:
        """The branch that is checked out, or None with a detached head."""
        found = self.git.attempt("symbolic-ref", "--quiet", "HEAD")
        return found.text.removeprefix("refs/heads/") if found.ok else None

    def branch_ref(self, name: str) -> str:
        """The full ref of a branch, once its name is known to be one."""
        _refuse_option(name, "branch")
        ref = f"refs/heads/{name}"
        if name == "HEAD" or not self.git.attempt("check-ref-format", ref).ok:
            raise GitError(
                f'"{scrub(name)}" is not a valid branch name.',
                "Use one such as poolsync/tolerations.",
            )
        return ref

    def merge_base(self, ref: str, head: str = "HEAD") -> str:
        found = self.git.attempt("merge-base", self.resolve(ref), self.resolve(head))
        if found.ok:
            return found.text
        way_out = _DEEPEN if self.shallow else "Name the branch that this one was started from."
        raise GitError(f"{ref} and {head} have no commit in common here.", way_out)

    def contains(self, commit: str, ancestor: str) -> bool:
        return (
            commit == ancestor
            or self.git.attempt("merge-base", "--is-ancestor", "--", ancestor, commit).ok
        )

    def published(self, commit: str) -> bool:
        """Whether a remote's branch held the commit when it was last fetched."""
        return not self.git.run("rev-list", "-1", self.resolve(commit), "--not", "--remotes").text

    def revision(self, ref: str, submodules: Submodules | None = None) -> Revision:
        return Revision(self.git, self.resolve(ref), self.work_tree, submodules=submodules)

    def tree(self, ref: str, prefix: str = "", submodules: Submodules | None = None) -> Tree:
        """The fleet at a commit. `prefix` is its folder, from the repository's root."""
        return Tree(self.revision(ref, submodules), prefix)


def remove_leftovers(bare: Path) -> None:
    """The locks and partial packs that a killed or failed git leaves. None may be running there."""
    for pattern in ("*.lock", "refs/**/*.lock", "objects/*.lock", "objects/pack/tmp_*"):
        for file in bare.glob(pattern):
            with contextlib.suppress(OSError):
                file.unlink()


def remote_urls(root: Path) -> set[str]:
    """The URLs of a checkout's remotes, both as they were typed and as `insteadOf` rewrites them.

    A folder that is not the top of a checkout has none.
    """
    if not (root / ".git").exists():
        return set()
    typed = Git(root).attempt("config", "--get-regexp", r"^remote\..*url$").text.splitlines()
    rewritten = Git(root).attempt("remote", "-v").text.splitlines()
    return {url for row in typed + rewritten for url in row.split()[1:2]}


def _refuse_option(name: str, noun: str) -> None:
    if not name or name.startswith("-") or not name.isprintable():
        raise GitError(
            f"{scrub(name)!r} is not a {noun}: it is empty, has a control character or looks like "
            "an option.",
            "Give a name such as main.",
        )
