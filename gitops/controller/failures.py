"""Failures, sorted by what happens next: the controller retries, or somebody has to act."""

from dataclasses import dataclass
from typing import Self

import structlog

from gitops.cluster import errors as cluster
from gitops.model.errors import PoolsyncError
from gitops.repo import errors as repo
from gitops.repo.scrub import scrub

_TRANSIENT = (
    repo.RemoteUnreachableError,
    repo.OutrunError,
    repo.ForgeBusyError,
    cluster.ApiUnreachableError,
    cluster.ConflictError,
    cluster.GoneError,
)

log = structlog.get_logger()


class StalledError(PoolsyncError):
    """A failure that no retry can end until a commit, a Secret or the PoolSync changes."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class NotLeaderError(Exception):
    """The refusal of a write, because this replica does not hold the Lease or is shutting down."""


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a step failed, as a condition reports it, and whether a retry may help."""

    reason: str
    """As conditions and Events spell it."""
    message: str
    transient: bool = False
    retry_after: float = 0
    """The wait that a forge asked for."""

    @classmethod
    def of(cls, error: Exception, reason: str) -> Self:
        """`reason` names the step that failed. Losing the Lease is no failure, and is raised."""
        if isinstance(error, NotLeaderError):
            raise error
        if isinstance(error, StalledError):
            return cls(error.reason, scrub(str(error)))
        if isinstance(error, repo.DiskError):
            return cls("DiskUnwritable", str(error))
        if isinstance(error, PoolsyncError):
            wait = error.retry_after if isinstance(error, repo.ForgeBusyError) else None
            return cls(reason, scrub(str(error)), isinstance(error, _TRANSIENT), wait or 0)
        if isinstance(error, OSError):
            return cls(reason, f"{error}. Check the controller's volumes.", transient=True)
        log.error("bug", exc_info=error)
        message = f"poolsync failed with {type(error).__name__}, which is a bug. See its log."
        return cls("InternalError", message, transient=True)
