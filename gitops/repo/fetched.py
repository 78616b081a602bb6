"""Other people's repositories, one commit each, in a bounded cache that several runs may share."""

import contextlib
import hashlib
import os
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Final

from gitops.model.secrets import login_in
from gitops.repo.credentials import Credentials
from gitops.repo.disk import disk_error
from gitops.repo.errors import DiskError, GitError
from gitops.repo.git import Git, GitResult, configured_timeout
from gitops.repo.repository import Repository
from gitops.repo.revision import Revision
from gitops.repo.versions import highest, is_range

MAX_FETCHED_BYTES: Final = 2**30

_COPY = re.compile(r"[0-9a-f]{40,64}\.git")
_PINNED = re.compile(r"[0-9a-f]{40,64}|refs/tags/.+|v?\d+\.\d+\.\d+")
_ABBREVIATED = re.compile(r"[0-9a-f]{7,39}")
_REF = re.compile(r"\w[-+\w./@]*")
_BRANCH_LIFETIME_SECONDS = 3600
_IN_USE_SECONDS = 3600
_SEAL = "checksum"
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True, slots=True)
class Access:
    """How a repository may be reached."""

    credentials: Credentials = field(default_factory=Credentials)
    protocols: tuple[str, ...] = ("https", "http", "ssh")
    timeout: float = field(default_factory=configured_timeout)

    def call(self, git: Git, url: str, *arguments: str) -> GitResult:
        secrets = [self.credentials.token or "", *login_in(url)]
        with self.credentials.environment(url) as env:
            env["GIT_ALLOW_PROTOCOL"] = ":".join(self.protocols)
            result = replace(git, timeout=self.timeout).attempt(
                *arguments, env=env, secrets=secrets
            )
        if not result.ok:
            raise GitError(result.said.partition("\n")[0].removeprefix("fatal: ").rstrip("."))
        return result


def prefixed(prefix: str, version: str) -> str:
    """The ref for a version, or for a range of them, among the tags that begin with `prefix`."""
    return f"{prefix}:{version}" if prefix and is_range(version) else prefix + version


def fetched(url: str, ref: str, cache: Path, scratch: Path) -> Revision:
    """`ref` is a branch, a tag, a commit, HEAD, or a range of versions, which may be `prefixed`.

    If the cache cannot be written, the copy goes to `scratch`.
    """
    pointer = _pointer(url, ref)
    with contextlib.suppress(OSError, ValueError, GitError):
        age = time.time() - (cache / pointer).stat().st_mtime
        if _PINNED.fullmatch(ref) or age < _BRANCH_LIFETIME_SECONDS:
            return cached(cache, (cache / pointer).read_text())
    return _fetch_anew(url, ref, cache, scratch, Access())


def fetched_now(url: str, ref: str, cache: Path, scratch: Path, access: Access) -> Revision:
    """As `fetched`, but the cache answers only for the commit that the ref is at right now."""
    pointer, commit = _pointer(url, ref), ref if _COMMIT.fullmatch(ref) else None
    if not commit and not is_range(ref.rpartition(":")[2]):
        git = Git(Path("/"), bare=True)  # In no repository, so that none's config applies.
        rows = access.call(git, url, "ls-remote", "--", url, ref, f"{ref}^{{}}").text.splitlines()
        tips = {name: tip for tip, _, name in (row.partition("\t") for row in rows)}
        # In the order in which git tries them.
        names = (ref, f"refs/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref}")
        commit = next(
            (tips.get(f"{name}^{{}}", tips[name]) for name in names if name in tips), None
        )
        if not commit and not _ABBREVIATED.fullmatch(ref):
            raise GitError("it has no commits" if ref == "HEAD" else "it has no such branch or tag")
    with contextlib.suppress(OSError, ValueError, GitError):
        known = commit or (cache / pointer).read_text()
        if commit or known.startswith(ref):
            return cached(cache, known)
    return _fetch_anew(url, ref, cache, scratch, access)


def _pointer(url: str, ref: str) -> str:
    """The name of the file that says which commit this was."""
    if url.startswith("-") or not (is_range(ref.rpartition(":")[2]) or _REF.fullmatch(ref)):
        raise GitError("that is not the URL and ref of a repository")
    return hashlib.sha256(f"{url}\0{ref}".encode()).hexdigest()


