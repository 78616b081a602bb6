"""Ties findings to edits: what `sync` does about each finding, and whom each diff is for."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gitops.model.findings import NOT_JUDGED, Code, Finding
from gitops.model.grouping import grouped
from gitops.model.live import IN_CLUSTER
from gitops.model.owners import PatchMode
from gitops.model.placement import PoolNames
from gitops.model.plan import Change, Outcome, Plan
from gitops.model.wording import in_cluster, listed, pools_named
from gitops.model.workloads import Ref
from gitops.report.data import Data
from gitops.report.live import is_patched
from gitops.report.text import sync_command


@dataclass(frozen=True, slots=True)
class _Effect:
    """What one change of an edit does to one workload."""

    edit: int
    cluster: str | None
    workload: Ref
    pools: PoolNames
    """Those that it gains or leaves."""
    meant: PoolNames
    """Those of them on which something was amiss."""
    purpose: str
    """The workloads that the change is made for. Empty if it only prunes."""


class Fixes:
    """The edits of a plan, as its findings and rows meet them."""

    def __init__(self, plan: Plan) -> None:
        self._options = _live_options(plan)
        self._rows = {(c.name, row.workload.ref): row for c in plan.clusters for row in c.coverage}
        self._labellers = grouped(
            (cluster, ref)
            for (cluster, ref), row in self._rows.items()
            if row.workload.traits.labeller
        )
        self._left = grouped((finding.identity, finding) for finding in plan.remaining)
        self._effects = grouped(
            ((effect.cluster, effect.workload), effect)
            for number, edit in enumerate(plan.edits)
            for change in edit.changes
            for effect in self._effects_of(number, change)
        )

    def remedy(self, finding: Finding, ref: Ref | None) -> tuple[str, ...]:
        """A command, and what it does about the finding as `ref` has it. Empty if none is due."""
        if finding.acceptance or finding.code in NOT_JUDGED:
            return ()
        prune = finding.fixable and finding.code is Code.STALE
        return sync_command(self._options, prune), self._outcome(finding, ref)

    def _outcome(self, finding: Finding, ref: Ref | None) -> str:
        if not finding.fixable:
            left = {pool for one in self._left.get(finding.identity, ()) for pool in one.pools}
            if left and (mended := set(finding.pools) - left):
                return f"fixes this only on {pools_named(mended)}."
            return "does not fix this."
        if finding.code is Code.STALE:
            return "fixes this."
        if is_patched(finding):
            return "fixes this with a patch."
        if others := dict.fromkeys(effect.workload for effect in self._by_others(finding, ref)):
            return f"fixes this with the edit for {listed(others)}."
        own = self._of(finding.cluster, ref)
        if ref and all(effect.purpose and not effect.meant for effect in own):
            return "fixes this with an edit for another workload."
        return "fixes this in git." if self._options else "fixes this."

    def diffs(
        self, cluster: str | None, ref: Ref | None, findings: Sequence[Finding]
    ) -> Iterator[Data]:
        """The edits to show in a row, each on some pools or on all. Of two, the first counts."""
        own = self._of(cluster, ref)
        yield from (_diff(effect, effect.meant, "") for effect in own if effect.meant)
        for finding in findings:
            for effect in self._by_others(finding, ref):
                note = f"This edit is for {effect.workload}."
                yield _diff(effect, effect.pools.intersection(finding.pools), note)
        for effect in own:
            if effect.pools != effect.meant or not effect.pools:
                purpose = pools_named(effect.meant) if effect.meant else effect.purpose
                note = purpose and f"Only a side effect here: this edit is for {purpose}."
                yield _diff(effect, effect.pools - effect.meant, note)

    def _of(self, cluster: str | None, ref: Ref | None) -> Sequence[_Effect]:
        return self._effects.get((cluster, ref), ()) if ref else ()

    def _by_others(self, finding: Finding, ref: Ref | None) -> list[_Effect]:
        """The edits that end it by bringing a labeller to the pool, or an agent with its job."""
        if not finding.fixable:
            return []
        blocked = finding.code is Code.BLOCKED
        helpers = self._labellers.get(finding.cluster, ()) if blocked else finding.objects
        own = (e.meant for e in self._of(finding.cluster, ref) if not blocked)
        pools = set(finding.pools).difference(*own)
        effects = (e for one in helpers if one != ref for e in self._of(finding.cluster, one))
        return [effect for effect in effects if effect.pools & pools]

    def _effects_of(self, edit: int, change: Change) -> Iterator[_Effect]:
        meant = [(outcome, self._meant(outcome)) for outcome in change.outcomes]
        served = [one for one, pools in meant if pools]
        within = grouped((one.cluster, one.workload) for one in served)
        purposes = {cluster: listed(refs) for cluster, refs in within.items()}
        elsewhere = listed(f"{one.workload}{in_cluster(one.cluster)}" for one in served)
        for one, pools in meant:
            moved, purpose = frozenset(one.gains + one.loses), purposes.get(one.cluster, elsewhere)
            yield _Effect(edit, one.cluster, one.workload, moved, pools, purpose)

    def _meant(self, outcome: Outcome) -> PoolNames:
        if not (row := self._rows.get((outcome.cluster, outcome.workload))):
            return frozenset()
        wanted, unwanted = row.gaps | row.uncovered, row.leaks | row.misplaced
        return wanted.intersection(outcome.gains) | unwanted.intersection(outcome.loses)


def _live_options(plan: Plan) -> str:
    """Without them, `sync` would make another plan, or patch another cluster."""
    if not (live := plan.live):
        return ""
    given = {
        "--cluster": plan.clusters[0].name,
        "--context": live.context != IN_CLUSTER and live.context,
        "--patch": live.mode is not PatchMode.UNOWNED and live.mode,
    }
    return " --live" + "".join(f" {flag} {shlex.quote(v)}" for flag, v in given.items() if v)


def _diff(effect: _Effect, pools: PoolNames, note: str) -> Data:
    return {"edit": effect.edit, "pools": sorted(pools), "note": note}
