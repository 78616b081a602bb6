"""Fetches the other repositories that a fleet takes pools from, under the rules of its own."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from gitops.controller.failures import StalledError
from gitops.model.secrets import scrubbed
from gitops.repo.credentials import Credentials
from gitops.repo.errors import GitError, RemoteUnreachableError
from gitops.repo.fetched import Access, fetched_now
from gitops.repo.repository import Repository
from gitops.repo.revision import Revision
from gitops.repo.signatures import Signers


class PoolSource:
    """The repositories of pools, as they are during one pass of the git loop."""

    def __init__(
        self,
        fleet_url: str,
        credentials: Credentials,
        signers: Signers | None,
        protocols: Callable[[str], tuple[str, ...]],
        cache: Path,
        scratch: Path,
    ) -> None:
        self._fleet_url, self._credentials, self._signers = fleet_url, credentials, signers
        self._protocols, self._cache, self._scratch = protocols, cache, scratch
        self._fetched: dict[tuple[str, str], Revision | GitError] = {}

    def fetch(self, url: str, ref: str) -> Revision:
        """Each is asked for once, even if that fails."""
        if (url, ref) not in self._fetched:
            self._fetched[url, ref] = self._ask(url, ref)
        if isinstance(found := self._fetched[url, ref], GitError):
            raise found
        return found

    def _ask(self, url: str, ref: str) -> Revision | GitError:
        access = Access(self._credentials_for(url), self._protocols(url))
        try:
            revision = fetched_now(url, ref, self._cache, self._scratch, access)
        except GitError as error:
            return RemoteUnreachableError(
                f"the pools in {scrubbed(url)} at {ref} could not be fetched: "
                f"{error.cause.rstrip('.')}.",
                "Check them in poolsync.yaml. The password of spec.git.secretRef is sent only to "
                "the host of spec.git.url, and must be able to read both repositories.",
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


def _origin(url: str) -> tuple[str, str]:
    parts = urlsplit(url)
    return parts.scheme, parts.netloc.rpartition("@")[2].lower()
