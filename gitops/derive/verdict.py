"""The result of judging one workload, and the means to word its findings."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from gitops.derive.context import ClusterContext
from gitops.model.coverage import Coverage, Misplacement
from gitops.model.findings import Code, Finding, Severity
from gitops.model.placement import PoolNames
from gitops.model.rules import NamedPools, Rule, Scope
from gitops.model.taints import Taint, Toleration
from gitops.model.workloads import Ref, Workload

WorkloadKey = tuple[str | None, Ref]
"""A workload in one cluster."""
_IN_THE_MATRIX = (
    Code.GAP,
    Code.UNSCHEDULABLE,
    Code.LEAK,
    Code.UNDECIDED,
    Code.BLOCKED,
    Code.MISPLACED,
)


@dataclass(frozen=True, slots=True)
class Verdict:
    """One workload, judged: its coverage, its findings, and what an edit should do for it."""

    context: ClusterContext
    coverage: Coverage
    findings: tuple[Finding, ...] = ()
    needs: frozenset[Taint] = frozenset()
    """The taints that it should be given an entry for."""
    sheds: PoolNames = frozenset()
    """The dedicated pools that a keyless entry opens, and that it can safely lose."""
    waived: tuple[Finding, ...] = ()
    """The findings that the config accepts or switches off. They are not among `findings`."""
    keep_off: Misplacement = field(default_factory=dict)
    """The pools that its selector should refuse: it is misplaced there, or an entry would do so."""

    @property
    def workload(self) -> Workload:
        return self.coverage.workload

    @property
    def key(self) -> WorkloadKey:
        return self.context.name, self.workload.ref

    @property
    def narrows(self) -> bool:
        """Whether it has a leak that replacing a keyless entry would close."""
        return bool(self.sheds & self.coverage.leaks)

    @property
    def wants_edit(self) -> bool:
        """A list that the API server refuses is its owner's to mend first."""
        return (bool(self.needs) or self.narrows) and not self.workload.refusals

    def covering(self, **sets: PoolNames) -> "Verdict":
        shared, coverage = self.context.index.shared, self.coverage
        sets = {key: shared(new) for key, new in sets.items() if new != getattr(coverage, key)}
        if not sets:
            return self
        return replace(self, coverage=replace(self.coverage, **sets))  # type: ignore[arg-type]

    def finding(
        self,
        code: Code,
        severity: Severity,
        message: str,
        pools: Iterable[str] = (),
        taints: Iterable[Taint] = (),
        snippet: str | None = None,
    ) -> Finding:
        if owner := self.workload.suspended:
            message = f"Suspended with {owner}. {message}"
        return Finding(
            code=code,
            severity=severity,
            message=message,
            workload=self.workload.ref,
            pools=tuple(sorted(pools)),
            taints=tuple(sorted(set(taints))),
            place=self.workload.place,
            cluster=self.context.name,
            snippet=snippet,
            release=self.workload.release,
        )

    def reporting(self, *findings: Finding) -> "Verdict":
        verdict = self
        for finding in findings:
            if not self.context.triage.waives(finding):
                verdict = replace(verdict, findings=(*verdict.findings, finding))
                continue
            verdict = replace(verdict, waived=(*verdict.waived, finding))
            if finding.code in _IN_THE_MATRIX:
                verdict = verdict.covering(accepted=verdict.coverage.accepted.union(finding.pools))
        return verdict

    def parts(self, code: Code, pools: PoolNames) -> list[PoolNames]:
        """These pools, grouped so that each group's finding is accepted whole or not at all."""
        if not pools:
            return []
        whole = self.finding(code, Severity.ERROR, "", pools)
        return [frozenset(names) for names in self.context.triage.parts(whole).values()]

    def waived_among(self, code: Code, pools: PoolNames) -> PoolNames:
        """The pools on which the config accepts this finding, or switches it off."""
        findings = (self.finding(code, Severity.ERROR, "", p) for p in self.parts(code, pools))
        return frozenset(
            pool for f in findings if self.context.triage.waives(f) for pool in f.pools
        )

    def sparing(self, pools: PoolNames) -> "Verdict":
        """It no longer belongs on these pools, so that no edit or patch aims to open them."""
        if not pools:
            return self
        old = self.coverage
        needs = self.needs & self.missing((old.gaps - pools) & old.reach.equipped)
        return replace(self, needs=needs).covering(
            belongs=old.belongs - pools, gaps=old.gaps - pools, accepted=old.accepted | pools
        )

    def missing(self, names: Iterable[str]) -> frozenset[Taint]:
        """The taints that keep it off these pools."""
        coverage, pools = self.coverage, self.context.index.pools
        pod = coverage.pod

        def unmet(entries: Sequence[Toleration], among: Iterable[str]) -> frozenset[Taint]:
            taints = (taint for name in among for taint in coverage.taints_met_on(pools[name]))
            return coverage.unmet(entries, taints)

        if not pod.mutations:
            return unmet(pod.tolerations, names)
        return frozenset[Taint]().union(*(unmet(pod.tolerations_on(pools[n]), [n]) for n in names))

    def blocked_among(self, names: PoolNames) -> PoolNames:
        waiting = names & self.context.clearing(self.coverage.policy)
        return (names - self.coverage.reached).union(n for n in waiting if self.missing([n]))

    def with_rule(self, finding: Finding, pools: Collection[str]) -> Finding:
        """Ends a finding with the rule that places this workload on these pools, and its place.

        A rule cannot name no pool. Without any, `ignore` is what leaves the workload as it is.
        """
        ref, hidden = self.workload.ref, self.coverage.policy.rule
        run_on = NamedPools.exactly(*pools) if pools else Scope.IGNORE
        rule = Rule(self.context.match_for(ref), run_on).before(hidden)
        where = self.context.place_for_rule(hidden)
        message = f"{finding.message}. Put this rule {where}" if where else finding.message
        return replace(finding, message=f"{message}:", snippet=rule.snippet(), rule=rule)
