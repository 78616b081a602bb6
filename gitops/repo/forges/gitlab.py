"""GitLab's REST API, on gitlab.com and self-managed."""

from typing import Any, Final
from urllib.parse import quote

from gitops.repo.forges.forge import Comment, Forge, Request

NEEDS: Final = "the `api` scope and the Developer role in the project; a CI job's own token has not"


class GitLab(Forge):
    most_bytes = 1_000_000

    @property
    def _root(self) -> str:
        return f"/projects/{quote(self.project, safe='')}/merge_requests"

    def _find(self, branch: str, base: str | None) -> Request | None:
        query = {"source_branch": branch, **({"target_branch": base} if base else {})}
        for merge in self.api.pages(self._root, state="opened", **query):
            if merge["source_project_id"] == merge["target_project_id"]:
                return _request(merge)
        return None

    def _open(self, branch: str, base: str, title: str, body: str) -> Request:
        branches = {"source_branch": branch, "target_branch": base, "remove_source_branch": True}
        fields = {**branches, "title": title, "description": body}
        return _request(self.api.call("POST", self._root, fields))

    def _update(self, number: int, title: str, body: str) -> Request:
        fields = {"title": title, "description": body}
        return _request(self.api.call("PUT", f"{self._root}/{number}", fields))

    def _close(self, number: int) -> None:
        self.api.call("PUT", f"{self._root}/{number}", {"state_event": "close"})

    def _own_comments(self, number: int) -> list[Comment]:
        account = self.api.call("GET", "/user")["id"]
        # Oldest first, so that a note written meanwhile does not shift the pages.
        notes = self.api.pages(f"{self._root}/{number}/notes", sort="asc", order_by="created_at")
        return [
            Comment(note["id"], note["body"])
            for note in notes
            if note["author"]["id"] == account and not note["system"]
        ]

    def _comment(self, number: int, body: str) -> None:
        self.api.call("POST", f"{self._root}/{number}/notes", {"body": body})

    def _edit_comment(self, number: int, comment: int, body: str) -> None:
        self.api.call("PUT", f"{self._root}/{number}/notes/{comment}", {"body": body})

    def _delete_comment(self, number: int, comment: int) -> None:
        self.api.call("DELETE", f"{self._root}/{number}/notes/{comment}")


def _request(merge: Any) -> Request:
    return Request(merge["iid"], merge["web_url"], merge["title"], merge["description"] or "")
