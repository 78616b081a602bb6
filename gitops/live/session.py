"""One command's dealings with a cluster: a snapshot, the live step, and the patches."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gitops.catalog.catalog import built_in
from gitops.cluster.connect import connect
from gitops.cluster.errors import ClusterError
from gitops.derive.context import ClusterContext
from gitops.files.tree import Tree
from gitops.live.audit import audit
from gitops.live.idle import with_idle_nodes
from gitops.live.observe import observe
from gitops.live.patcher import Patcher
from gitops.live.snapshot import Snapshot
from gitops.live.step import LiveStep, live_cluster
from gitops.live.unknown import kinds_in_cluster
from gitops.model.findings import in_order, unreadable
from gitops.model.live import Patch, PatchRecord, PatchResult, PatchState
from gitops.model.owners import PatchMode
from gitops.model.plan import Plan
from gitops.planner.options import Options


class LiveSession:
    """One command's connection to a cluster, with what it last read there."""

    def __init__(self, kubeconfig: Path | None, context: str | None, mode: PatchMode) -> None:
        self._client = connect(kubeconfig, context)
        self._mode = mode
        self._step: LiveStep | None = None
        self._snapshot = Snapshot()
        self._ledger: dict[str, PatchRecord] = {}
        self._patcher = Patcher(self._client, self._ledger)

    def audit(self) -> Plan:
        self._snapshot = observe(self._client, built_in())
        return audit(self._snapshot)

    def plan(
        self,
        tree: Tree,
        cluster: str | None,
        offline: Callable[[Options], Plan],
    ) -> Plan:
        """The cluster is read first, so that one out of reach costs no render."""
        config = live_cluster(tree, cluster)
        self._snapshot = observe(self._client, config.catalog)
        kinds = kinds_in_cluster(self._client, self._snapshot.workloads, config.catalog)
        taints, balancers = self._snapshot.taints, self._snapshot.load_balancers
        labels = frozenset(label for node in self._snapshot.nodes for label in node.labels)
        seen = Options(
            carried=taints, node_labels=labels, in_cluster=kinds, load_balancers=balancers
        )
        self._step = LiveStep(offline(seen), config)
        return self._step.against(self._snapshot, self._mode)

    def with_idle_nodes(self, plan: Plan) -> Plan:
        step = self._step
        context = step.declared if step else ClusterContext(None, plan.clusters[0].pools)
        return with_idle_nodes(plan, self._client, self._snapshot, context)

    def rehearse(self, plan: Plan) -> Plan:
        if plan.live is None:
            return plan
        results = tuple(self._patcher.write(patch, dry_run=True) for patch in plan.live.patches)
        refused = {r.patch.target for r in results if r.state is PatchState.REFUSED}
        refs = {s.coverage.workload.ref for s in plan.live.sightings if s.live in refused}
        in_git = self._step.plan.findings if self._step else ()
        stuck = {
            finding: replace(finding, fixable=False)
            for finding in plan.findings
            if finding.workload in refs and finding not in in_git
        }
        return replace(
            plan,
            findings=tuple(stuck.get(finding, finding) for finding in plan.findings),
            remaining=in_order([*plan.remaining, *stuck.values()]),
            live=replace(plan.live, results=results),
        )

    def patch(
        self,
        plan: Plan,
        rollout_timeout: float,
        halt_after: int | None,
        announce: Callable[[Patch], None],
    ) -> Plan:
        """What is left is read from the cluster again: an owner may have undone a patch by now."""
        if plan.live is None or self._step is None or not plan.live.patches:
            return plan
        results: list[PatchResult] = []
        try:
            due = plan.live.patches
            results.extend(self._patcher.apply(due, rollout_timeout, announce, halt_after))
            self._snapshot = observe(self._client, self._step.config.catalog)
            failures = list(self._snapshot.problems)
        except ClusterError as error:  # What was done until then must still be reported.
            failures = unreadable(error)
        left = self._step.against(self._snapshot, self._mode, self._ledger, patching=False)
        new = [replace(finding, cluster=self._step.config.name) for finding in failures]
        return replace(
            plan,
            findings=in_order([*plan.findings, *new]),
            remaining=in_order([*left.remaining, *new]),
            live=replace(plan.live, results=tuple(results)),
        )
