"""Other people's repositories, one commit each, in a cache that several runs may share."""

import contextlib
import hashlib
import re
import tempfile
import time
from pathlib import Path

from gitops.model.versions import highest, is_range
from gitops.repo.errors import GitError
from gitops.repo.git import Git, Result, configured_timeout
from gitops.repo.repository import Repository
from gitops.repo.revision import Revision
from gitops.repo.scrub import scrub, secrets_in

_PINNED = re.compile(r"[0-9a-f]{40,64}|refs/tags/.+|v?\d+\.\d+\.\d+")
_ABBREVIATED = re.compile(r"[0-9a-f]{7,39}")
_REF = re.compile(r"\w[-+\w./@]*")
_BRANCH_LIFETIME_SECONDS = 3600
_PROTOCOLS = {"GIT_ALLOW_PROTOCOL": "https:http:ssh"}


def fetched(url: str, ref: str, cache: Path) -> Revision:
    """`ref` is a branch, a tag, a commit, HEAD, or a range of versions."""
    if url.startswith("-") or not (is_range(ref) or _REF.fullmatch(ref)):
        raise GitError("that is not the URL and ref of a repository")
    pointer = cache / hashlib.sha256(f"{url}\0{ref}".encode()).hexdigest()
    with contextlib.suppress(OSError, GitError):
        age = time.time() - pointer.stat().st_mtime
        if _PINNED.fullmatch(ref) or age < _BRANCH_LIFETIME_SECONDS:
            return _revision(cache, pointer.read_text())
    try:
        cache.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            commit = _fetch(Repository.bare(Path(folder, "git")), url, ref)
            # It is there already if another ref, or another run, brought the same commit.
            with contextlib.suppress(OSError):
                Path(folder, "git").rename(cache / f"{commit}.git")
            Path(folder, "pointer").write_text(commit)
            Path(folder, "pointer").replace(pointer)
    except OSError as error:
        raise GitError(f"{cache} cannot be written ({error.strerror})") from None
    return _revision(cache, commit)


def _revision(cache: Path, commit: str) -> Revision:
    return Revision(Git(cache / f"{commit}.git", configured_timeout()), commit)


def _fetch(repository: Repository, url: str, ref: str) -> str:
    def call(*arguments: str) -> Result:
        result = repository.git.attempt(*arguments, env=_PROTOCOLS, secrets=secrets_in(url))
        if not result.ok:
            said = scrub(result.said, secrets_in(url)).partition("\n")[0]
            raise GitError(said.removeprefix("fatal: ").rstrip("."))
        return result

    if is_range(ref):
        rows = call("ls-remote", "--tags", "--refs", "--", url).text.splitlines()
        if not (tag := highest((row.partition("refs/tags/")[2] for row in rows), ref)):
            raise GitError("no tag is in that range")
        ref = f"refs/tags/{tag}"
    # FETCH_HEAD would keep the URL, and any token in it.
    fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
    try:
        call(*fetch, "--depth=1", "--", url, f"{ref}:refs/fetched")
    except GitError:
        if not _ABBREVIATED.fullmatch(ref):
            raise
        # A server gives a commit only by its full name.
        call(*fetch, "--", url, "refs/heads/*:refs/heads/*")
        return repository.resolve(ref)
    return repository.resolve("refs/fetched")
