"""Makes the Plan: read, derive, edit, prove."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from gitops.config.load import load_config
from gitops.config.settings import ClusterConfig, Config
from gitops.derive.verdict import Verdict, WorkloadKey
from gitops.files.tree import Tree
from gitops.model.errors import InputError, Place, PoolsyncError, suggest
from gitops.model.findings import NOT_JUDGED, Code, Finding, in_order, unreadable
from gitops.model.plan import Change, ClusterPlan, Edit, Plan
from gitops.planner.changes import describe, netted
from gitops.planner.checkout import as_checked_out, unreported
from gitops.planner.evaluation import Evaluation
from gitops.planner.inputs import ClusterInputs, unreadable_pools
from gitops.planner.learning import with_unknown_kinds
from gitops.planner.options import Options
from gitops.planner.passes import Passes
from gitops.planner.prune import WrittenLists
from gitops.planner.repositories.files import with_other_repositories
from gitops.planner.scope import ClusterScope
from gitops.planner.selectors.advice import SelectorAdvice
from gitops.planner.staging import StagedEdits
from gitops.planner.unfixable import before_edits, unfixable, with_holdup
from gitops.planner.unused import needs_a_cluster, no_workload, unmatched
from gitops.render.renderer import open_renderer

_MENDED = (Code.GAP, Code.UNSCHEDULABLE, Code.LEAK, Code.UNCOVERED, Code.MISPLACED)


def make_plan(tree: Tree, options: Options | None = None) -> Plan:
    """Writes nothing. Bad input is among the plan's findings, and never raised."""
    tree = as_checked_out(tree)
    with tree.recording() as read:
        plan = _make_plan(tree, options or Options())
    return replace(plan, inputs=frozenset(read)) if plan.clusters else plan


def _make_plan(tree: Tree, options: Options) -> Plan:
    with open_renderer(options.render) as renderer:
        try:
            config = load_config(tree)
            chosen_clusters(config, options.cluster)
            others = with_other_repositories(tree, config.clusters, options, renderer)
        except InputError as error:
            return refused_plan(error, tree.prefix)
        scope = ClusterScope(others, renderer, options)
        plan = _plan_of(scope, options)
        while plan.clusters and scope.widened_for(plan):
            plan = _plan_of(scope, options)
    missed = renderer.helm.missed or renderer.kustomize.missed
    lacks_program = missed and bool(plan.clusters)
    return replace(others.noted_in(plan), config_keys=config.keys, lacks_program=lacks_program)


def _plan_of(scope: ClusterScope, options: Options) -> Plan:
    clusters, readings = scope.read()
    # Judging against some of the pools would give wrong findings, and wrong edits.
    if problems := [found for c in clusters for found in unreadable_pools(c, readings)]:
        return Plan.refused(problems, scope.tree.prefix)
    live = options.load_balancers
    clusters = [
        replace(c, live_balancers=live) if options.cluster in (None, c.name) else c
        for c in clusters
    ]
    first = Evaluation(scope.tree, clusters, options.progress, readings=readings)
    return _Planning(with_unknown_kinds(first, options), options).plan(scope.left_out)


def refused_plan(error: PoolsyncError, prefix: str = "") -> Plan:
    """What is reported for a failure that leaves nothing to judge."""
    return Plan.refused(unreadable(error), prefix)


def chosen_clusters(config: Config, name: str | None) -> list[ClusterConfig]:
    chosen = [cluster for cluster in config.clusters if name in (None, cluster.name)]
    if not chosen:
        names = [cluster.name for cluster in config.clusters if cluster.name]
        way_out = suggest(str(name), names) if names else "The config lists none: drop --cluster."
        place = Place(config.file) if config.file else None
        raise InputError(f'there is no cluster "{name}". {way_out}', place)
    return chosen


def _with_fate(finding: Finding, left: set[Hashable]) -> Finding:
    return finding if finding.identity in left else replace(finding, fixable=True)


