"""One PoolSync, for one term as leader.

It has two loops, so that a slow remote or chart never delays a patch: one follows git, and the
other holds the cluster to the last good plan and reports on both.
"""

import contextlib
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from gitops.cluster.client import Client, Object
from gitops.cluster.errors import NotFoundError
from gitops.controller import status
from gitops.controller.admission import Admission
from gitops.controller.claims import DaemonSetClaims
from gitops.controller.cluster_loop import ClusterLoop, ClusterState
from gitops.controller.failures import Failure, NotLeaderError
from gitops.controller.git_loop import GitLoop, GitState, PlannedCommit
from gitops.controller.rollouts import Rollouts
from gitops.controller.runtime.events import Events
from gitops.controller.runtime.informers import Informers
from gitops.controller.runtime.loop import Loop, Next
from gitops.controller.runtime.metrics import Metrics
from gitops.controller.secrets import Secrets
from gitops.controller.settings import ControllerSettings
from gitops.controller.spec import Spec
from gitops.controller.status import StatusCondition
from gitops.controller.write_back import Proposal
from gitops.derive.admission import grants
from gitops.model.findings import Code, Finding
from gitops.model.live import PatchRecord
from gitops.model.plan import Plan
from gitops.model.wording import counted, listed

_UNTIL_LISTED = 0.2


@dataclass(frozen=True, slots=True)
class LeaderTerm:
    """What all reconcilers share from the time this replica wins the Lease until it loses it."""

    client: Client
    """Fenced."""
    fence: Callable[[], None]
    settings: ControllerSettings
    secrets: Secrets
    informers: Informers
    rollouts: Rollouts
    claims: DaemonSetClaims
    ledger: dict[str, PatchRecord]
    admission: Admission
    metrics: Metrics


