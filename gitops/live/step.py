"""Compares a Plan with the cluster. It reads no file and renders nothing, so it can run often."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gitops.config.load import load_config
from gitops.config.settings import ClusterConfig
from gitops.derive.context import Context
from gitops.files.tree import Tree
from gitops.live.assignment import Census, take_census
from gitops.live.pool_drift import (
    Stranger,
    pool_drift,
    strangers_of,
    unknown_pools,
    with_seen_labels,
)
from gitops.live.rules.counterparts import Counterparts
from gitops.live.rules.drift import with_obstacle
from gitops.live.rules.pair import Case, Described
from gitops.live.rules.result import Ruling, rule_on
from gitops.model.errors import InputError, Place
from gitops.model.findings import Code, Finding, Severity, in_order
from gitops.model.live import DAEMON_SET, Ledger, Live, LiveWorkload, Snapshot
from gitops.model.owners import PatchMode
from gitops.model.plan import ClusterPlan, Edit, Plan
from gitops.model.wording import listed
from gitops.model.workloads import Ref, Workload
from gitops.planner.plan import chosen_clusters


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

    basis: object
    census: Census
    strangers: Sequence[Stranger]
    context: Context


class LiveStep:
    """Keep one for as long as its plan holds: it remembers the verdicts on what did not change."""

    def __init__(self, plan: Plan, config: ClusterConfig) -> None:
        self.plan = plan
        self.config = config
        found = (cluster for cluster in plan.clusters if cluster.name == config.name)
        self._cluster = cluster = next(found, ClusterPlan(config.name))
        self.declared = Context(
            name=config.name,
            pools=cluster.pools,
            rules=config.rules,
            ignore_taints=config.ignore_taints,
            extended_resource_toleration=config.extended_resource_toleration,
            catalog=config.catalog,
        )
        self._before = {row.workload.ref: row for row in cluster.coverage}
        self._after = self._before | {row.workload.ref: row for row in cluster.coverage_after}
        lasting = (row.workload for row in cluster.coverage if not row.workload.hook)
        self._in_git = Counterparts(lasting, config.catalog)
        self._nodes: _Nodes | None = None
        self._rulings: dict[object, Ruling] = {}

    def against(self, snapshot: Snapshot, mode: PatchMode, ledger: Ledger | None = None) -> Plan:
        """The plan with `live`. What `remaining` says holds once its patches are made too."""
        return self._plan(snapshot, mode, ledger or {}, patching=True)

    def left(
        self, snapshot: Snapshot, mode: PatchMode, ledger: Ledger | None = None
    ) -> tuple[Finding, ...]:
        """The findings once the edits are written, if nothing more is patched."""
        return self._plan(snapshot, mode, ledger or {}, patching=False).remaining

    def _plan(self, snapshot: Snapshot, mode: PatchMode, ledger: Ledger, patching: bool) -> Plan:
        plan = self.plan
        if not self._cluster.pools:
            return plan
        selected = _selected_keys(live.workload for live in snapshot.workloads)
        nodes = self._survey_nodes(snapshot, selected)
        rulings = self._judge(nodes.context, snapshot, mode, ledger)
        cases = [ruling.case for ruling in rulings]

        rows = [case.verdict.coverage for case in cases]
        general = [
            *snapshot.problems,
            *unreadable_workloads(snapshot),
            *pool_drift(self.declared, nodes.census, selected, rows),
            *unknown_pools(nodes.strangers, rows),
        ]
        now = [*general, *(finding for ruling in rulings for finding in ruling.now)]
        then = [*general, *(finding for ruling in rulings for finding in ruling.once_edited)]
        then = [finding for finding in then if not (patching and finding.fixable)]
        described = {case.in_git for case in cases}
        live = Live(
            context=snapshot.context,
            nodes=nodes.census.sizes(),
            node_count=len(snapshot.nodes),
            sightings=tuple(case.sighting for case in cases),
            patches=tuple(r.decision.patch for r in rulings if r.decision.patch),
            absent=tuple(
                ref
                for ref, row in sorted(self._before.items())
                if ref.kind in snapshot.kinds and not row.workload.hook and ref not in described
            ),
        )
        return replace(
            plan,
            findings=self._merged(plan.findings, now, rulings),
            remaining=self._merged(plan.remaining, then, rulings),
            edits=_counting_pods(plan.edits, self.config.name, cases),
            live=live,
        )

    def _survey_nodes(self, snapshot: Snapshot, selected: frozenset[str]) -> _Nodes:
        basis, last = (snapshot.nodes, snapshot.runtime_classes, selected), self._nodes
        if last and last.basis == basis:
            return last
        declared = self.declared
        census = take_census(snapshot.nodes, declared.pools, declared.catalog)
        pools = tuple(
            with_seen_labels(pool, census.members.get(pool.name, ()), selected)
            for pool in declared.pools
        )
        context = replace(declared, pools=pools, runtime_classes=snapshot.runtime_classes)
        if last and (last.context.pools, last.context.runtime_classes) == (pools, basis[1]):
            context = last.context
        else:
            self._rulings = {}
        self._nodes = _Nodes(basis, census, strangers_of(declared, census), context)
        return self._nodes

    def _judge(
        self, context: Context, snapshot: Snapshot, mode: PatchMode, ledger: Ledger
    ) -> list[Ruling]:
        resources = Counterparts(snapshot.resources, context.catalog)
        known, self._rulings = self._rulings, {}
        rulings = []
        for live, git in self._described(snapshot):
            resource = made_from.workload if (made_from := resources.of(live)) else None
            key = (live, git, resource, mode, ledger.get(live.key))
            self._rulings[key] = known.pop(key) if key in known else rule_on(context, *key)
            rulings.append(self._rulings[key].counting(live))
        if known:
            context.fleet.forget()
        return rulings

    def _described(self, snapshot: Snapshot) -> Iterator[tuple[LiveWorkload, Described | None]]:
        """Every DaemonSet, and the services that git holds."""
        found = [(live, self._in_git.of(live)) for live in snapshot.workloads if live.judged]
        placed = {match.workload.ref for _, match in found if match and match.certain}
        for live, match in sorted(found, key=lambda pair: pair[0].ref):
            # A namesake elsewhere is not the object that was found where git puts it.
            if match and (match.certain or match.workload.ref not in placed):
                ref = match.workload.ref
                yield live, Described(match, self._before[ref], self._after[ref])
            elif live.ref.kind == DAEMON_SET:
                yield live, None

    def _merged(
        self,
        in_git: Iterable[Finding],
        live: Iterable[Finding],
        rulings: Sequence[Ruling],
    ) -> tuple[Finding, ...]:
        owners = {r.case.verdict.workload.ref: r.case.owner for r in rulings}
        decisions = {r.case.verdict.workload.ref: r.decision for r in rulings}
        # A gap that no edit can close is the one that a patch is wanted for most.
        explained = (
            with_obstacle(f, decisions[f.workload])
            if f.workload in decisions and not f.fixable
            else f
            for f in in_git
        )
        if not self.plan.complete:  # What seems a tenant's may be in what could not be read.
            live = (finding for finding in live if finding.code is not Code.UNDECIDED)
        found = (*explained, *(replace(finding, cluster=self.config.name) for finding in live))
        return in_order(
            replace(f, owner=owners[f.workload]) if f.workload in owners else f for f in found
        )


def unreadable_workloads(snapshot: Snapshot) -> Iterator[Finding]:
    for live in snapshot.workloads:
        if live.problem:
            message = f"In the cluster, {live.problem}"
            yield Finding(Code.UNREADABLE, Severity.ERROR, message, live.ref, owner=live.owner)


def _selected_keys(workloads: Iterable[Workload]) -> frozenset[str]:
    return frozenset(r.key for workload in workloads for r in workload.selector.requirements())


def _counting_pods(
    edits: Iterable[Edit], cluster: str | None, cases: Iterable[Case]
) -> tuple[Edit, ...]:
    pods: Counter[Ref | None] = Counter()
    for case in cases:
        # A patch may have brought the list there already.
        same = case.git and case.git.after.workload.tolerations == case.live.workload.declared
        pods[case.in_git] += 0 if same else case.live.restarts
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
