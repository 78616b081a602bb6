"""One fleet in git: fetches its branch, judges whether a commit may be trusted, and plans it."""

import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from gitops.apply.write_back import CommitTarget
from gitops.controller.advice import misdirection
from gitops.controller.clone import clone_in, damage_in, renew
from gitops.controller.failures import StalledError
from gitops.controller.other_repositories import OtherRepositories, PoolCommits
from gitops.controller.settings import ControllerSettings
from gitops.controller.spec import FleetLocation
from gitops.files.tree import Tree
from gitops.live.step import LiveStep, live_cluster
from gitops.model.errors import InputError
from gitops.model.findings import Code
from gitops.model.plan import Plan
from gitops.model.wording import listed
from gitops.planner import Options, make_plan
from gitops.repo.branches import RemoteBranch
from gitops.repo.commits import history, is_ours
from gitops.repo.credentials import Credentials
from gitops.repo.errors import GitError
from gitops.repo.remote import Remote
from gitops.repo.revision import Revision
from gitops.repo.signatures import Signers
from gitops.repo.submodules import Submodules
from gitops.sources.memo import Memo

_SECURE = ("https", "ssh")
_INSECURE = ("http", "git", "file")
# A chart's version range may come to mean another chart while git stands still.
_PLAN_SECONDS = 3600
# A direct push, and a proposal merged by fast-forward on top of it.
_MOST_OWN_COMMITS = 2
_NOT_SIGNED = "Push a signed commit on top of it, or list its key in the Secret of spec.git.verify."
_NOT_MADE_AGAIN = (
    "It looks like poolsync's own, but poolsync cannot make it again from a signed commit, as when "
    "the pools or a chart have changed since. Review it, and push a signed commit on top of it. "
    "To avoid this, use writeBack: branch and sign the merges."
)


@dataclass(frozen=True, slots=True)
class _Fenced(Remote):
    """Planning takes time, so the Lease is asked about again just before each push."""

    fence: Callable[[], None] = field(default=lambda: None, repr=False)

    def push(self, commit: str, branch: str) -> None:
        self.fence()
        Remote.push(self, commit, branch)

    def replace(self, commit: str | None, branch: str, seen: str | None) -> None:
        self.fence()
        Remote.replace(self, commit, branch, seen)


@dataclass(frozen=True, slots=True)
class _KeptPlan:
    plan: Plan
    pools: PoolCommits
    made: float = field(default_factory=time.monotonic)


