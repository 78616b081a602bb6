"""GitHub's REST API, on github.com and on GitHub Enterprise."""

from typing import ClassVar, Final

from gitops.repo.errors import ForgeDeniedError
from gitops.repo.forges.forge import Forge, Request

HEADERS: Final = {"Accept": "application/vnd.github+json"}
NEEDS: Final = "access to the repository, with `pull-requests: write`"


class GitHub(Forge):
    """A repository on GitHub."""

    most_bytes = 65_536
    requests_path = "/repos/{project}/pulls"
    comments_path = "/repos/{project}/issues/{number}/comments"
    comment_path = "/repos/{project}/issues/comments/{comment}"
    request_fields = ("number", "html_url", "title", "body")
    edit_method = "PATCH"
    closing: ClassVar = {"state": "closed"}

    def _between(self, branch: str, base: str) -> dict[str, object]:
        return {"head": branch, "base": base}

    def _find(self, branch: str, base: str | None) -> Request | None:
        query = {"state": "open", "head": f"{self.project.partition('/')[0]}:{branch}"}
        query |= {"base": base} if base else {}
        for pull in self.api.pages(self._path(self.requests_path), **query):
            source, target = pull["head"], pull["base"]
            if source["ref"] == branch and (source["repo"] or {}).get("id") == target["repo"]["id"]:
                return self._request(pull)
        return None

    def _own_comments(self, number: int) -> dict[int, str]:
        try:
            field, ours = "id", self.api.call("GET", "/user")["id"]
        except ForgeDeniedError as error:
            if error.status != 403:
                raise
            # The token of a workflow or an app may not ask who it is, and comments as a bot.
            field, ours = "type", "Bot"
        return {
            comment["id"]: comment["body"] or ""
            for comment in self.api.pages(self._path(self.comments_path, number))
            if (comment["user"] or {}).get(field) == ours
        }
