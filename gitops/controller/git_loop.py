"""The git loop: fetch, verify, plan, write back, and remember the last good plan."""

import contextlib
import gc
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from gitops.apply.commit_message import subject
from gitops.controller.advice import remote_failure
from gitops.controller.clone import pin
from gitops.controller.failures import Failure, StalledError
from gitops.controller.git_source import GitSource, unreadable_in
from gitops.controller.other_repositories import PoolCommits
from gitops.controller.runtime.events import Events
from gitops.controller.runtime.loop import Next
from gitops.controller.runtime.metrics import Metrics
from gitops.controller.secrets import Secrets, credentials_in
from gitops.controller.settings import ControllerSettings
from gitops.controller.spec import Spec, WriteBack
from gitops.controller.write_back import Proposal, WriteBackResult, write_back
from gitops.live.step import LiveStep
from gitops.model.errors import InputError, PoolsyncError
from gitops.model.plan import Plan
from gitops.repo.disk import disk_error
from gitops.repo.errors import ForgeError, GitError, RepoError
from gitops.repo.repository import remove_leftovers
from gitops.repo.signatures import Signers


@dataclass(frozen=True, slots=True)
class PlannedCommit:
    """A commit whose plan is good enough to hold the cluster to."""

    revision: str
    step: LiveStep | None = None
    """None for a revision that the status names, and that has not been planned again."""
    pools: PoolCommits = field(default_factory=dict)
    """For such a revision, those that the status names with it."""

    @property
    def plan(self) -> Plan | None:
        return self.step.plan if self.step else None


@dataclass(frozen=True, slots=True)
class GitState:
    """The result of the git loop's last pass. The cluster loop reads it without waiting."""

    spec: Spec | None = None
    """The one that it was made for."""
    attempted: str | None = None
    applied: PlannedCommit | None = None
    complete: PlannedCommit | None = None
    """The last commit of which all could be read."""
    proposal: Proposal | None = None
    failure: Failure | None = None
    fetching: bool = False
    """Whether the plan is of the cached revision, and the remote is yet to answer."""
    writing: bool = False
    """Whether the write-back is yet to come."""

    @property
    def plan(self) -> Plan | None:
        return self.applied.plan if self.applied else None

    def speaks_for(self, spec: Spec) -> bool:
        """After a restart or a suspension, git may have moved far from the plan."""
        return self.spec is not None and not self.spec.suspend and self.spec.origin == spec.origin