class GitSource:
    """A bare clone of one fleet's repository, and the plans of its trusted commits.

    It has `folder` to itself, and one thread at a time uses it.
    """

    def __init__(
        self,
        origin: FleetLocation,
        folder: Path,
        settings: ControllerSettings,
        fence: Callable[[], None],
    ) -> None:
        self.origin = origin
        self.credentials = Credentials()
        self._protocols = _allowed_protocols(origin.url, settings.insecure_git)
        self._render = replace(settings.render, own_urls=(origin.url,))
        self._fence = fence
        self._memo = Memo()
        self._signers: Signers | None = None
        self._trusted: set[str] = set()
        self._plans: dict[tuple[str, bool], _KeptPlan] = {}
        self._insecure = settings.insecure_git
        self._in_this_pass: OtherRepositories | None = None
        self.repository = clone_in(folder, origin)

    def trust_only(self, signers: Signers | None) -> None:
        if signers != self._signers:
            self._signers = signers
            self._trusted.clear()

    def branch(self, name: str | None = None) -> RemoteBranch:
        url, fence = self.origin.url, self._fence
        remote = _Fenced(self.repository, "origin", url, self.credentials, self._protocols, fence)
        return RemoteBranch(remote, name or self.origin.branch)

    def commit_target(self, *, only_add: bool = False) -> CommitTarget:
        """For writing back. A head that a lost race brings is judged like any other."""

        def planner(tree: Tree) -> Plan:
            assert isinstance(tree.store, Revision)
            return self.plan(tree.store.commit, only_add=only_add)

        return CommitTarget(self.repository, self.origin.prefix, planner)

    def plan(self, commit: str, *, only_add: bool = False) -> Plan:
        """Stalls unless the commit is trusted, and its config and pools can be read."""
        if only_add and not _removes(whole := self.plan(commit)):
            return whole
        self.check_trust(commit)
        kept = self._plans.get((commit, only_add))
        if not kept or any(self._others.pools(*at).commit != was for at, was in kept.pools.items()):
            kept = self._plans[commit, only_add] = self._planned(commit, only_add)
        plan = kept.plan
        if not plan.clusters:
            why = misdirection(self._tree(commit), self.origin) or unreadable_in(plan)
            raise StalledError("InvalidCommit", f"commit {commit[:10]}: {why}")
        if len(plan.clusters) > 1:
            names = listed(cluster.name for cluster in plan.clusters)
            raise StalledError(
                "ClusterNotNamed", f"the config has the clusters {names}. Set spec.cluster."
            )
        return plan

    def live_step(self, commit: str) -> LiveStep:
        plan, tree = self.plan(commit), self._tree(commit)
        return LiveStep(plan, live_cluster(tree, self.origin.cluster))

    def check_trust(self, commit: str) -> None:
        if objection := self._objection(commit, _MOST_OWN_COMMITS):
            ours = is_ours(self.repository, history(self.repository, "-1", commit)[0])
            way_out = _NOT_MADE_AGAIN if ours else _NOT_SIGNED
            raise StalledError("UnverifiedCommit", f"commit {commit[:10]} {objection}. {way_out}")

    def vouch_for(self, commit: str) -> None:
        """For one just made from a trusted parent. By the next pass, the pools may have moved."""
        self._trusted.add(commit)

    def keep_only(self, commits: Collection[str]) -> None:
        """Forgets other commits, where the pools were, and plans that might now differ."""
        self._in_this_pass = None
        oldest = time.monotonic() - _PLAN_SECONDS
        self._trusted.intersection_update(commits)
        self._plans = {
            key: kept
            for key, kept in self._plans.items()
            if key[0] in commits and kept.plan.complete and kept.made > oldest
        }

    @contextmanager
    def from_the_cache(self, pools: PoolCommits) -> Iterator[None]:
        """Plans with the pools at these commits, and fetches neither them nor a submodule."""
        self._in_this_pass = self._other_repositories(pools)
        try:
            yield
        finally:
            self._in_this_pass = None

    def mend(self, pins: Mapping[str, str]) -> str | None:
        """Starts a new clone if this one is damaged, and says how it was."""
        if damage := damage_in(self.repository):
            renew(self.repository, pins)
            self._plans.clear()
        return damage

    def _planned(self, commit: str, only_add: bool) -> _KeptPlan:
        pools = {}

        def fetch(url: str, ref: str) -> Revision:
            revision = self._others.pools(url, ref)
            pools[url, ref] = revision.commit
            return revision.with_submodules(self._submodules(url))

        options = Options(
            self.origin.cluster,
            render=self._render,
            only_add=only_add,
            memo=self._memo,
            fetch=fetch,
        )
        plan = make_plan(tree := self._tree(commit), options)
        assert isinstance(tree.store, Revision)
        if tree.store.damaged:  # That is no fault of the commit, and must not pass for one.
            raise GitError(f"{self.repository.git.folder} lacks a file of commit {commit[:10]}.")
        return _KeptPlan(plan, pools)

    def _tree(self, commit: str) -> Tree:
        return self.repository.tree(commit, self.origin.prefix, self._submodules(self.origin.url))

    def _submodules(self, url: str) -> Submodules:
        return Submodules(self._others.submodule, self._render.chart_hosts, url)

    @property
    def _others(self) -> OtherRepositories:
        self._in_this_pass = self._in_this_pass or self._other_repositories(None)
        return self._in_this_pass

    def _other_repositories(self, remembered: PoolCommits | None) -> OtherRepositories:
        return OtherRepositories(
            self.origin.url,
            self.credentials,
            self._signers,
            lambda url, name: _allowed_protocols(url, self._insecure, name),
            self._render.cache / "git",
            remembered,
        )

    def _objection(self, commit: str, depth: int) -> str | None:
        if self._signers is None or commit in self._trusted:
            return None
        try:
            objection = self._signers.objection(self.repository, commit)
        except InputError as error:
            raise StalledError("InvalidSecret", f"spec.git.verify: {error}") from error
        if objection and not (depth and self._is_own_work(commit, depth)):
            return objection
        self._trusted.add(commit)
        return None

    def _is_own_work(self, commit: str, depth: int) -> bool:
        """Whether it is just what we make of a trusted parent. A trailer alone could be forged."""
        (made,) = history(self.repository, "-1", commit)
        if not is_ours(self.repository, made) or self._objection(made.parents[0], depth - 1):
            return False
        try:
            targets = (self.commit_target(only_add=flag) for flag in (False, True))
            remade = filter(None, (target.draft(made.parents[0]).commit() for target in targets))
            return any(history(self.repository, "-1", one)[0].tree == made.tree for one in remade)
        except StalledError:
            return False


def unreadable_in(plan: Plan) -> str:
    first, *others = (finding for finding in plan.findings if finding.code is Code.UNREADABLE)
    more = f" ({len(others)} more: run `poolsync check`.)" if others else ""
    return f"{f'{first.place}: ' if first.place else ''}{first.message}{more}"


def _removes(plan: Plan) -> bool:
    return any(change.narrows for edit in plan.edits for change in edit.changes)


def _allowed_protocols(url: str, insecure: bool, name: str = "spec.git.url") -> tuple[str, ...]:
    """They also bind the redirects that git follows."""
    allowed = (*_SECURE, *_INSECURE) if insecure else _SECURE
    if named := re.match(r"([\w+.-]+)(?:://|::)", url):
        protocol = named[1] if named[0].endswith("//") else "a remote helper"
    else:
        protocol = "ssh" if re.match(r"[^-/][^/]*:", url) else "file"
    if protocol not in allowed:
        flag = ", or start the controller with --insecure-git" if protocol in _INSECURE else ""
        raise StalledError(
            "InvalidURL", f"{name} uses {protocol}. Use an https:// or ssh:// URL{flag}."
        )
    return allowed
