"""`sync --commit`, `--push`, `--branch` and `--pull-request`: where the commit goes."""

import os
import posixpath
import re
from dataclasses import dataclass, replace
from functools import partial

from gitops.apply import write_back
from gitops.apply.write_back import CommitTarget, PushResult
from gitops.cli.arguments import PlanFlags
from gitops.cli.checkouts import submodules
from gitops.cli.git_options import CommitFlags
from gitops.cli.terminal import say
from gitops.model.plan import Plan
from gitops.model.wording import counted, listed
from gitops.repo.branches import NAMESPACE, Branch, LocalBranch, RemoteBranch
from gitops.repo.checkout import Checkout, uncommitted
from gitops.repo.credentials import Credentials
from gitops.repo.errors import GitError
from gitops.repo.remote import Remote
from gitops.repo.repository import Repository
from gitops.report.ci.markdown import edits_markdown


@dataclass(frozen=True, slots=True)
class CommitOutcome:
    """What `sync` did in git, as text and as JSON."""

    result: PushResult
    branch: str
    remote: Remote | None = None
    """Where the branch is, unless it is here."""

    @property
    def plan(self) -> Plan:
        return self.result.plan

    def data(self) -> dict[str, object]:
        result, request = self.result, self.result.request
        return {
            "commit": result.commit,
            "branch": self.branch,
            "remote": str(self.remote) if self.remote else None,
            "moved": result.moved,
            "request": request
            and {"number": request.number, "url": request.url, "open": result.pending},
        }

    def __str__(self) -> str:
        result = self.result
        where = self.branch + (f" on {self.remote}" if self.remote else "")
        if result.commit:
            what = f"{result.commit[:10]} ({counted(len(self.plan.edits), 'file')})"
            verb = "Pushed" if self.remote else "Committed"
            said = f"{verb} {what} to {where}." if result.moved else f"{where} already has {what}."
        elif result.deleted:
            said = f"Nothing is left to commit, so {where} was deleted."
        else:
            said = "Nothing to commit." + f" Pushed your commits to {where}." * result.moved
        if result.request:
            said += f" {'Open' if result.pending else 'Closed'}: {result.request.url}\n"
        return said


def commit_edits(planning: PlanFlags, options: CommitFlags, prune: bool) -> CommitOutcome:
    tree = planning.tree()
    repository = Repository.containing(tree.folder)
    planner = partial(planning.plan, prune=prune)
    target = CommitTarget(repository, tree.prefix, planner, submodules(planning))
    head, current = repository.resolve("HEAD"), repository.branch()
    if options.branch is not None:
        repository.branch_ref(options.branch)
    remote = _remote(repository, current) if options.push or options.pull_request else None

    if remote and options.pull_request:
        outcome = _request(target, remote, options.branch, planning.cluster)
    elif options.branch is not None and options.branch != current:
        name = options.branch
        branch: Branch = RemoteBranch(remote, name) if remote else LocalBranch(repository, name)
        outcome = CommitOutcome(write_back.keep_branch(target, branch, head), name, remote)
    else:
        checkout = Checkout.of(repository)
        if remote:
            upstream = RemoteBranch(remote, _pushed_as(repository, checkout.branch))
            result = write_back.push_from_here(target, checkout, upstream)
            outcome = CommitOutcome(result, upstream.name, remote)
        else:
            outcome = CommitOutcome(write_back.commit_here(target, checkout), checkout.branch)
    _mention_uncommitted(repository, outcome.plan)
    return outcome


def _request(
    target: CommitTarget, remote: Remote, name: str | None, cluster: str | None
) -> CommitOutcome:
    from gitops.repo.forges.ci import CiEnvironment

    ci, current = CiEnvironment(os.environ), target.repository.branch()
    job = ci.job
    base = _pushed_as(target.repository, current) if current else job.branch if job else None
    if base is None:
        raise GitError(
            "HEAD is detached, so there is no branch for the request to lead to. Check one out."
        )
    # Each fleet and cluster has a branch of its own, or one would close another's request.
    words = "-".join(filter(None, ["sync", base, target.prefix, cluster]))
    name = name or NAMESPACE + re.sub(r"[^\w-]+", "-", words)
    forge = ci.forge(remote.address)
    branches = RemoteBranch(remote, name), RemoteBranch(remote, base)
    describe = partial(edits_markdown, most_bytes=forge.room)
    result = write_back.keep_request(target, *branches, forge, describe)
    if not target.repository.contains(remote.tracking_ref(base), "HEAD"):
        say(f"The request starts from {base} on {remote}, without your unpushed commits.")
    return CommitOutcome(result, name, remote)


def _remote(repository: Repository, branch: str | None) -> Remote:
    credentials = Credentials(token=os.environ.get("POOLSYNC_GIT_TOKEN"))
    return replace(Remote.of(repository, branch), credentials=credentials)


def _pushed_as(repository: Repository, branch: str) -> str:
    """A branch made from origin/main follows main, and yet `git push` does not go there."""
    followed = repository.setting(f"branch.{branch}.merge")
    if followed and repository.setting("push.default") in ("upstream", "tracking"):
        return followed.removeprefix("refs/heads/")
    return branch


def uncommitted_inputs(repository: Repository, plan: Plan) -> list[str]:
    """The changed files that the plan read, or that lie beside such files."""
    inputs = set(map(plan.in_repository, plan.inputs))
    kinds = {(posixpath.dirname(path), posixpath.splitext(path)[1]) for path in inputs}
    return [
        path
        for path in uncommitted(repository)
        if (posixpath.dirname(path), posixpath.splitext(path)[1]) in kinds or not plan.clusters
    ]


def _mention_uncommitted(repository: Repository, plan: Plan) -> None:
    """Someone who has just written a pool would wonder why it made no difference."""
    if left_out := uncommitted_inputs(repository, plan):
        say(
            f"The plan was made from what is committed, so without your changes to "
            f"{listed(left_out)}. Commit them and run this again, or use plain `poolsync sync`."
        )
