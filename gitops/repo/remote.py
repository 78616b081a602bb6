"""Fetches from and pushes to one remote, and sorts its refusals by what can be done about them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gitops.model.secrets import login_in
from gitops.repo.credentials import Credentials
from gitops.repo.disk import disk_error
from gitops.repo.errors import (
    DeniedError,
    GitError,
    OutrunError,
    RefusedPushError,
    RemoteUnreachableError,
    UntrustedRemoteError,
)
from gitops.repo.git import GitResult
from gitops.repo.repository import Repository
from gitops.repo.scrub import scrub

_OUTRUN = re.compile(
    r"\((fetch first|non-fast-forward|stale info|failed to update ref|incorrect old value.*"
    r"|reference already exists)\)|cannot lock ref '[^']*': (is at|reference already exists|Unable)"
)
_CLASH = re.compile(r"'refs/heads/([^']+)' exists; cannot create")
_DENIED = re.compile(
    r"Authentication failed|could not read (Username|Password)|Permission denied|Access denied"
    r"|returned error: 40[13]|Host key verification failed|Permission to \S+ denied"
)
# As git puts it with GnuTLS, and with OpenSSL.
_UNTRUSTED = re.compile(r"certificate verification failed|SSL certificate")
_ABSENT = re.compile(r"(?i)does not appear to be a git repo|repository .*not found|not allowed")
# Gitea frames its reason with these.
_BLANK = re.compile(r"(?m)^remote:( error:)?\n")
_PROPOSE = "If the branch is protected, use --pull-request, or --branch with another name."
_UNPROTECT = "poolsync replaces and deletes this branch, so no protection rule may cover it."


@dataclass(frozen=True, slots=True)
class Remote:
    """A git remote, with the credentials and the transports by which to reach it."""

    repository: Repository
    name: str = "origin"
    """It also names the refs that track the remote's branches."""
    url: str | None = field(default=None, repr=False)
    """For a remote that the repository's config does not hold."""
    credentials: Credentials = field(default_factory=Credentials)
    protocols: Sequence[str] | None = None
    """The only transports that git may use, such as ("https", "ssh")."""

    @classmethod
    def of(cls, repository: Repository, branch: str | None) -> "Remote":
        """The remote that `git push` would use, or else the only one."""
        names = repository.git.run("remote").text.splitlines()
        keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
        chosen = map(repository.setting, keys) if len(names) > 1 else ()
        for name in (*chosen, "origin", names[0] if len(names) == 1 else None):
            if name in names:
                return cls(repository, name)
        if names:
            raise GitError(
                f"it is not clear which remote is meant: {', '.join(names)}.",
                "Choose one with `git push --set-upstream REMOTE BRANCH`.",
            )
        raise GitError(
            "this repository has no remote.", "Add one with `git remote add origin URL`."
        )

    @property
    def address(self) -> str:
        """The URL as it was written. It may hold a token."""
        return self.url or self.repository.setting(f"remote.{self.name}.url") or self.name

    def __str__(self) -> str:
        return scrub(self.url, login_in(self.url)) if self.url else self.name

    def tracking_ref(self, branch: str) -> str:
        return f"refs/remotes/{self.name}/{branch}"

    def fetch(self, branch: str) -> str | None:
        """The commit that a branch is at now, or None if the remote has no such branch."""
        tracking = self.tracking_ref(branch)
        options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head")
        refspec = f"+{self.repository.branch_ref(branch)}:{tracking}"
        result = self._call("fetch", options, refspec)
        if result.ok:
            return self.repository.resolve(tracking)
        if "couldn't find remote ref" in result.said:
            return None
        if error := disk_error(self.repository.git.folder, result.said):
            raise error
        if _OUTRUN.search(result.said):
            raise OutrunError(f"another git process is updating {tracking}.", said=result.said)
        raise self._failure(f"fetch {branch} from", result.said)

    def push(self, commit: str, branch: str) -> None:
        """Moves a branch forward. This can overwrite nothing."""
        self._push(commit, branch, ())

    def replace(self, commit: str | None, branch: str, seen: str | None) -> None:
        """Sets a branch, or deletes it, on the lease that it is still at `seen`."""
        self._push(commit or "", branch, [f"--force-with-lease=refs/heads/{branch}:{seen or ''}"])

    def _push(self, commit: str, branch: str, lease: Sequence[str]) -> None:
        options = ("--porcelain", "--no-follow-tags", "--recurse-submodules=no", *lease)
        result = self._call("push", options, f"{commit}:{self.repository.branch_ref(branch)}")
        if result.ok:
            return
        # Standard output holds git's verdict on the ref, after whatever a pre-push hook printed.
        printed = scrub(result.output.decode(errors="replace"), self._secrets()).splitlines()
        verdicts = [line.split("\t")[-1] for line in printed if line.startswith("!\t")]
        said = "\n".join([result.said, *verdicts])
        if clash := _CLASH.search(said):
            raise GitError(
                f"{self} cannot hold {branch} beside the branch {clash[1]}.",
                "Delete or rename that one, or choose another name.",
            )
        if _OUTRUN.search(said):
            raise OutrunError(
                f"{branch} on {self} kept moving while poolsync pushed.", "Run it again.", said
            )
        if verdicts:
            way_out = _UNPROTECT if lease else _PROPOSE
            raise RefusedPushError(
                f"{self} refused the push to {branch}.",
                f"Check that the account may write. {way_out}",
                _BLANK.sub("", said),
            )
        if "failed to push some refs" in said and "fatal:" not in said:
            said = "\n".join([*printed, said])
            raise GitError(f"the pre-push hook refused the push to {branch}.", said=said)
        raise self._failure(f"push {branch} to", said)

    def _call(self, verb: str, options: Sequence[str], refspec: str) -> GitResult:
        target = self.url or self.name
        if target.startswith("-"):
            raise GitError(f'"{self}" looks like an option.', "Give the URL of a repository.")
        with self.credentials.environment(self.address) as env:
            if self.protocols is not None:
                env["GIT_ALLOW_PROTOCOL"] = ":".join(self.protocols)
            return self.repository.git.attempt(
                verb, *options, "--", target, refspec, env=env, secrets=self._secrets()
            )

    def _secrets(self) -> list[str]:
        return [self.credentials.token or "", *login_in(self.address)]

    def _failure(self, action: str, said: str) -> GitError:
        what = f"could not {action} {self}"
        if _DENIED.search(said):
            return DeniedError(
                f"{what}: access was refused, and poolsync never prompts.",
                "Check the token or credential helper, or the SSH key and known hosts.",
                said,
            )
        if _ABSENT.search(said):
            return GitError(f"{what}.", "Check its URL, and your access to it.", said)
        kind = UntrustedRemoteError if _UNTRUSTED.search(said) else RemoteUnreachableError
        return kind(f"{what}.", "Check its URL and the network.", said)
