"""What a command can tell from its environment: the forge, its token, and the CI job's request."""

import contextlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from gitops.repo.errors import ForgeDeniedError, ForgeError
from gitops.repo.forges.connect import FORGES, ForgeLocation, checked_kind, connect
from gitops.repo.forges.forge import Forge


@dataclass(frozen=True, slots=True)
class CiJob:
    """A job of GitLab CI, or of the Actions of GitHub, Gitea or Forgejo."""

    kind: str
    api_url: str
    host: str | None
    project: str | None
    branch: str | None
    request: int | None
    request_project: str | None = None
    """Where the request is, if the job runs in a fork."""


@dataclass(frozen=True, slots=True)
class CiEnvironment:
    """A command's environment variables, read for the CI job and the forge's token."""

    env: Mapping[str, str] = field(repr=False)

    @property
    def job(self) -> CiJob | None:
        get = self.env.get
        if api_url := get("GITHUB_API_URL"):
            ref = get("GITHUB_REF", "")
            pull = re.fullmatch(r"refs/pull/(\d+)/\w+", ref)
            pushed = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
            host = urlsplit(get("GITHUB_SERVER_URL", "")).hostname
            number = int(pull[1]) if pull else None
            # The runners of Gitea and Forgejo set GitHub's variables.
            kind = "gitea" if api_url.rstrip("/").endswith(FORGES["gitea"].api_path) else "github"
            return CiJob(kind, api_url, host, get("GITHUB_REPOSITORY"), pushed, number)
        if api_url := get("CI_API_V4_URL"):
            # A branch pipeline knows its requests only as a list, such as `group/name!4,...`.
            project, _, iid = get("CI_OPEN_MERGE_REQUESTS", "").partition(",")[0].rpartition("!")
            iid = get("CI_MERGE_REQUEST_IID", iid)
            return CiJob(
                "gitlab",
                api_url,
                get("CI_SERVER_HOST"),
                get("CI_PROJECT_PATH"),
                get("CI_COMMIT_BRANCH"),
                int(iid) if iid.isdecimal() else None,
                get("CI_MERGE_REQUEST_PROJECT_PATH", project),
            )
        return None

    def forge(self, url: str) -> Forge:
        """The forge of a remote. The job's, unless the remote is plainly on another."""
        hosted, job = None, self.job
        with contextlib.suppress(ForgeError):
            hosted = ForgeLocation.at(url)
        if job and hosted and hosted.kind and hosted.host != job.host:
            job = None
        kind = checked_kind(
            self.env.get("POOLSYNC_FORGE") or (job.kind if job else ForgeLocation.at(url).kind)
        )
        names = ("POOLSYNC_FORGE_TOKEN", *FORGES[kind].tokens)
        if job and job.kind == "gitea":
            # Only there is it Gitea's token. Elsewhere it is one that Gitea must not see.
            names += ("GITHUB_TOKEN",)
        if not (token := next(filter(None, map(self.env.get, names)), None)):
            raise ForgeDeniedError(
                "there is no token for the forge.", f"Set {names[1]} or {names[0]}."
            )
        return connect(
            url,
            token,
            kind=kind,
            api_url=self.env.get("POOLSYNC_FORGE_API") or (job.api_url if job else None),
            project=job.project if job and not hosted else None,
        )
