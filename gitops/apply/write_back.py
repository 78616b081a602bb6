"""Turns a plan into one commit, and gets it onto a branch however many others are pushing.

Every plan here is made from a commit, never from a work tree, so what is committed is exactly
what was proved. Each function starts by looking at where things stand, and that makes running it
again the cure for a rejected push and for a killed process alike.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Final

from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from gitops.apply.commit_message import commit_message, subject
from gitops.files.tree import Tree
from gitops.model.plan import Plan
from gitops.repo.branches import Branch, RemoteBranch
from gitops.repo.checkout import Checkout
from gitops.repo.commits import commit_files, history
from gitops.repo.errors import GitError, OutrunError
from gitops.repo.repository import Repository
from gitops.repo.submodules import Submodules

if TYPE_CHECKING:
    from gitops.repo.forges.forge import Forge, Request

# Every lost race is another writer's win, so this many writers at once all get through.
ATTEMPTS: Final = 12

_until_not_outrun = retry(
    retry=retry_if_exception_type(OutrunError),
    stop=stop_after_attempt(ATTEMPTS),
    wait=wait_random_exponential(multiplier=0.25, max=8),
    reraise=True,
)


@dataclass(frozen=True, slots=True)
class CommitTarget:
    """The folder of a git repository that edits are committed to, and how to plan them."""

    repository: Repository
    prefix: str
    """The folder of `poolsync.yaml`, from the repository's root."""
    planner: Callable[[Tree], Plan]
    """It is called anew for each head that a race brings. The tree's store is a `Revision`."""
    submodules: Submodules | None = None
    """For a head that pins a commit which the checkout lacks."""

    def draft(self, commit: str) -> "PendingCommit":
        tree = self.repository.tree(commit, self.prefix, self.submodules)
        plan = self.planner(tree)
        files = {tree.in_repository(edit.file): edit.after for edit in plan.edits}
        return PendingCommit(self.repository, commit, plan, files)


@dataclass(frozen=True, slots=True)
class PendingCommit:
    """A commit that is not made yet: a plan's edited files, and the parent they were made from."""

    repository: Repository
    parent: str
    plan: Plan
    files: Mapping[str, bytes]

    def commit(self, trailers: Mapping[str, str] | None = None) -> str | None:
        if not self.files:
            return None
        message = commit_message(self.plan)
        return commit_files(self.repository, self.parent, self.files, message, trailers)

    def equals(self, commit: str) -> bool:
        """Whether a commit has this parent and these edits, and no others."""
        if history(self.repository, "-1", commit)[0].parents != (self.parent,):
            return False
        changed = self.repository.git.run(
            "diff-tree", "-r", "-z", "--name-only", self.parent, commit
        )
        if set(changed.fields) != set(self.files):
            return False
        tree = self.repository.tree(commit)
        return all(tree.read(path) == contents for path, contents in self.files.items())


@dataclass(frozen=True, slots=True)
class PushResult:
    """What committing or pushing a plan did to the branch, and to its pull request."""

    plan: Plan
    commit: str | None = None
    """The commit that holds the plan's edits, if it has any."""
    moved: bool = False
    """Whether this run changed the branch."""
    deleted: bool = False
    pending: bool = False
    """Whether a side branch now holds anything that its base lacks."""
    request: "Request | None" = None
    """The request that is open, or, if nothing is pending, the one that was just closed."""


@_until_not_outrun
def commit_here(target: CommitTarget, checkout: Checkout) -> PushResult:
    """Commits to the branch that is checked out."""
    checkout = checkout.refreshed()
    ours = target.draft(checkout.head)
    if commit := ours.commit():
        checkout.move(commit)
    return PushResult(ours.plan, commit, moved=commit is not None)


