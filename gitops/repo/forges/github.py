"""GitHub's REST API, on github.com and on GitHub Enterprise."""

from typing import Any, Final
from urllib.parse import quote

from gitops.repo.errors import ForgeDeniedError
from gitops.repo.forges.forge import Comment, Forge, Request

HEADERS: Final = {"Accept": "application/vnd.github+json"}
NEEDS: Final = "access to the repository, with `pull-requests: write`"


class GitHub(Forge):
    most_bytes = 65_536

    @property
    def _root(self) -> str:
        return f"/repos/{quote(self.project)}"

    def _find(self, branch: str, base: str | None) -> Request | None:
        query = {"state": "open", "head": f"{self.project.partition('/')[0]}:{branch}"}
        for pull in self.api.pages(
            f"{self._root}/pulls", **query, **({"base": base} if base else {})
        ):
            source, target = pull["head"], pull["base"]
            if source["ref"] == branch and (source["repo"] or {}).get("id") == target["repo"]["id"]:
                return _request(pull)
        return None

    def _open(self, branch: str, base: str, title: str, body: str) -> Request:
        fields = {"head": branch, "base": base, "title": title, "body": body}
        return _request(self.api.call("POST", f"{self._root}/pulls", fields))

    def _update(self, number: int, title: str, body: str) -> Request:
        fields = {"title": title, "body": body}
        return _request(self.api.call("PATCH", f"{self._root}/pulls/{number}", fields))

    def _close(self, number: int) -> None:
        self.api.call("PATCH", f"{self._root}/pulls/{number}", {"state": "closed"})

    def _own_comments(self, number: int) -> list[Comment]:
        try:
            field, ours = "id", self.api.call("GET", "/user")["id"]
        except ForgeDeniedError as error:
            if error.status != 403:
                raise
            # The token of a workflow or an app may not ask who it is, and comments as a bot.
            field, ours = "type", "Bot"
        return [
            Comment(comment["id"], comment["body"] or "")
            for comment in self.api.pages(f"{self._root}/issues/{number}/comments")
            if (comment["user"] or {}).get(field) == ours
        ]

    def _comment(self, number: int, body: str) -> None:
        self.api.call("POST", f"{self._root}/issues/{number}/comments", {"body": body})

    def _edit_comment(self, number: int, comment: int, body: str) -> None:
        self.api.call("PATCH", f"{self._root}/issues/comments/{comment}", {"body": body})

    def _delete_comment(self, number: int, comment: int) -> None:
        self.api.call("DELETE", f"{self._root}/issues/comments/{comment}")


def _request(pull: Any) -> Request:
    return Request(pull["number"], pull["html_url"], pull["title"], pull["body"] or "")
