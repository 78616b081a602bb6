"""Fetches the other repositories that a fleet needs, under the rules of its own."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from gitops.controller.failures import StalledError
from gitops.model.errors import InputError
from gitops.model.secrets import scrubbed
from gitops.repo.credentials import Credentials
from gitops.repo.errors import GitError, RemoteUnreachableError
from gitops.repo.fetched import Access, cached, fetched_now
from gitops.repo.git import Git
from gitops.repo.repository import Repository
from gitops.repo.revision import Revision
from gitops.repo.signatures import Signers

PoolCommits = Mapping[tuple[str, str], str]
"""The commits that pools were read from, by the URL and ref of their repository."""

_OVER_HTTP = (
    "The password of spec.git.secretRef is sent only to the host of spec.git.url, and must be "
    "able to read both repositories."
)
_OVER_SSH = "Over SSH it needs identity and known_hosts in the Secret of spec.git.secretRef."


class OtherRepositories:
    """The repositories of pools and submodules, as they are during one pass of the git loop."""

    def __init__(
        self,
        fleet_url: str,
        credentials: Credentials,
        signers: Signers | None,
        protocols: Callable[[str, str], tuple[str, ...]],
        cache: Path,
        remembered: PoolCommits | None,
    ) -> None:
        """With `remembered`, only the cache is asked."""
        self._fleet_url, self._credentials, self._signers = fleet_url, credentials, signers
        self._protocols, self._cache, self._remembered = protocols, cache, remembered
        self._fetched: dict[tuple[str, str], Revision | GitError] = {}

    def pools(self, url: str, ref: str) -> Revision:
        """Each is asked for once, even if that fails."""
        if (url, ref) not in self._fetched:
            self._fetched[url, ref] = self._ask(url, ref)
        if isinstance(found := self._fetched[url, ref], GitError):
            raise found
        return found

    def submodule(self, url: str, commit: str) -> Git:
        """The commit that pins it vouches for it."""
        try:
            return self._fetch(url, commit, "its URL in .gitmodules").git
        except StalledError as error:
            raise InputError(error.message) from None
        except GitError as error:
            way_out = f"Check that URL, and that the commit is pushed. {_access(url)}"
            raise GitError(error.cause, way_out) from None

    def _fetch(self, url: str, ref: str, name: str) -> Revision:
        access = Access(self._credentials_for(url), self._protocols(url, name))
        if self._remembered is None:
            return fetched_now(url, ref, self._cache, self._cache, access)
        return cached(self._cache, self._remembered.get((scrubbed(url), ref), ref))

    def _ask(self, url: str, ref: str) -> Revision | GitError:
        try:
            revision = self._fetch(url, ref, "the git URL under pools")
        except GitError as error:
            return RemoteUnreachableError(
                f"the pools in {scrubbed(url)} at {ref} could not be fetched: "
                f"{error.cause.rstrip('.')}.",
                f"Check them in poolsync.yaml. {_access(url)}",
            )
        # The fleet's signed commit vouches for a commit that it names in full.
        if self._signers and ref != revision.commit:
            repository = Repository(revision.git, None)
            if objection := self._signers.objection(repository, revision.commit):
                raise StalledError(
                    "UnverifiedCommit",
                    f"commit {revision.commit[:10]} of {scrubbed(url)} {objection}. Push a signed "
                    "commit on top of it, or list its key in the Secret of spec.git.verify.",
                )
        return revision

    def _credentials_for(self, url: str) -> Credentials:
        """A commit must not be able to send the token elsewhere. Known hosts bound an SSH key."""
        if _origin(url) == _origin(self._fleet_url):
            return self._credentials
        return replace(self._credentials, token=None, certificate_authority=None)


def _access(url: str) -> str:
    return _OVER_SSH if url.startswith("ssh://") or "://" not in url else _OVER_HTTP


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.rpartition("@")[2].lower()
