"""GitLab's REST API, on gitlab.com and self-managed."""

from typing import ClassVar, Final

from gitops.repo.forges.forge import Forge, Request

NEEDS: Final = "the `api` scope and the Developer role in the project; a CI job's own token has not"


class GitLab(Forge):
    """A project on GitLab."""

    most_bytes = 1_000_000
    requests_path = "/projects/{id}/merge_requests"
    comments_path = "/projects/{id}/merge_requests/{number}/notes"
    comment_path = "/projects/{id}/merge_requests/{number}/notes/{comment}"
    request_fields = ("iid", "web_url", "title", "description")
    edit_method = "PUT"
    closing: ClassVar = {"state_event": "close"}

    def _between(self, branch: str, base: str) -> dict[str, object]:
        return {"source_branch": branch, "target_branch": base, "remove_source_branch": True}

    def _find(self, branch: str, base: str | None) -> Request | None:
        query = {"source_branch": branch, **({"target_branch": base} if base else {})}
        for merge in self.api.pages(self._path(self.requests_path), state="opened", **query):
            if merge["source_project_id"] == merge["target_project_id"]:
                return self._request(merge)
        return None

    def _own_comments(self, number: int) -> dict[int, str]:
        account = self.api.call("GET", "/user")["id"]
        path = self._path(self.comments_path, number)
        # Oldest first, so that a note written meanwhile does not shift the pages.
        notes = self.api.pages(path, sort="asc", order_by="created_at")
        ours = (note for note in notes if note["author"]["id"] == account and not note["system"])
        return {note["id"]: note["body"] for note in ours}
