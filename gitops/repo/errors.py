"""Failures of git and of forges, sorted by what the caller can do about them."""

from gitops.model.errors import PoolsyncError

_MOST_LINES = 40


class RepoError(PoolsyncError):
    """A failure of git or of a forge, in parts, so that a caller can give another way out."""

    def __init__(self, cause: str, way_out: str = "", said: str = "") -> None:
        self.cause, self.way_out, self.said = cause, way_out, quoted(said)
        super().__init__(self.advising(way_out))

    def advising(self, way_out: str) -> str:
        """The message, with this way out in place of its own."""
        return f"{self.cause} {way_out}".rstrip() + self.said


class GitError(RepoError):
    """Git refused or failed. Unless a subclass says otherwise, trying again will not help."""


class RemoteUnreachableError(GitError):
    """The remote did not answer, or not in time. It may later."""


class UntrustedRemoteError(RemoteUnreachableError):
    """The remote's TLS certificate is not one that git trusts."""


class DeniedError(GitError):
    """The remote wants other credentials, or forbids this push."""


class RefusedPushError(DeniedError):
    """The remote let us in, and turned this push down."""


class OutrunError(GitError):
    """Someone else moved the branch first. Fetch, plan again and retry."""


class ForeignCommitError(GitError):
    """The branch holds a commit that poolsync did not make, so it is left alone."""


class DiskError(RepoError):
    """This machine's disk is full or cannot be written, so no advice about a remote applies."""


class ForgeError(RepoError):
    """A forge's API refused a request, or cannot be asked."""

    def __init__(self, cause: str, way_out: str = "", *, status: int | None = None) -> None:
        super().__init__(cause, way_out)
        self.status = status


class UntrustedForgeError(ForgeError):
    """No TLS connection to the forge could be made, as when its certificate is not trusted."""


class ForgeDeniedError(ForgeError):
    """The token is missing, wrong or may not do this, as in a pull request from a fork."""


class ForgeBusyError(ForgeError):
    """The forge is down or limits our rate. `retry_after` is the wait it asked for, in seconds."""

    def __init__(self, cause: str, way_out: str = "", *, retry_after: float | None = None) -> None:
        super().__init__(cause, way_out)
        self.retry_after = retry_after


def quoted(said: str) -> str:
    """What a program said, set off below a message of ours."""
    return "".join(f"\n  {line}" for line in said.splitlines()[-_MOST_LINES:])
