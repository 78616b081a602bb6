"""Makes commits from objects alone, so that nothing staged or unstaged can get into one, and
tells poolsync's own commits from everyone else's."""

import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gitops.repo.errors import GitError
from gitops.repo.repository import Repository

_FALLBACK_IDENTITY = {"name": "poolsync", "email": "poolsync@noreply.invalid"}
# A digest of the change. A commit that someone has amended no longer matches, and is theirs.
_SEAL = "Poolsync-Edits"
_TRAILER = re.compile(r"^(Poolsync-\w+): (\S+)$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Commit:
    """A git commit, with its parents, its author and its message."""

    id: str
    tree: str
    parents: tuple[str, ...]
    author: str
    email: str
    date: str
    message: str

    @property
    def trailers(self) -> dict[str, str]:
        return dict(_TRAILER.findall(self.message))

    def __str__(self) -> str:
        subject = self.message.partition("\n")[0]
        return f"{self.id[:10]} ({subject!r}, by {self.author})"


def history(repository: Repository, *selection: str) -> list[Commit]:
    """The commits that `git rev-list` selects, oldest first."""
    layout = "--format=%x00%H%x00%T%x00%P%x00%an%x00%ae%x00%aI%x00%B%x00"
    options = ("--reverse", "--topo-order", "--encoding=UTF-8", layout)
    fields = repository.git.run("rev-list", *options, *selection, "--").fields
    rows = (fields[start + 1 : start + 8] for start in range(0, len(fields), 8))
    return [Commit(row[0], row[1], tuple(row[2].split()), *row[3:]) for row in rows]


def is_ours(repository: Repository, commit: Commit) -> bool:
    seal = commit.trailers.get(_SEAL)
    if seal is None or len(commit.parents) != 1:
        return False
    return seal == _digest(repository, commit.parents[0], commit.tree)


def commit_files(
    repository: Repository,
    parent: str,
    files: Mapping[str, bytes],
    message: str,
    trailers: Mapping[str, str] | None = None,
) -> str:
    """A new commit: `parent` with new contents for some of its files, by paths from the root.

    No branch moves.
    """
    git, rows = repository.git, []
    revision = repository.revision(parent)
    for path, contents in sorted(files.items()):
        entry = revision.entry(path)
        if entry is None and revision.kind(path):
            raise GitError(
                f"{path} is in a submodule.", "Run `poolsync sync`, and commit it there."
            )
        blob = git.run("hash-object", "-w", "--stdin", stdin=contents).text
        rows.append(f"{entry.mode if entry else '100644'} {blob}\t{path}\0")
    with _scratch_index(repository, revision.commit) as env:
        git.run("update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)), env=env)
        tree = git.run("write-tree", env=env).text
    sealed = {**(trailers or {}), _SEAL: _digest(repository, revision.commit, tree)}
    footer = "".join(f"{key}: {value}\n" for key, value in sealed.items())
    return _commit(repository, tree, revision.commit, f"{message.rstrip()}\n\n{footer}", {})


def replay(repository: Repository, commit: Commit, onto: str) -> str | None:
    """`commit` made again on `onto`, as a rebase would. None if the two conflict."""
    git = repository.git
    patch = git.run("diff-tree", "-p", "--binary", "--full-index", commit.parents[0], commit.id)
    with _scratch_index(repository, onto) as env:
        apply = ("apply", "--cached", "--3way", "--whitespace=nowarn")
        if patch.output and not git.attempt(*apply, stdin=patch.output, env=env).ok:
            return None
        tree = git.run("write-tree", env=env).text
    if patch.output and tree == git.run("rev-parse", f"{onto}^{{tree}}").text:
        return onto
    author = {
        "GIT_AUTHOR_NAME": commit.author,
        "GIT_AUTHOR_EMAIL": commit.email,
        "GIT_AUTHOR_DATE": commit.date,
    }
    return _commit(repository, tree, onto, commit.message, author)


@contextmanager
def _scratch_index(repository: Repository, commit: str) -> Iterator[dict[str, str]]:
    with tempfile.TemporaryDirectory(prefix="poolsync-") as folder:
        env = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        repository.git.run("read-tree", commit, env=env)
        yield env


def _digest(repository: Repository, parent: str, tree: str) -> str:
    change = repository.git.run("diff-tree", "-r", "-z", "--no-abbrev", parent, tree).output
    return hashlib.sha256(change).hexdigest()[:16]


def _commit(
    repository: Repository, tree: str, parent: str, message: str, author: Mapping[str, str]
) -> str:
    # Unlike `git commit`, this command does not read commit.gpgSign by itself.
    sign = ["-S"] if repository.setting("commit.gpgSign", "bool") == "true" else []
    env = {**_missing_identity(repository), **author}
    made = repository.git.attempt(
        "commit-tree", *sign, "-p", parent, tree, stdin=os.fsencode(message), env=env
    )
    if not made.ok:
        way_out = "Check that your signing key is there and unlocked." if sign else ""
        raise GitError("git could not make the commit.", way_out, made.said)
    return made.text


def _missing_identity(repository: Repository) -> dict[str, str]:
    """Ours, wherever git would fail or guess one from the name of a CI runner."""
    listing = repository.git.attempt("config", "-z", "--get-regexp", r"^(user|author|committer)\.")
    configured = {key for key, _, value in (row.partition("\n") for row in listing.fields) if value}
    if os.environ.get("EMAIL"):
        configured.add("user.email")
    return {
        variable: fallback
        for role in ("author", "committer")
        for part, fallback in _FALLBACK_IDENTITY.items()
        if not os.environ.get(variable := f"GIT_{role}_{part}".upper())
        and not configured & {f"user.{part}", f"{role}.{part}"}
    }
