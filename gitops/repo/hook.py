"""The pre-push hook: its script, and what each pushed branch is to be compared with."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from gitops.repo.errors import GitError
from gitops.repo.repository import Repository

# A graphical git client often has another PATH, hence the second line. -P keeps Python from
# importing out of the repository.
_SCRIPT = """\
#!/bin/sh
# Written by `poolsync hook install`. Skip it for one push with `git push --no-verify`.
command -v poolsync >/dev/null && exec poolsync hook run {fleets} -- "$@"
exec {python} -P -m gitops hook run {fleets} -- "$@"
"""
_WRITTEN = re.compile(r"exec (.+) -P -m gitops hook run (.+) -- \"\$@\"\n\Z")
_BRANCHES = "refs/heads/"


@dataclass(frozen=True, slots=True)
class Push:
    """One branch that `git push` is about to send, and the commit to compare it with."""

    branch: str
    commit: str
    base: str | None
    """What the remote has accepted already. None where it has nothing of this history."""


def install(repository: Repository, prefix: str) -> tuple[Path, bool]:
    """Guards the fleet at `prefix`, beside any that the hook guards already.

    Returns the hook's path, and whether it had to be written.
    """
    path = repository.git_path("hooks") / "pre-push"
    try:
        before = path.read_text(errors="replace") if path.is_file() else ""
        fleets = _guarded_by(before) if os.path.lexists(path) else []
        if fleets is None:
            raise GitError(
                f"{path} is another hook, and is left as it is.",
                "Have it run this line, with the input that git gives it:"
                f'\n  poolsync hook run {_options([prefix])} -- "$@"',
            )
        script = _SCRIPT.format(
            python=shlex.quote(sys.executable), fleets=_options({*fleets, prefix or "."})
        )
        if script == before and os.access(path, os.X_OK):
            return path, False
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"pre-push.{os.getpid()}")
        draft.write_text(script)
        draft.chmod(0o755)
        draft.replace(path)
    except OSError as error:
        raise GitError(
            f"{path} cannot be written: {error.strerror}.", "Check the folder, and core.hooksPath."
        ) from error
    return path, True


def pushes(repository: Repository, remote: str, lines: Iterable[str]) -> Iterator[Push]:
    """The branches in what git gives a pre-push hook. Tags and deletions bring no new state."""
    for line in filter(str.strip, lines):
        words = line.rsplit(maxsplit=3)
        if len(words) != 4:
            raise GitError("`hook run` takes its input from `git push`.", "Use `poolsync check`.")
        _, local, ref, theirs = words
        if ref.startswith(_BRANCHES) and local.strip("0"):
            commit = repository.resolve(local)
            base = _accepted(repository, remote, commit, theirs)
            yield Push(ref.removeprefix(_BRANCHES), commit, base)


def from_pre_commit(env: Mapping[str, str]) -> tuple[str, list[str]] | None:
    """The remote and git's line, where the pre-commit framework has read that line before us."""
    if not (ref := env.get("PRE_COMMIT_REMOTE_BRANCH")):
        return None
    local = env.get("PRE_COMMIT_TO_REF") or env.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    theirs = env.get("PRE_COMMIT_FROM_REF") or "0"
    return env.get("PRE_COMMIT_REMOTE_NAME", "origin"), [f"- {local} {ref} {theirs}"]


def _accepted(repository: Repository, remote: str, commit: str, theirs: str) -> str | None:
    def shared_with(refs: Iterable[str]) -> str | None:
        other = next(filter(None, map(repository.find, refs)), None)
        return (other and repository.git.attempt("merge-base", commit, other).text) or None

    trunk = shared_with(f"refs/remotes/{remote}/{name}" for name in ("HEAD", "main", "master"))
    if own := shared_with([theirs] if theirs.strip("0") else []):
        # What a branch took over from the trunk since its last push is not its doing.
        return trunk if trunk and not repository.contains(own, trunk) else own
    unpushed = repository.git.run(
        "rev-list", "--boundary", "--topo-order", commit, "--not", "--remotes"
    )
    if not unpushed.text:
        return trunk or commit
    return next((line[1:] for line in unpushed.text.split() if line.startswith("-")), None)


def _options(prefixes: Iterable[str]) -> str:
    return shlex.join(f"--fleet={prefix or '.'}" for prefix in sorted(prefixes))


def _guarded_by(script: str) -> list[str] | None:
    """The fleets in a script that is ours to the letter. One that was edited is its editor's."""
    found = _WRITTEN.search(script)
    if not found or script != _SCRIPT.format(python=found[1], fleets=found[2]):
        return None
    return [word.removeprefix("--fleet=") for word in shlex.split(found[2])]
