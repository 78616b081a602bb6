"""Keeps one request for a branch, and one comment on a request, whichever forge it is.

Each operation looks before it writes, so it is the operation that is retried and never a single
POST: an answer that got lost cannot lead to a second request or comment.
"""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Final, TypeVar
from urllib.parse import quote

from tenacity import RetryCallState, Retrying, retry_if_exception_type

from gitops.repo.errors import ForgeBusyError, ForgeError
from gitops.repo.forges.api import Api

ATTEMPTS: Final = 4
_MOST_TITLE = 255
_MARKER_ROOM = 512

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Request:
    """A pull request, or a merge request."""

    number: int
    url: str
    title: str
    body: str


@dataclass(frozen=True)
class Forge(ABC):
    """One project on a forge, with its requests and their comments."""

    api: Api
    project: str
    """As in `owner/name`, or `group/subgroup/name`."""
    patience: float = 90.0
    """The longest wait for a rate limit to end. A longer one is raised, for the caller to plan."""

    api_path: ClassVar[str]
    tokens: ClassVar[tuple[str, ...]]
    """The variables in which its users keep a token."""
    needs: ClassVar[str]
    """The rights that a token must have."""
    headers: ClassVar[Mapping[str, str]] = {}
    most_bytes: ClassVar[int]
    requests_path: ClassVar[str]
    comments_path: ClassVar[str]
    comment_path: ClassVar[str]
    """In these, `{project}` keeps its slashes and `{id}` has them encoded."""
    request_fields: ClassVar[tuple[str, str, str, str]]
    """What the API calls the fields of a `Request`, in their order."""
    edit_method: ClassVar[str]
    closing: ClassVar[Mapping[str, str]]
    """The edit that closes a request."""

    @classmethod
    def locate(cls, site: str, path: str) -> tuple[str, str]:
        """The API's URL and the project, for the repository at a path of a web site."""
        return site + cls.api_path, path

    @property
    def room(self) -> int:
        """How many bytes of text a comment or a description may be given."""
        return self.most_bytes - _MARKER_ROOM

    def find_request(self, branch: str, base: str | None = None) -> Request | None:
        """The open request from a branch of this project, so never one from a fork."""
        return next(iter(self._patiently(lambda: self._found(branch, base))), None)

    def keep_request(
        self, branch: str, base: str, title: str, body: str, *, create: bool = True
    ) -> Request | None:
        """Opens the request, or brings the open one up to date. Returns it, if there is one now."""
        title, body = title[:_MOST_TITLE], self._fitted(body)
        text = {"title": title, self.request_fields[-1]: body}
        path, between = self._path(self.requests_path), self._between(branch, base)

        def open_one() -> list[Request]:
            """Another run may open one too. GitHub and GitLab refuse the second; Gitea may not."""
            try:
                made = self._request(self.api.call("POST", path, between | text))
            except ForgeError as error:
                if error.status in (409, 422) and (found := self._found(branch, base)):
                    return found
                raise
            return self._found(branch, base) or [made]

        def keep() -> Request | None:
            if not (found := self._found(branch, base)) and not create:
                return None
            request, *doubles = found or open_one()
            for double in doubles:
                self._close(double, branch, base)
            if request.title == title and _same(request.body, body):
                return request
            return self._request(self._edit(request, text))

        return self._patiently(keep)

    def close_request(self, branch: str, base: str) -> Request | None:
        """Closes the open request, if there is one, and returns it."""
        if request := self.find_request(branch, base):
            self._patiently(lambda: self._close(request, branch, base))
        return request

    def keep_comment(self, number: int, key: str, body: str, *, create: bool = True) -> bool:
        """Makes `body` our one comment under `key`. Returns whether there is such a comment now."""
        marker = f"<!-- poolsync:{key.encode().hex()[:400]} -->"
        body = f"{marker}\n{self._fitted(body)}"

        def keep() -> bool:
            own = self._own_comments(number)
            ours = sorted(comment for comment, text in own.items() if text.startswith(marker))
            if not ours:
                if create:
                    self.api.call("POST", self._path(self.comments_path, number), {"body": body})
                return create
            first, *doubles = (self._path(self.comment_path, number, one) for one in ours)
            if not _same(own[ours[0]], body):
                self.api.call(self.edit_method, first, {"body": body})
            for double in doubles:
                # Two runs at once each made one, and the other run may be tidying up too.
                with contextlib.suppress(ForgeError):
                    self.api.call("DELETE", double)
            return True

        return self._patiently(keep)

    def _found(self, branch: str, base: str | None) -> list[Request]:
        """The oldest first, so that two runs agree on which one to keep."""
        return sorted(map(self._request, self._open(branch, base)), key=lambda one: one.number)

    def _close(self, request: Request, branch: str, base: str) -> None:
        try:
            self._edit(request, self.closing)
        except ForgeError:
            # Gitea refuses if it has been merged since we looked.
            if any(one.number == request.number for one in self._found(branch, base)):
                raise

    def _edit(self, request: Request, fields: Mapping[str, str]) -> Any:
        path = f"{self._path(self.requests_path)}/{request.number}"
        return self.api.call(self.edit_method, path, fields)

    def _path(self, template: str, number: int = 0, comment: int = 0) -> str:
        project, encoded = quote(self.project), quote(self.project, safe="")
        return template.format(project=project, id=encoded, number=number, comment=comment)

    def _request(self, answer: Any) -> Request:
        number, url, title, body = (answer[name] for name in self.request_fields)
        return Request(number, url, title, body or "")

    def _fitted(self, text: str) -> str:
        """A last resort: a caller that knows the text's structure cuts it to `room` itself."""
        return text.encode(errors="replace")[: self.room].decode(errors="ignore")

    def _patiently(self, operation: Callable[[], T]) -> T:
        def wait(state: RetryCallState) -> float:
            asked = getattr(state.outcome and state.outcome.exception(), "retry_after", None)
            return float(max(asked or 0, 1) * 2 ** (state.attempt_number - 1))

        retrying = Retrying(
            retry=retry_if_exception_type(ForgeBusyError),
            stop=lambda state: (
                state.attempt_number >= ATTEMPTS or state.upcoming_sleep > self.patience
            ),
            wait=wait,
            reraise=True,
        )
        try:
            return retrying(operation)
        except (KeyError, TypeError) as error:
            raise ForgeError(
                f"the answer is not that of {type(self).__name__}'s API.",
                "Check the API's URL, and which forge it is.",
            ) from error

    @abstractmethod
    def _open(self, branch: str, base: str | None) -> Iterator[Any]:
        """The open requests from a branch of this project, as the API gives them."""

    @abstractmethod
    def _between(self, branch: str, base: str) -> dict[str, object]:
        """The fields that say where a new request leads from and to."""

    @abstractmethod
    def _own_comments(self, number: int) -> dict[int, str]:
        """The texts of the token's account, by id: anyone can write our marker into theirs."""


def _same(stored: str, text: str) -> bool:
    """Forges trim what they store, and change its line ends."""
    return stored.replace("\r\n", "\n").strip() == text.replace("\r\n", "\n").strip()
