"""The REST API of Gitea, and of its fork Forgejo. It has GitHub's paths, and other habits."""

from collections.abc import Iterator
from typing import Any, ClassVar

from gitops.repo.forges.github import GitHub


class Gitea(GitHub):
    """A repository on Gitea or Forgejo."""

    api_path = "/api/v1"
    tokens = ("GITEA_TOKEN", "FORGEJO_TOKEN")
    needs = (
        "write access to the repository and its pull requests, with the scopes `write:repository`, "
        "`write:issue` and `read:user`; a job's own token may not open a request"
    )
    headers: ClassVar = {}

    @classmethod
    def locate(cls, site: str, path: str) -> tuple[str, str]:
        """A project is always `owner/name`, so anything before that is where Gitea is installed."""
        *below, owner, name = f"/{path}".split("/")
        return site + "/".join(below) + cls.api_path, f"{owner}/{name}"

    def _open(self, branch: str, base: str | None) -> Iterator[Any]:
        # No filter selects the head, and older versions have none for the base.
        query = {"state": "open", "limit": "50", **({"base_branch": base} if base else {})}
        for pull in self.api.pages(self._path(self.requests_path), **query):
            source, target = pull["head"], pull["base"]
            # Not `ref`, which a request loses when its branch is deleted.
            ours = source["label"] == branch and source["repo_id"] == target["repo_id"]
            if ours and base in (None, target["label"]):
                yield pull

    def _author(self) -> tuple[str, object]:
        return "id", self.api.call("GET", "/user")["id"]