@_until_not_outrun
def push_from_here(target: CommitTarget, checkout: Checkout, upstream: RemoteBranch) -> PushResult:
    """Pushes the checked-out branch with our commit on top.

    The local branch moves only once the push is through, so a failed one leaves it as it was.
    """
    checkout, tip = checkout.refreshed(), upstream.tip()
    tracking = upstream.remote.tracking_ref(upstream.name)
    ours = target.draft(checkout.on_top_of(tip, tracking) if tip else checkout.head)
    if not ours.plan.complete and not ours.plan.clusters:
        # Nothing could be judged, so nothing goes out.
        return PushResult(ours.plan)
    commit = ours.commit()
    head = commit or ours.parent
    checkout.check_move(head)
    if head != tip:
        upstream.remote.push(head, upstream.name)
    try:
        checkout.move(head)
    except OutrunError:
        raise
    except GitError as error:
        raise GitError(f"{upstream} is up to date, but here {error.message}") from error
    return PushResult(ours.plan, commit, moved=head != tip)


@_until_not_outrun
def push_directly(target: CommitTarget, branch: RemoteBranch) -> PushResult:
    """Adds our commit to a remote's branch. It needs no work tree, and never forces."""
    ours = target.draft(branch.existing_tip())
    if commit := ours.commit():
        branch.advance(commit, ours.parent)
    return PushResult(ours.plan, commit, moved=commit is not None)


@_until_not_outrun
def keep_branch(target: CommitTarget, branch: Branch, base: str | RemoteBranch) -> PushResult:
    """Keeps a side branch at `base`, a commit or a remote's branch, plus our one commit.

    Our own branch is replaced, and deleted when nothing is left. Any other is only added to.
    """
    # In this order, a slow run cannot replace a newer proposal with one from an older base.
    tip = branch.tip()
    start = base if isinstance(base, str) else base.existing_tip()
    if tip and not branch.is_ours(tip, start):
        return _add_to(target, branch, tip, start)
    ours = target.draft(start)
    if tip and ours.files and ours.equals(tip):
        return PushResult(ours.plan, tip, pending=True)
    commit = ours.commit(branch.trailers(start))
    if commit is None and not ours.plan.complete:
        # What could not be read may be just what the branch mends.
        return PushResult(ours.plan, pending=tip is not None)
    if commit is None and tip is None:
        return PushResult(ours.plan)
    branch.replace(commit, tip, start)
    return PushResult(ours.plan, commit, moved=True, deleted=not commit, pending=bool(commit))


def _add_to(target: CommitTarget, branch: Branch, tip: str, base: str) -> PushResult:
    if target.repository.contains(base, tip):
        ours = target.draft(base)
    elif target.repository.contains(tip, base):
        ours = target.draft(tip)
    else:
        ours = target.draft(base)
        if ours.files:
            raise branch.taken(tip, base)
        return PushResult(ours.plan, pending=True)
    if commit := ours.commit():
        branch.advance(commit, tip)
    pending = (commit or ours.parent) != base
    return PushResult(ours.plan, commit, moved=commit is not None, pending=pending)


def keep_request(
    target: CommitTarget,
    branch: RemoteBranch,
    base: RemoteBranch,
    forge: "Forge",
    describe: Callable[[Plan], str] = commit_message,
) -> PushResult:
    """Keeps our branch, and one request for it: opened, updated, or closed when nothing is left."""
    if branch.name == base.name:
        raise GitError(f"a request cannot lead from {base.name} to itself. Name another branch.")
    # Asked first: a bad token then fails before anything is pushed, and a forge forgets the
    # request of a branch that has been deleted.
    request = forge.find_request(branch.name, base.name)
    pushed = keep_branch(target, branch, base)
    if not pushed.pending:
        forge.close_request(branch.name, base.name)
    elif pushed.commit:
        text = subject(pushed.plan), describe(pushed.plan)
        request = forge.keep_request(branch.name, base.name, *text, create=request is None)
        if request is None:
            # It may have been merged while we planned, and Gitea would open an empty one.
            return keep_request(target, branch, base, forge, describe)
    return replace(pushed, request=request)