class _Planning:
    def __init__(self, evaluation: Evaluation, options: Options) -> None:
        self._options = options
        self._first = self._last = evaluation
        self._changes: dict[str, list[Change]] = defaultdict(list)
        self._mended_at: dict[WorkloadKey, Place] = {}

    def plan(self, left_out: Sequence[ClusterConfig]) -> Plan:
        first, written = self._first, WrittenLists(self._first, self._options)
        passes = Passes(self._options, first, written).settled()
        for staged in passes.staged:
            self._describe(staged)
        last = self._last = passes.evaluation
        others = [verdict for verdict in self._verdicts(last) if verdict.key not in passes.held_up]
        stuck = list(unfixable(last, others, passes.objections))
        found = self._findings(first, written)
        remaining = found if last is first else self._findings(last, passes.written)
        found, remaining = (
            [with_holdup(one, passes.held_up) for one in some] for some in (found, remaining)
        )
        left = {finding.identity for finding in remaining if not last.waives(finding)}
        loose = unmatched(first, self._known_whole(found), [*found, *remaining, *stuck], left_out)
        lasting = [finding for finding in loose if not needs_a_cluster(finding)]
        fated = (_with_fate(finding, left) for finding in found)
        now = first.triaged([*fated, *before_edits(stuck, first.tree, last.tree), *lasting])
        advice = SelectorAdvice(passes.no_selector)
        return Plan(
            clusters=tuple(self._cluster_plan(c) for c in first.clusters if self._chosen(c.name)),
            findings=in_order(advice.on(self._where_mended(f), last) for f in now.standing),
            edits=tuple(
                Edit(file, first.tree.read(file), last.tree.read(file), made)
                for file, made in sorted(netted(self._changes).items())
                if first.tree.read(file) != last.tree.read(file)
            ),
            remaining=tuple(
                advice.on(f, last) for f in last.triaged([*remaining, *stuck, *lasting]).standing
            ),
            prefix=first.tree.prefix,
            accepted=now.accepted,
            off=now.off,
            unmatched=tuple(loose),
        )

    def _describe(self, staged: StagedEdits) -> None:
        for file, described in describe(staged):
            self._changes[file].append(described)
        for file, accepted in staged.accepted.items():
            for change in accepted if file not in staged.evaluation.tree.edits else ():
                for key in change.serves:
                    self._mended_at.setdefault(key, change.slot.place)

    def _chosen(self, cluster: str | None) -> bool:
        return self._options.cluster in (None, cluster) or cluster is None

    def _verdicts(self, evaluation: Evaluation) -> list[Verdict]:
        return [v for v in evaluation.verdicts.values() if self._chosen(v.context.name)]

    def _findings(self, evaluation: Evaluation, written: WrittenLists) -> list[Finding]:
        found = [f for cluster in evaluation.clusters for f in evaluation.problems(cluster)]
        found += unreported(evaluation.tree, found)
        blind = {f.cluster for f in evaluation.triaged(found).standing if f.code in NOT_JUDGED}
        empty = (c for c in evaluation.clusters if not evaluation.judgements[c.name].verdicts)
        found += [no_workload(cluster.config) for cluster in empty if cluster.name not in blind]
        found += [f for v in evaluation.verdicts.values() for f in (*v.findings, *v.waived)]
        return [f for f in (*found, *written.findings()) if self._chosen(f.cluster)]

    def _known_whole(self, found: Sequence[Finding]) -> set[str | None]:
        """The clusters of which this run has seen everything."""
        chosen = {cluster.name for cluster in self._first.clusters if self._chosen(cluster.name)}
        blind = {finding.cluster for finding in found if finding.code is Code.UNREADABLE}
        return set() if None in blind else chosen - blind

    def _where_mended(self, finding: Finding) -> Finding:
        """Points it at the list that the edits change."""
        if not (finding.fixable and finding.workload and finding.code in _MENDED):
            return finding
        place = self._mended_at.get((finding.cluster, finding.workload), finding.place)
        return replace(finding, place=place)

    def _cluster_plan(self, cluster: ClusterInputs) -> ClusterPlan:
        before, after = (one.judgements[cluster.name] for one in (self._first, self._last))
        readings = (self._first.readings[source] for source in cluster.discovered.sources)
        return ClusterPlan(
            name=cluster.name,
            pools=cluster.inventory.pools,
            coverage=tuple(verdict.coverage for verdict in before.verdicts),
            coverage_after=tuple(verdict.coverage for verdict in after.verdicts),
            lists=tuple(slot for reading in readings for slot in reading.lists),
            related=before.context.related,
        )