@dataclass
class GitLoop:
    """The loop that fetches a PoolSync's branch, plans its tip, and pushes the edits."""

    state: GitState
    folder: Path
    settings: ControllerSettings
    secrets: Secrets
    metrics: Metrics
    events: Events
    fence: Callable[[], None]
    on_change: Callable[[], None]
    resumes: bool = True
    """Whether the cached revision is yet to be tried."""
    _source: GitSource | None = None
    _settled: tuple[Spec, Plan] | None = None
    """What the write-back last found nothing to do for."""
    _examined: str | None = None
    """The lasting failure for which the clone has been searched for damage."""

    def reconcile(self, spec: Spec) -> Next:
        state = before = self.state
        if state.spec and state.spec.origin != spec.origin:
            state, self._source = GitState(), None
        if spec.suspend:
            self.resumes = False  # A pause may be meant to keep that plan from acting.
            self._publish(replace(state, spec=spec))
            return Next()
        state = self._follow(state, spec)
        # Damage can pass for any failure. If the disk is in the way, the next pass tries again.
        with contextlib.suppress(OSError, RepoError):
            if _gist(state) not in (None, self._examined) and self._mended(state):
                state = self._follow(state, spec)
            self._examined = _gist(state)
        self._publish(state)
        if state.applied != before.applied:
            gc.collect()  # Old plans hold cycles, and the collector's own pace is set for commands.
        # A remote that takes a push and then shows the old tip must not be pushed to in a spin.
        moved_on = state.writing and not (before.writing and before.attempted == state.attempted)
        return Next(0 if moved_on else spec.interval, state.failure)

    def _publish(self, state: GitState) -> None:
        self.state = state
        self.on_change()

    def _follow(self, state: GitState, spec: Spec) -> GitState:
        state = replace(state, spec=spec, failure=None, fetching=False, writing=False)
        state = self._fetch(state, spec)
        if not self._source or not state.applied or state.failure:
            return state
        if state.applied != self.state.applied:  # Patches do not wait for the write-back.
            self._publish(replace(state, writing=True))
        return self._write_back(state, spec, self._source, state.applied.revision)

    def _fetch(self, state: GitState, spec: Spec) -> GitState:
        try:
            source = self._prepared(spec)
        except Exception as error:
            return replace(state, failure=Failure.of(error, "FetchFailed"))
        try:
            if self.resumes:
                self.resumes, state = False, self._resumed(state, source)
            tip = source.branch().existing_tip()
            state = replace(state, attempted=tip)
            source.keep_only([tip, *(p.revision for p in (state.applied, state.complete) if p)])
            state = _adopted(state, source, tip)
        except Exception as error:
            error = _at_the_root(error, source)
            secret = self.secrets.find(spec.secret)
            state = replace(state, failure=remote_failure(error, "FetchFailed", spec, secret))
            if isinstance(error, GitError):
                self.metrics.git_failures.labels(spec.name, "fetch").inc()
        return _restored(state, source)

    def _resumed(self, state: GitState, source: GitSource) -> GitState:
        """Has the last leader's revision enforced from the cache, since a remote may hang."""
        if not state.applied:
            return state
        with source.from_the_cache(state.applied.pools):
            cached = _restored(state, source)
            if not cached.plan and self._mended(state):
                cached = _restored(state, source)
        if not cached.plan:
            return state
        self._publish(replace(cached, fetching=True))
        return cached

    def _mended(self, state: GitState) -> bool:
        """Whether the clone was damaged, and is new."""
        roles = {"complete": state.complete, "applied": state.applied}
        pins = {role: good.revision for role, good in roles.items() if good}
        if damage := self._source.mend(pins) if self._source else None:
            self.events.record("Recloned", f"The clone was damaged: {damage}", warning=True)
        return damage is not None

    def _prepared(self, spec: Spec) -> GitSource:
        """With the Secrets as they are now."""
        if self._source is None:
            self._source = GitSource(spec.origin, self.folder, self.settings, self.fence)
        remove_leftovers(self._source.repository.git.folder)
        self._source.credentials = credentials_in(self.secrets.require(spec.secret))
        try:
            keys = Signers.read(self.secrets.require(spec.signers)) if spec.signers else None
        except InputError as error:
            raise StalledError("InvalidSecret", f"the Secret {spec.signers}: {error}") from error
        self._source.trust_only(keys)
        return self._source

    def _write_back(self, state: GitState, spec: Spec, source: GitSource, tip: str) -> GitState:
        plan = source.plan(tip)
        if spec.write_back is WriteBack.NONE:
            state = replace(state, proposal=None)
        elif not (self._settled and self._settled[0] == spec and self._settled[1] is plan):
            secret, insecure = self.secrets.find(spec.secret), self.settings.insecure_git
            try:
                result = write_back(source, spec, secret, tip, insecure)
            except Exception as error:
                error = _at_the_root(error, source)
                if isinstance(error, GitError | ForgeError | StalledError):
                    self.metrics.git_failures.labels(spec.name, "write-back").inc()
                failure = remote_failure(error, "WriteBackFailed", spec, secret)
                return replace(state, failure=failure)
            self._record_push(spec, result)
            if result.branch == spec.origin.branch:
                return replace(state, writing=True)
            state = replace(state, proposal=result.proposal)
            self._settled = None if result.proposal else (spec, plan)
        if not plan.complete:
            message = f"commit {tip[:10]}: {unreadable_in(plan)} The rest of it is enforced."
            return replace(state, failure=Failure("Unreadable", message))
        return state

    def _record_push(self, spec: Spec, result: WriteBackResult) -> None:
        push = result.push
        if push.moved and push.commit:
            self.metrics.commits.labels(spec.name).inc()
            request = f" See {push.request.url}" if push.request else ""
            self.events.record(
                "Committed",
                f"{subject(push.plan)}: {push.commit[:10]} on {result.branch}.{request}",
            )
        elif push.moved:
            self.events.record("Withdrawn", f"Deleted {result.branch}: nothing is left to merge.")


def _adopted(state: GitState, source: GitSource, tip: str) -> GitState:
    plan = source.plan(tip)
    if state.applied and state.applied.plan is plan:
        return state
    for role in ("applied", "complete") if plan.complete else ("applied",):
        pin(source.repository, role, tip)
    planned = PlannedCommit(tip, source.live_step(tip))
    return replace(state, applied=planned, complete=planned if plan.complete else state.complete)


def _gist(state: GitState) -> str | None:
    """A remote that stays down is one failure, however many milliseconds git quotes."""
    return re.sub(r"\d+ ms", "", state.failure.message) if state.failure else None


def _at_the_root(error: Exception, source: GitSource) -> Exception:
    folder = source.repository.git.folder
    return (isinstance(error, GitError) and disk_error(folder, error.message)) or error


def _restored(state: GitState, source: GitSource) -> GitState:
    applied, complete = (_planned_again(source, good) for good in (state.applied, state.complete))
    return replace(state, applied=applied, complete=complete)


def _planned_again(source: GitSource, good: PlannedCommit | None) -> PlannedCommit | None:
    """A last good plan outlives a restart, and does not outlive the key that signed it."""
    if good is None:
        return None
    with contextlib.suppress(PoolsyncError):
        if good.plan:
            source.check_trust(good.revision)
            return good
        if commit := source.repository.find(good.revision):
            return PlannedCommit(commit, source.live_step(commit))
    return PlannedCommit(good.revision)
