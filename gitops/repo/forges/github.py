"""GitHub's REST API, on github.com and on GitHub Enterprise."""

from collections.abc import Iterator
from typing import Any, ClassVar
from urllib.parse import urlsplit

from gitops.repo.errors import ForgeDeniedError
from gitops.repo.forges.forge import Forge


class GitHub(Forge):
    """A repository on GitHub."""

    api_path = "/api/v3"
    tokens = ("GITHUB_TOKEN", "GH_TOKEN")
    needs = "access to the repository, with `pull-requests: write`"
    headers: ClassVar = {"Accept": "application/vnd.github+json"}
    most_bytes = 65_536
    requests_path = "/repos/{project}/pulls"
    comments_path = "/repos/{project}/issues/{number}/comments"
    comment_path = "/repos/{project}/issues/comments/{comment}"
    request_fields = ("number", "html_url", "title", "body")
    edit_method = "PATCH"
    closing: ClassVar = {"state": "closed"}

    @classmethod
    def locate(cls, site: str, path: str) -> tuple[str, str]:
        host = urlsplit(site).hostname or ""
        if host == "github.com" or host.endswith(".ghe.com"):
            return f"https://api.{host}", path
        return super().locate(site, path)

    def _between(self, branch: str, base: str) -> dict[str, object]:
        return {"head": branch, "base": base}

    def _open(self, branch: str, base: str | None) -> Iterator[Any]:
        query = {"state": "open", "head": f"{self.project.partition('/')[0]}:{branch}"}
        query |= {"base": base} if base else {}
        for pull in self.api.pages(self._path(self.requests_path), **query):
            source, target = pull["head"], pull["base"]
            if source["ref"] == branch and (source["repo"] or {}).get("id") == target["repo"]["id"]:
                yield pull

    def _author(self) -> tuple[str, object]:
        """The field of a comment's `user` that marks it as ours, and the value."""
        try:
            return "id", self.api.call("GET", "/user")["id"]
        except ForgeDeniedError as error:
            if error.status != 403:
                raise
            # The token of a workflow or an app may not ask who it is, and comments as a bot.
            return "type", "Bot"

    def _own_comments(self, number: int) -> dict[int, str]:
        field, ours = self._author()
        return {
            comment["id"]: comment["body"] or ""
            for comment in self.api.pages(self._path(self.comments_path, number))
            if (comment["user"] or {}).get(field) == ours
        }
