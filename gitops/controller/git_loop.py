"""The git loop: fetch, verify, plan, write back, and remember the last good plan."""

import contextlib
import gc
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from gitops.apply.commit_message import subject
from gitops.controller.advice import remote_failure
from gitops.controller.failures import Failure, StalledError
from gitops.controller.git_source import GitSource, unreadable_in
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
from gitops.repo.errors import ForgeError, GitError
from gitops.repo.signatures import Signers


@dataclass(frozen=True, slots=True)
class PlannedCommit:
    """A commit whose plan is good enough to hold the cluster to."""

    revision: str
    step: LiveStep | None = None
    """None for a revision that the status names, and that has not been planned again."""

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
    writing: bool = False
    """Whether the write-back is yet to come."""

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
    _source: GitSource | None = None
    _settled: tuple[Spec, Plan] | None = None
    """What the write-back last found nothing to do for."""

    def reconcile(self, spec: Spec) -> Next:
        state = before = self.state
        if state.spec and state.spec.origin != spec.origin:
            state, self._source = GitState(), None
        if spec.suspend:
            self._publish(replace(state, spec=spec))
            return Next()
        state = self._fetch(replace(state, spec=spec, failure=None, writing=False), spec)
        if self._source and state.applied and not state.failure:
            if state.applied != self.state.applied:  # Patches do not wait for the write-back.
                self._publish(replace(state, writing=True))
            state = self._write_back(state, spec, self._source, state.applied.revision)
        self._publish(state)
        if state.applied != before.applied:
            gc.collect()  # Old plans hold cycles, and the collector's own pace is set for commands.
        # A remote that takes a push and then shows the old tip must not be pushed to in a spin.
        moved_on = state.writing and not (before.writing and before.attempted == state.attempted)
        return Next(0 if moved_on else spec.interval, state.failure)

    def _publish(self, state: GitState) -> None:
        self.state = state
        self.on_change()

    def _fetch(self, state: GitState, spec: Spec) -> GitState:
        try:
            source = self._prepared(spec)
        except Exception as error:
            return replace(state, failure=Failure.of(error, "FetchFailed"))
        try:
            tip = source.branch().existing_tip()
            state = replace(state, attempted=tip)
            source.keep_only([tip, *(p.revision for p in (state.applied, state.complete) if p)])
            state = _adopted(state, source, tip)
        except Exception as error:
            secret = self.secrets.find(spec.secret)
            state = replace(state, failure=remote_failure(error, "FetchFailed", spec, secret))
            if isinstance(error, GitError):
                self.metrics.git_failures.labels(spec.name, "fetch").inc()
        return replace(
            state,
            applied=_restored(source, state.applied),
            complete=_restored(source, state.complete),
        )

    def _prepared(self, spec: Spec) -> GitSource:
        """With the Secrets as they are now."""
        if self._source is None or not self._source.repository.git.folder.exists():
            self._source = GitSource(spec.origin, self.folder, self.settings, self.fence)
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
        source.pin(role, tip)
    planned = PlannedCommit(tip, source.live_step(tip))
    return replace(state, applied=planned, complete=planned if plan.complete else state.complete)


def _restored(source: GitSource, good: PlannedCommit | None) -> PlannedCommit | None:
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