class Reconciler:
    """The owner of one PoolSync: it runs the git and cluster loops, and writes the status."""

    def __init__(
        self, pool_sync: Object, term: LeaderTerm, folder: Path, folder_lock: threading.Lock
    ) -> None:
        """`folder_lock` keeps it out of `folder` until a predecessor's last pass has ended."""
        self.spec = spec = Spec.of(pool_sync)
        self._seen = pool_sync
        self._term = term
        self._folder_lock = folder_lock
        self._stopped = False
        self._events = Events(term.client, spec.reference)
        self._admitted: tuple[GitState, Failure | None, StatusCondition] | None = None
        self._given_up: set[Finding] = set()
        for key, record in status.ledger_in(self._status).items():
            term.ledger.setdefault(key, record)
        term.rollouts.restore(status.rollouts_in(self._status, spec.name))
        self._git_worker = self._worker("git", self._git_pass)
        self._cluster_worker = self._worker("live", self._cluster_pass)
        self._git_loop = GitLoop(
            _remembered(pool_sync.get("status", {})),
            folder,
            term.settings,
            term.secrets,
            term.metrics,
            self._events,
            self._permit,
            self._cluster_worker.wake,
            # A spec that has changed since may be meant only for a later commit.
            resumes=self._status.get("observedGeneration") == spec.generation,
        )
        self._cluster_loop = ClusterLoop(
            term.client,
            term.informers,
            term.rollouts,
            term.ledger,
            term.metrics,
            self._events,
            self._permit,
        )
        self.threads = (self._git_worker.thread, self._cluster_worker.thread)

    @property
    def last_plan(self) -> Plan | None:
        return self._cluster_loop.plan

    def start(self) -> None:
        self._term.metrics.introduce(self.spec.name)
        for thread in self.threads:
            thread.start()

    def stop(self) -> None:
        self._stopped = True
        self._git_worker.stop()
        self._cluster_worker.stop()
        self._term.metrics.withdraw(self.spec.name)
        self._term.metrics.stalled_rollouts.remove_by_labels({"name": self.spec.name})
        self._term.claims.stake(self.spec.name, None)

    def fetch(self) -> None:
        self._git_worker.wake()

    def look(self, within: float = 0) -> None:
        self._cluster_worker.wake(within)

    def update(self, pool_sync: Object) -> None:
        """From the watch. Our own status wakes nothing."""
        before, self.spec = self.spec, Spec.of(pool_sync)
        if self.spec != before:
            self.fetch()
            self.look()
        # The watch may bring a version after our own write has brought a later one.
        versions = (one["metadata"]["resourceVersion"] for one in (pool_sync, self._seen))
        new, old = ((len(version), version) for version in versions)
        if new >= old:
            self._seen = pool_sync

    def _permit(self) -> None:
        self._term.fence()
        if self._stopped or self.spec.suspend:
            raise NotLeaderError

    def _worker(self, loop: str, work: Callable[[Spec], Next]) -> Loop:
        return Loop(loop, lambda: self._counted(loop, work), poolsync=self.spec.name)

    def _counted(self, loop: str, work: Callable[[Spec], Next]) -> Next:
        metrics, result = self._term.metrics, "failure"
        self._term.fence()
        try:
            with metrics.seconds.labels(loop).time():
                outcome = work(self.spec)
            result = "failure" if outcome.failure else "success"
            return outcome
        finally:
            if not self._stopped:
                metrics.reconciles.labels(self.spec.name, loop, result).inc()

    def _git_pass(self, spec: Spec) -> Next:
        with self._folder_lock:
            return Next() if self._stopped else self._git_loop.reconcile(spec)

    def _cluster_pass(self, spec: Spec) -> Next:
        """The progress of a rollout wakes nobody, so it looks again while one is unfinished."""
        rollouts = self._term.rollouts
        if self._term.informers.synced:
            self._cluster_loop.follow_rollouts(spec)
        if not self._stopped:
            stalled = {one.uid for one in rollouts.of(spec.name) if one.stalled}
            self._term.metrics.stalled_rollouts.labels(spec.name).set(len(stalled))
        before = rollouts.pause(spec.name)  # Another loop may see the end of one meanwhile.
        outcome = self._enforce(spec)
        waits = filter(None, [before, outcome.after, rollouts.pause(spec.name)])
        return replace(outcome, after=min(waits, default=None))

    def _enforce(self, spec: Spec) -> Next:
        git, informers = self._git_loop.state, self._term.informers
        if spec.suspend:
            self._term.metrics.withdraw(spec.name)
            self._term.claims.stake(spec.name, None)
            self._report_no_plan(spec, status.suspension())
            return Next()
        if not informers.synced or not git.speaks_for(spec):
            if not self._stopped:
                self._term.metrics.stand(spec.name, False, None)
            failures = [informers.failure] if informers.failure else []
            self._report_no_plan(spec, status.readiness(failures, "Fetching.", ""))
            return Next(None if informers.synced else _UNTIL_LISTED)
        try:
            cluster = self._cluster_loop.reconcile(spec, git)
        except Exception as error:
            cluster = ClusterState(self._cluster_loop.plan, Failure.of(error, "PatchFailed"))
        if not self._stopped:
            self._term.claims.stake(spec.name, cluster.plan)
        refused, admission = self._admit(spec, git)
        own = [failure for failure in (cluster.failure, informers.failure, refused) if failure]
        self._conclude(spec, git, cluster, own, admission)
        return Next(cluster.after, max(own, key=lambda f: f.transient, default=None))

    def _admit(self, spec: Spec, git: GitState) -> tuple[Failure | None, list[StatusCondition]]:
        """Once for each pass over git, unless it failed in a way that may pass."""
        step = git.applied.step if git.applied else None
        if not spec.admission or step is None:
            self._admitted = None
            return None, [StatusCondition("Admission", None, "NoPlan")] * spec.admission
        known = self._admitted
        if known is None or known[0] is not git or (known[1] and known[1].transient):
            admission, wanted = self._term.admission, grants(step.declared)
            policy = f"MutatingAdmissionPolicy {admission.name(spec.name)}"
            message = f"{policy} can add {counted(len(wanted), 'toleration')}."
            try:
                self._permit()
                if admission.keep(spec.name, wanted):
                    self._events.record("AdmissionUpdated", message)
                known = git, None, StatusCondition("Admission", True, "InStep", message)
            except Exception as error:
                why = Failure.of(error, "AdmissionFailed")
                known = git, why, StatusCondition("Admission", False, why.reason, why.message)
        self._admitted = known
        return known[1], [known[2]]

    def _conclude(
        self,
        spec: Spec,
        git: GitState,
        cluster: ClusterState,
        own: list[Failure],
        admission: list[StatusCondition],
    ) -> None:
        assert git.spec
        fields = _revisions(git)
        known = fields["appliedRevision"] == self._status.get("appliedRevision")
        if git.writing and known and not self._says("Ready", "Progressing"):
            return  # Only the hourly plan: the status is not worth two writes.
        behind = git.spec != spec
        failures = [git.failure, *own] if git.failure and not behind else own
        # `kubectl get` shows only the message of Ready.
        cautions = [one.type for one in self._cautions(spec) if one.holds]
        done = f"See {listed(cautions)}. " * bool(cautions) + status.success(spec, fields)
        fetching = "Fetching." if behind else f"Fetching. {done}" if git.fetching else None
        progress = cluster.progress or fetching or ("Writing back." if git.writing else None)
        readiness = status.readiness(failures, progress, done)
        findings = cluster.plan.findings if cluster.plan else None
        if not self._stopped:
            # Work under way is nothing to alert on, however long a fleet takes to roll.
            ready = not (git.failure or git.fetching or own)
            self._term.metrics.stand(spec.name, ready, cluster.plan)
        fields |= status.findings_data(findings) | {"lastHandledRequest": git.spec.request}
        fields |= status.counts_data(cluster.plan) | status.ledger_data(self._term.ledger)
        self._record_reverts(findings or ())
        self._report(spec, [*readiness, status.in_sync(cluster.plan), *admission], fields)

    def _record_reverts(self, findings: tuple[Finding, ...]) -> None:
        before, self._given_up = self._given_up, {f for f in findings if f.code is Code.REVERTED}
        for finding in self._given_up - before:
            if status.finding_data(finding) not in self._status.get("findings", ()):
                message = f"{finding.workload}: {finding.message} {finding.snippet}".strip()
                self._events.record("Reverted", message, warning=True)

    def _cautions(self, spec: Spec) -> list[StatusCondition]:
        """The conditions that do not depend on how the pass went."""
        rollouts = self._term.rollouts
        stalled = status.rollout_stalled(
            spec, rollouts.of(spec.name), rollouts.timeout, self._status
        )
        return [stalled, *status.overlapping(self._term.claims.shared(spec.name))]

    @property
    def _status(self) -> Object:
        return dict(self._seen.get("status", {}))

    def _says(self, condition: str, reason: str) -> bool:
        reported = status.conditions_in(self._status)
        return any((one.type, one.reason) == (condition, reason) for one in reported)

    def _report_no_plan(self, spec: Spec, readiness: list[StatusCondition]) -> None:
        """An admission policy stays as it is meanwhile."""
        kept = [c for c in status.conditions_in(self._status) if c.type == "Admission"]
        self._report(spec, [*readiness, status.in_sync(None), *kept * spec.admission])

    def _report(
        self, spec: Spec, conditions: list[StatusCondition], fields: Object | None = None
    ) -> None:
        current, rollouts = self._status, self._term.rollouts.of(spec.name)
        conditions = [*conditions, *self._cautions(spec)]
        wanted: Object = {
            **(fields or {}),
            **status.rollouts_data(rollouts),
            "observedGeneration": spec.generation,
            "conditions": status.conditions_data(conditions, current, spec.generation),
        }
        changes = {name: value for name, value in wanted.items() if value != current.get(name)}
        if not changes or self._stopped:
            return
        if changes.get("proposal"):  # A merge patch would keep the fields that it leaves out.
            changes["proposal"] = dict.fromkeys(current.get("proposal", ())) | changes["proposal"]
        with contextlib.suppress(NotFoundError):
            body = {"metadata": {"uid": spec.uid}, "status": changes}
            self._seen = self._term.client.request("PATCH", spec.status_path, body)
            ready = status.conditions_in(wanted)[0]
            was = next(iter(status.conditions_in(current)), None)
            if ready.holds is not None and ready != was:
                warning = not ready.holds and not spec.suspend
                self._events.record(ready.reason, ready.message, warning=warning)


def _remembered(reported: Object) -> GitState:
    """What the last leader knew, so that a bad commit or a dead remote does not erase it."""
    applied, complete = reported.get("appliedRevision"), reported.get("completeRevision")
    proposal = reported.get("proposal")
    return GitState(
        attempted=reported.get("attemptedRevision"),
        applied=PlannedCommit(applied, pools=status.pools_in(reported)) if applied else None,
        complete=PlannedCommit(complete or applied) if applied else None,
        proposal=Proposal(**proposal) if proposal else None,
    )


def _revisions(git: GitState) -> Object:
    applied, complete = (p.revision if p else None for p in (git.applied, git.complete))
    proposal = asdict(git.proposal) if git.proposal else {}
    return {
        "attemptedRevision": git.attempted,
        "appliedRevision": applied,
        "completeRevision": None if complete == applied else complete,
        "pools": status.pools_data(git.applied.plan if git.applied else None),
        "proposal": {name: value for name, value in proposal.items() if value} or None,
    }
