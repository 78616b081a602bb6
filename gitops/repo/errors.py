"""Failures of git and of forges, sorted by what the caller can do about them."""

from gitops.model.errors import PoolsyncError


class GitError(PoolsyncError):
    """Git refused or failed. Unless a subclass says otherwise, trying again will not help."""


class RemoteUnreachableError(GitError):
    """The remote did not answer, or not in time. It may later."""


class DeniedError(GitError):
    """The remote wants other credentials, or forbids this push."""


class RefusedPushError(DeniedError):
    """The remote let us in, and turned this push down. `said` is its reason, set off below."""

    def __init__(self, message: str, said: str) -> None:
        super().__init__(message + said)
        self.said = said


class OutrunError(GitError):
    """Someone else moved the branch first. Fetch, plan again and retry."""


class ForeignCommitError(GitError):
    """The branch holds a commit that poolsync did not make, so it is left alone."""


class ForgeError(PoolsyncError):
    """A forge's API refused a request."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class ForgeDeniedError(ForgeError):
    """The token is missing, wrong or may not do this, as in a pull request from a fork."""


class ForgeBusyError(ForgeError):
    """The forge is down or limits our rate. `retry_after` is the wait it asked for, in seconds."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
