"""The cluster loop: compare the last good plan with what runs, and patch."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from gitops.cluster.client import Client
from gitops.controller.failures import Failure
from gitops.controller.git_loop import GitState
from gitops.controller.rollouts import Rollouts, halts
from gitops.controller.runtime.events import Events
from gitops.controller.runtime.informers import Informers
from gitops.controller.runtime.metrics import Metrics
from gitops.controller.spec import Spec
from gitops.live.amend import filled_in
from gitops.live.observe import load_balancers, owning_resources, whitelists
from gitops.live.step import remembered
from gitops.model.live import Patch, PatchRecord, PatchResult, PatchState
from gitops.model.needs.related import Namespace
from gitops.model.plan import Plan
from gitops.model.wording import counted, listed, pools_named
from gitops.model.workloads import LabelSet, LoadBalancer

# In case the watch that should tell of a write has missed it.
_LOOK_AGAIN = 1.0


@dataclass(frozen=True, slots=True)
class ClusterState:
    """The result of one pass of the cluster loop, from which the status is written."""

    plan: Plan | None = None
    """With the live findings."""
    failure: Failure | None = None
    progress: str | None = None
    """What it is waiting for."""
    after: float | None = None


@dataclass
class ClusterLoop:
    """The loop that compares the last good plan with the cluster, and patches DaemonSets."""

    client: Client
    informers: Informers
    rollouts: Rollouts
    ledger: dict[str, PatchRecord]
    metrics: Metrics
    events: Events
    permit: Callable[[], None]
    """Raises if no further patch may be begun."""
    plan: Plan | None = None
    _basis: tuple[int, Spec, GitState] | None = None
    _refused: dict[str, PatchResult] = field(default_factory=dict)
    _inherited: bool = False
    _balancers: tuple[LoadBalancer, ...] = ()
    _whitelists: tuple[Namespace, ...] = ()
    _listed_for: set[tuple[str, LabelSet]] = field(default_factory=set)

    def reconcile(self, spec: Spec, git: GitState) -> ClusterState:
        plan = self._compared(spec, git)
        patches = plan.live.patches if plan and plan.live else ()
        with self.rollouts.turn:
            halted = halts(self.rollouts.of(spec.name), spec.halt_after)
            wrote = [self._write(spec, patch) for patch in self._in_turn(spec, patches, halted)]
            awaited = self.rollouts.awaited(spec.name)
        refused = [r for p in patches if (r := self._refusal(p))]
        state = ClusterState(plan, _refusal_of(refused) if refused else None)
        if halted and (held := [patch.target.key for patch in patches if patch.insertions]):
            return replace(state, failure=_halt(held))
        if awaited and (len(patches) > len(refused) or awaited.pool_sync == spec.name):
            progress = f"Waiting for the rollout of DaemonSet {awaited.daemon_set}."
            return replace(state, progress=progress)
        if any(result.state is not PatchState.REFUSED for result in wrote):
            return replace(state, progress="Patching DaemonSets.", after=_LOOK_AGAIN)
        return state

    def follow_rollouts(self, spec: Spec) -> None:
        """It needs no plan, and goes on while the PoolSync is suspended."""
        for late in self.rollouts.follow(spec.name):
            message = f"DaemonSet {late.daemon_set} is no longer waited for: {late.stalled}."
            self.events.record("RolloutTimedOut", message, warning=True)

    def _compared(self, spec: Spec, git: GitState) -> Plan | None:
        basis = self._basis
        if basis and basis[:2] == (self.informers.version, spec) and basis[2] is git:
            return self.plan
        if not basis or basis[2] is not git:
            self._refused.clear()  # So a refused patch is tried again at each interval.
        version, plan = self.informers.version, None
        if git.applied and (step := git.applied.step):
            snapshot = self.informers.snapshot()
            resources = owning_resources(self.client, snapshot.workloads, step.config.catalog)
            # Services and Namespaces seldom change, so they are listed and not watched.
            daemon_sets = {(live.uid, live.workload.labels) for live in snapshot.workloads}
            if not basis or basis[2] is not git or not daemon_sets <= self._listed_for:
                self._balancers, self._listed_for = load_balancers(self.client), daemon_sets
                self._whitelists = whitelists(self.client)
            snapshot = replace(
                snapshot,
                resources=resources,
                load_balancers=self._balancers,
                whitelists=self._whitelists,
            )
            plan = step.against(snapshot, spec.live, self.ledger)
            if not step.plan.complete and git.complete and (older := git.complete.step):
                plan = filled_in(plan, older.against(snapshot, spec.live, self.ledger))
            self._inherit(spec, plan)
        self.plan, self._basis = plan, (version, spec, git)
        return plan

    def _inherit(self, spec: Spec, plan: Plan) -> None:
        """The last leader may have died between a patch and the status that tells of it.

        A record without a uid is from a version, or a definition, that kept no rollouts at all.
        """
        if self._inherited or not plan.live:
            return
        self._inherited = True
        for seen in plan.live.sightings:
            if record := seen.live.record:
                known = remembered(self.ledger, seen.live)
                untold = seen.vouched_for and not (known and known.uid and known == record)
                self.rollouts.inherit(spec.name if untold else None, seen.live)
                if untold and known:
                    self.ledger[seen.live.key] = replace(record, uid=seen.live.uid)

    def _in_turn(self, spec: Spec, patches: tuple[Patch, ...], halted: bool) -> Iterator[Patch]:
        """An interrupted patch holds up Helm and restarts nothing, so it waits for no rollout."""
        for patch in sorted(patches, key=lambda patch: bool(patch.insertions)):
            waits = patch.insertions and (halted or self.rollouts.awaited(spec.name))
            if not waits and not self._refusal(patch):
                self.permit()
                yield patch

    def _refusal(self, patch: Patch) -> PatchResult | None:
        known = self._refused.get(patch.target.key)
        return known if known and known.patch == patch else None

    def _write(self, spec: Spec, patch: Patch) -> PatchResult:
        result = self.rollouts.write(spec.name, patch)
        self.metrics.patches.labels(spec.name, result.state).inc()
        if result.state is PatchState.REFUSED:
            self._refused[patch.target.key] = result
        elif result.state is PatchState.PATCHED:
            gains = f" for {pools_named(patch.gains)}" if patch.gains else ""
            self.events.record(
                "Patched",
                f"{patch.target.ref}: added {listed(patch.added)}{gains}, which restarts "
                f"{counted(patch.target.restarts, 'pod')}.",
            )
        return result


def _halt(held: list[str]) -> Failure:
    return Failure(
        "Halted",
        f"spec.haltAfter holds back the patch of {listed(held)} until a stalled rollout "
        "finishes. The condition RolloutStalled names those.",
    )


def _refusal_of(refused: list[PatchResult]) -> Failure:
    first, *others = refused
    more = f" ({counted(len(others), 'other')} too.)" if others else ""
    return Failure(
        "PatchRefused", f"the patch of {first.patch.target.ref} was refused: {first.detail}{more}"
    )
