"""GitLab's REST API, on gitlab.com and self-managed."""

from collections.abc import Iterator
from typing import Any, ClassVar

from gitops.repo.forges.forge import Forge


class GitLab(Forge):
    """A project on GitLab."""

    api_path = "/api/v4"
    tokens = ("GITLAB_TOKEN",)
    needs = "the `api` scope and the Developer role in the project; a CI job's own token has not"
    most_bytes = 1_000_000
    requests_path = "/projects/{id}/merge_requests"
    comments_path = "/projects/{id}/merge_requests/{number}/notes"
    comment_path = "/projects/{id}/merge_requests/{number}/notes/{comment}"
    request_fields = ("iid", "web_url", "title", "description")
    edit_method = "PUT"
    closing: ClassVar = {"state_event": "close"}

    def _between(self, branch: str, base: str) -> dict[str, object]:
        return {"source_branch": branch, "target_branch": base, "remove_source_branch": True}

    def _open(self, branch: str, base: str | None) -> Iterator[Any]:
        query = {"source_branch": branch, **({"target_branch": base} if base else {})}
        for merge in self.api.pages(self._path(self.requests_path), state="opened", **query):
            if merge["source_project_id"] == merge["target_project_id"]:
                yield merge

    def _own_comments(self, number: int) -> dict[int, str]:
        account = self.api.call("GET", "/user")["id"]
        path = self._path(self.comments_path, number)
        # Oldest first, so that a note written meanwhile does not shift the pages.
        notes = self.api.pages(path, sort="asc", order_by="created_at")
        ours = (note for note in notes if note["author"]["id"] == account and not note["system"])
        return {note["id"]: note["body"] for note in ours}