def _fetch_anew(url: str, ref: str, cache: Path, scratch: Path, access: Access) -> Revision:
    with contextlib.suppress(OSError, DiskError):
        return _fetch_into(cache, url, ref, access)
    try:
        return _fetch_into(scratch, url, ref, access)
    except OSError as error:
        other = DiskError(f"{scratch} cannot be written: {error.strerror}.")
        raise disk_error(scratch, str(error)) or other from None


def _fetch_into(cache: Path, url: str, ref: str, access: Access) -> Revision:
    cache.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.TemporaryDirectory(dir=cache) as name:
        draft = Path(name)
        try:
            commit = _fetch(Repository.bare(draft / "git"), url, ref, access)
        except GitError as error:
            raise disk_error(cache, error.message) or error from None
        (draft / "git" / _SEAL).write_bytes(_checksum(draft / "git"))
        copy = cache / f"{commit}.git"
        # It is there already if another ref, or another run, brought the same commit.
        if copy.exists() and not _is_whole(copy):
            copy.rename(draft / "damaged")
        with contextlib.suppress(OSError):
            (draft / "git").rename(copy)
        (draft / "pointer").write_text(commit)
        (draft / "pointer").replace(cache / _pointer(url, ref))
        revision = cached(cache, commit)
        for unused in _beyond_the_bound(cache):
            with contextlib.suppress(OSError):
                unused.rename(draft / unused.name)
    return revision


def cached(cache: Path, commit: str) -> Revision:
    """A commit that was fetched before. No remote is asked."""
    copy = cache / f"{commit}.git"
    if not _COPY.fullmatch(f"{commit}.git") or not _is_whole(copy):
        raise GitError("the cache has no whole copy of it")
    with contextlib.suppress(OSError):
        os.utime(copy)
    return Revision(Git(copy.absolute(), bare=True), commit)


def _is_whole(copy: Path) -> bool:
    try:
        return (copy / _SEAL).read_bytes() == _checksum(copy)
    except OSError:
        return False


def _checksum(copy: Path) -> bytes:
    """`git fsck` would take longer, and refuses oddities that many histories have."""
    digest = hashlib.sha256()
    for path in sorted(copy.rglob("*")):
        if path.name != _SEAL:
            digest.update(bytes(path.relative_to(copy)))
            if path.is_file():
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.digest()


def _beyond_the_bound(cache: Path) -> Iterator[Path]:
    """The copies that were used longest ago, except any that a run may still be reading."""
    copies = []
    for copy in cache.iterdir():
        with contextlib.suppress(OSError):
            if _COPY.fullmatch(copy.name):
                size = sum(file.lstat().st_size for file in copy.rglob("*"))
                copies.append((time.time() - copy.stat().st_mtime, size, copy))
    room = MAX_FETCHED_BYTES
    for idle, size, copy in sorted(copies):
        if (room := room - size) < 0 and idle > _IN_USE_SECONDS:
            yield copy


def _fetch(repository: Repository, url: str, ref: str, access: Access) -> str:
    call = partial(access.call, repository.git, url)
    prefix, _, wanted = ref.rpartition(":")
    if is_range(wanted):
        rows = call("ls-remote", "--tags", "--refs", "--", url).text.splitlines()
        if not (tag := highest((row.partition(f"refs/tags/{prefix}")[2] for row in rows), wanted)):
            raise GitError("no tag is in that range")
        ref = f"refs/tags/{prefix}{tag}"
    # FETCH_HEAD would keep the URL, and any token in it.
    fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
    try:
        call(*fetch, "--depth=1", "--", url, f"{ref}:refs/fetched")
    except GitError as error:
        if not _ABBREVIATED.fullmatch(ref) and "unadvertised object" not in error.cause:
            raise
        # A server gives a commit only by its full name, and an old one only if it is a tip.
        call(*fetch, "--", url, "refs/heads/*:refs/heads/*")
        if not (commit := repository.find(ref)):
            raise GitError("no branch of it has that commit") from None
        return commit
    return repository.resolve("refs/fetched")
