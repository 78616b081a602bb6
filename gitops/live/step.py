"""Compares a Plan with the cluster. It reads no file and renders nothing, so it can run often."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gitops.config.load import load_config
from gitops.config.settings import ClusterConfig
from gitops.derive.context import ClusterContext
from gitops.derive.triage import Triaged
from gitops.files.tree import Tree
from gitops.live.assignment import NodeAssignment, assign_nodes
from gitops.live.pool_drift import (
    UndeclaredPool,
    pool_drift,
    undeclared_pools,
    unknown_pools,
    with_seen_labels,
)
from gitops.live.rules.counterparts import Counterparts
from gitops.live.rules.drift import with_obstacle
from gitops.live.rules.pair import InGit, LivePair
from gitops.live.rules.result import LiveResult, judge_live
from gitops.live.snapshot import Snapshot
from gitops.model.errors import InputError, Place
from gitops.model.findings import Code, Finding, in_order
from gitops.model.live import DAEMON_SET, Live, LiveWorkload, PatchRecord
from gitops.model.owners import PatchMode
from gitops.model.plan import ClusterPlan, Edit, Plan
from gitops.model.wording import listed
from gitops.model.workloads import Ref, RuntimeClass, Workload
from gitops.planner.evaluation import context_of
from gitops.planner.plan import chosen_clusters
from gitops.planner.unused import NO_WORKLOAD

Ledger = Mapping[str, PatchRecord]
"""Records by `namespace/name`. They stand in where an owner wipes the annotations as well."""


def remembered(ledger: Ledger, live: LiveWorkload) -> PatchRecord | None:
    """A DaemonSet that was deleted and made again has undone nothing, and starts afresh."""
    record = ledger.get(live.key)
    return record if record and record.uid in ("", live.uid) else None


def live_cluster(tree: Tree, name: str | None) -> ClusterConfig:
    """The cluster of the config that the API server is taken to be."""
    config = load_config(tree)
    chosen, *others = chosen_clusters(config, name)
    if others:
        names = listed(cluster.name for cluster in config.clusters)
        message = f"the config has the clusters {names}. Name the one that is live, as --cluster."
        raise InputError(message, Place(config.file) if config.file else None)
    return chosen


@dataclass(frozen=True, slots=True)
class _Nodes:
    """What follows from the nodes, kept for as long as they stay the same."""

    basis: tuple[object, ...]
    assignment: NodeAssignment
    undeclared: Sequence[UndeclaredPool]
    context: ClusterContext


class LiveStep:
    """The comparison of one plan from git with snapshots of its cluster.

    Keep it for as long as the plan holds: it remembers the verdicts on what did not change.
    """

    def __init__(self, plan: Plan, config: ClusterConfig) -> None:
        self.plan = plan
        self.config = config
        found = (cluster for cluster in plan.clusters if cluster.name == config.name)
        self._cluster = cluster = next(found, ClusterPlan(config.name))
        self.declared = context_of(config, cluster.pools, cluster.related)
        self._before = {row.workload.ref: row for row in cluster.coverage}
        self._after = self._before | {row.workload.ref: row for row in cluster.coverage_after}
        lasting = (row.workload for row in cluster.coverage if not row.workload.hook)
        self._in_git = Counterparts(lasting, config.catalog)
        self._nodes: _Nodes | None = None
        self._results: dict[object, LiveResult] = {}

    def against(
        self,
        snapshot: Snapshot,
        mode: PatchMode,
        ledger: Ledger | None = None,
        patching: bool = True,
    ) -> Plan:
        """The plan with `live`. If `patching`, `remaining` takes its patches as made too."""
        plan = self.plan
        if not self._cluster.pools:
            return plan
        selected = _selected_keys(live.workload for live in snapshot.workloads)
        nodes = self._assign_nodes(snapshot, selected)
        results = self._judge(nodes.context, snapshot, mode, ledger or {})
        pairs = [result.pair for result in results]

        rows = [pair.verdict.coverage for pair in pairs]
        general = [
            *snapshot.unreadable(),
            *pool_drift(self.declared, nodes.assignment, selected, rows),
            *unknown_pools(nodes.undeclared, rows),
        ]
        now = [*general, *(finding for result in results for finding in result.now)]
        then = [*general, *(finding for result in results for finding in result.once_edited)]
        then = [finding for finding in then if not (patching and finding.fixable)]
        described = {pair.in_git for pair in pairs}
        live = Live(
            context=snapshot.context,
            nodes=nodes.assignment.sizes(),
            node_count=len(snapshot.nodes),
            sightings=tuple(pair.sighting for pair in pairs),
            patches=tuple(r.decision.patch for r in results if r.decision.patch),
            mode=mode,
            absent=tuple(
                ref
                for ref, row in sorted(self._before.items())
                if ref.kind in snapshot.kinds and not row.workload.hook and ref not in described
            ),
        )
        unused = self._unused(snapshot, pairs, [*now, *then])
        found, left = (self._triaged([*some, *unused]) for some in (now, then))
        return replace(
            plan,
            findings=self._merged(plan.findings, found.standing, results),
            remaining=self._merged(plan.remaining, left.standing, results),
            accepted=self._merged(plan.accepted, found.accepted, results),
            off=self._merged(plan.off, found.off, results),
            edits=_counting_pods(plan.edits, self.config.name, pairs),
            live=live,
        )

    def _assign_nodes(self, snapshot: Snapshot, selected: frozenset[str]) -> _Nodes:
        related, balancers = snapshot.runtime_classes + snapshot.whitelists, snapshot.load_balancers
        basis, last = (snapshot.nodes, selected, (related, balancers)), self._nodes
        if last and last.basis == basis:
            return last
        declared = self.declared
        assignment = assign_nodes(snapshot.nodes, declared.pools, declared.catalog)
        pools = tuple(
            with_seen_labels(pool, assignment.members.get(pool.name, ()), selected)
            for pool in declared.pools
        )
        in_git = (one for one in declared.related if not isinstance(one, RuntimeClass))
        context = replace(
            declared, pools=pools, related=(*in_git, *related), load_balancers=balancers
        )
        if last and (last.context.pools, last.basis[-1]) == (pools, basis[-1]):
            context = last.context
        else:
            self._results = {}
        self._nodes = _Nodes(basis, assignment, undeclared_pools(declared, assignment), context)
        return self._nodes

    def _judge(
        self, context: ClusterContext, snapshot: Snapshot, mode: PatchMode, ledger: Ledger
    ) -> list[LiveResult]:
        resources = Counterparts(snapshot.resources, context.catalog)
        known, self._results = self._results, {}
        results = []
        for live, git in self._described(snapshot):
            resource = made_from.workload if (made_from := resources.of(live)) else None
            given = (live, git, resource, mode, remembered(ledger, live))
            key = (*given, live.workload.labels)
            self._results[key] = known.pop(key) if key in known else judge_live(context, *given)
            results.append(self._results[key].counting(live))
        if known:
            context.index.forget()
        return results

    def _described(self, snapshot: Snapshot) -> Iterator[tuple[LiveWorkload, InGit | None]]:
        """Every DaemonSet, and the services that git holds."""
        found = [(live, self._in_git.of(live)) for live in snapshot.workloads if live.judged]
        placed = {match.workload.ref for _, match in found if match and match.certain}
        for live, match in sorted(found, key=lambda pair: pair[0].ref):
            # A namesake elsewhere is not the object that was found where git puts it.
            if match and (match.certain or match.workload.ref not in placed):
                ref = match.workload.ref
                yield live, InGit(match, self._before[ref], self._after[ref])
            elif live.ref.kind == DAEMON_SET:
                yield live, None

    def _unused(
        self, snapshot: Snapshot, pairs: Sequence[LivePair], findings: Sequence[Finding]
    ) -> list[Finding]:
        """On the items of the config that match nothing in the cluster either."""
        if not self.plan.unmatched or any(snapshot.unreadable()):
            return []
        workloads = [*snapshot.resources, *(pair.live.workload for pair in pairs)]
        used: set[object] = {
            rule for rule in self.config.rules if any(w.matches(rule.match) for w in workloads)
        }
        used.update(item for one in findings for item in self.declared.triage.items_for(one))
        return [finding for finding in self.plan.unmatched if finding.subject not in used]

    def _triaged(self, live: Iterable[Finding]) -> Triaged:
        if not self.plan.complete:  # What seems a tenant's may be in what could not be read.
            live = (finding for finding in live if finding.code is not Code.UNDECIDED)
        return self.declared.triage.sort(replace(f, cluster=self.config.name) for f in live)

    def _merged(
        self, in_git: Iterable[Finding], live: Iterable[Finding], results: Sequence[LiveResult]
    ) -> tuple[Finding, ...]:
        owners = {r.pair.verdict.workload.ref: r.pair.owner for r in results}
        decisions = {r.pair.verdict.workload.ref: r.decision for r in results}
        # The cluster has the last word on what is unused, and on whether there is any workload.
        in_git = (
            f
            for f in in_git
            if f.code is not Code.UNUSED_RULE and not (results and f.message == NO_WORKLOAD)
        )
        # A gap that no edit can close is the one that a patch is wanted for most.
        explained = (
            with_obstacle(f, decisions[f.workload])
            if f.workload in decisions and not f.fixable
            else f
            for f in in_git
        )
        found = (*explained, *live)
        return in_order(
            replace(f, owner=owners[f.workload]) if f.workload in owners else f for f in found
        )


def _selected_keys(workloads: Iterable[Workload]) -> frozenset[str]:
    return frozenset(r.key for workload in workloads for r in workload.selector.requirements())


def _counting_pods(
    edits: Iterable[Edit], cluster: str | None, pairs: Iterable[LivePair]
) -> tuple[Edit, ...]:
    pods: Counter[Ref | None] = Counter()
    for pair in pairs:
        # A patch may have brought the list there already.
        same = pair.git and pair.git.after.workload.tolerations == pair.live.workload.declared
        pods[pair.in_git] += 0 if same else pair.live.restarts
    return tuple(
        replace(
            edit,
            changes=tuple(
                replace(
                    change,
                    outcomes=tuple(
                        replace(o, pods=pods.get(o.workload)) if o.cluster == cluster else o
                        for o in change.outcomes
                    ),
                )
                for change in edit.changes
            ),
        )
        for edit in edits
    )
