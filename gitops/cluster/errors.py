"""What the API server can answer, in the few kinds that callers treat differently."""

from gitops.model.errors import PoolsyncError


class ClusterError(PoolsyncError):
    """A request to the API server that failed. `status` is 0 if it never answered."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class NotFoundError(ClusterError):
    """No such object, or no such API."""


class ConflictError(ClusterError):
    """The object changed since it was read, or exists already."""


class GoneError(ClusterError):
    """The resourceVersion or page token is too old: list again."""


class ForbiddenError(ClusterError):
    """The credentials are not accepted, or do not allow this."""


class ApiUnreachableError(ClusterError):
    """No answer, or one that says to try later. A write may or may not have happened."""


def refusal(status: int, message: str) -> ClusterError:
    kinds = {
        401: ForbiddenError,
        403: ForbiddenError,
        404: NotFoundError,
        409: ConflictError,
        410: GoneError,
        429: ApiUnreachableError,
    }
    kind = kinds.get(status, ApiUnreachableError if status >= 500 else ClusterError)
    return kind(message, status)
