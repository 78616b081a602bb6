"""Keeps one request for a branch, and one comment on a request, whichever forge it is.

Each operation looks before it writes, so it is the operation that is retried and never a single
POST: an answer that got lost cannot lead to a second request or comment.
"""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Final, TypeVar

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


@dataclass(frozen=True, slots=True)
class Comment:
    id: int
    body: str


@dataclass(frozen=True)
class Forge(ABC):
    api: Api
    project: str
    """As in `owner/name`, or `group/subgroup/name`."""
    patience: float = 90.0
    """The longest wait for a rate limit to end. A longer one is raised, for the caller to plan."""
    sleep: Callable[[float], None] = time.sleep

    most_bytes: ClassVar[int]

    @property
    def room(self) -> int:
        """How many bytes of text a comment or a description may be given."""
        return self.most_bytes - _MARKER_ROOM

    def find_request(self, branch: str, base: str | None = None) -> Request | None:
        """The open request from a branch of this project, so never one from a fork."""
        return self._patiently(lambda: self._find(branch, base))

    def keep_request(self, branch: str, base: str, title: str, body: str) -> Request:
        """Opens the request, or brings the open one up to date."""
        title, body = title[:_MOST_TITLE], self._fitted(body)

        def keep() -> Request:
            if (request := self._find(branch, base)) is None:
                try:
                    return self._open(branch, base, title, body)
                except ForgeError as error:
                    # Another run may have opened it since we looked.
                    if error.status not in (409, 422) or not (request := self._find(branch, base)):
                        raise
            if request.title == title and _same(request.body, body):
                return request
            return self._update(request.number, title, body)

        return self._patiently(keep)

    def close_request(self, branch: str, base: str) -> Request | None:
        """Closes the open request, if there is one, and returns it."""
        if request := self.find_request(branch, base):
            self._patiently(lambda: self._close(request.number))
        return request

    def keep_comment(self, number: int, key: str, body: str, *, create: bool = True) -> bool:
        """Makes `body` our one comment under `key`. Returns whether there is such a comment now."""
        marker = f"<!-- poolsync:{key.encode().hex()[:400]} -->"
        body = f"{marker}\n{self._fitted(body)}"

        def keep() -> bool:
            ours = [one for one in self._own_comments(number) if one.body.startswith(marker)]
            if not ours:
                if create:
                    self._comment(number, body)
                return create
            first, *doubles = sorted(ours, key=lambda comment: comment.id)
            if not _same(first.body, body):
                self._edit_comment(number, first.id, body)
            for double in doubles:
                # Two runs at once each made one, and the other run may be tidying up too.
                with contextlib.suppress(ForgeError):
                    self._delete_comment(number, double.id)
            return True

        return self._patiently(keep)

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
            sleep=self.sleep,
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
    def _find(self, branch: str, base: str | None) -> Request | None: ...

    @abstractmethod
    def _open(self, branch: str, base: str, title: str, body: str) -> Request: ...

    @abstractmethod
    def _update(self, number: int, title: str, body: str) -> Request: ...

    @abstractmethod
    def _close(self, number: int) -> None: ...

    @abstractmethod
    def _own_comments(self, number: int) -> list[Comment]:
        """Those of the token's account: anyone can write our marker into a comment of theirs."""

    @abstractmethod
    def _comment(self, number: int, body: str) -> None: ...

    @abstractmethod
    def _edit_comment(self, number: int, comment: int, body: str) -> None: ...

    @abstractmethod
    def _delete_comment(self, number: int, comment: int) -> None: ...


def _same(stored: str, text: str) -> bool:
    """Forges trim what they store, and change its line ends."""
    return stored.replace("\r\n", "\n").strip() == text.replace("\r\n", "\n").strip()
