"""Gets a plan's edits into git, as `spec.writeBack` says."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from gitops.apply.write_back import PushResult, keep_branch, keep_request, push_directly
from gitops.controller.failures import StalledError
from gitops.controller.git_source import GitSource
from gitops.controller.secrets import FORGE_TOKEN, Secret
from gitops.controller.spec import Spec, WriteBack
from gitops.repo.branches import NAMESPACE
from gitops.repo.errors import RefusedPushError
from gitops.repo.forges.connect import connect
from gitops.repo.forges.forge import Forge


@dataclass(frozen=True, slots=True)
class Proposal:
    """A branch of edits that waits to be merged, as `status.proposal` shows it."""

    branch: str
    commit: str | None = None
    url: str | None = None


@dataclass(frozen=True, slots=True)
class WriteBackResult:
    """The branch that a write-back pushed to, and how the push went."""

    branch: str
    push: PushResult

    @property
    def proposal(self) -> Proposal | None:
        request = self.push.request
        url = request.url if request else None
        return Proposal(self.branch, self.push.commit, url) if self.push.pending else None


def write_back(
    source: GitSource, spec: Spec, secret: Secret, tip: str, insecure: bool
) -> WriteBackResult:
    """One step. A direct push takes what only adds, and the next step proposes what is left."""
    direct = spec.write_back is WriteBack.DIRECT and source.plan(tip, only_add=True).edits
    branch = source.branch(None if direct else f"{NAMESPACE}{spec.name}")
    if not direct and branch.name == spec.origin.branch:
        raise StalledError(
            "WriteBackFailed", f"{branch.name} is where edits are proposed. Follow another branch."
        )
    try:
        if direct:
            push = push_directly(source.commit_target(only_add=True), branch)
            if push.commit:
                source.vouch_for(push.commit)
        elif FORGE_TOKEN in secret:
            with _forge(spec, secret, insecure) as forge:
                push = keep_request(source.commit_target(), branch, source.branch(), forge)
        else:
            push = keep_branch(source.commit_target(), branch, tip)
    except RefusedPushError as error:
        way_out = "Set writeBack: branch" if direct else "Set writeBack: none"
        message = f"the push to {branch} was refused. {way_out}, or allow it.{error.said}"
        raise StalledError("WriteBackFailed", message) from error
    return WriteBackResult(branch.name, push)


@contextmanager
def _forge(spec: Spec, secret: Secret, insecure: bool) -> Iterator[Forge]:
    with tempfile.TemporaryDirectory(prefix="poolsync-") as folder:
        authority = Path(folder, "ca.crt")
        authority.write_text(secret.get("ca.crt", ""))
        forge = connect(
            spec.origin.url,
            secret[FORGE_TOKEN],
            kind=spec.forge.kind,
            api_url=spec.forge.api_url,
            project=spec.forge.project,
            ca_file=str(authority) if "ca.crt" in secret else None,
            insecure=insecure,
        )
        # A long rate limit is waited out by the loop, which a new commit can still wake.
        yield replace(forge, patience=5)
