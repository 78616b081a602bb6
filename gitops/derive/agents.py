"""Workloads that belong on every pool of some set: `all`, `gpu`, `keep` and named pools."""

from dataclasses import replace

from gitops.derive.misplacement import judge_misplacement, needs_a_selector, opening
from gitops.derive.verdict import Verdict
from gitops.model.coverage import Exemption
from gitops.model.findings import Code, Finding, Severity
from gitops.model.placement import PoolNames
from gitops.model.rules import NamedPools, Scope
from gitops.model.selectors import ARCH_LABEL
from gitops.model.taints import first_match, first_matches
from gitops.model.wording import listed, pools_named


def judge_agent(verdict: Verdict, awaited: PoolNames = frozenset()) -> Verdict:
    """`awaited` are the pools on which other agents wait for this one's labels."""
    context, coverage = verdict.context, verdict.coverage
    run_on = coverage.policy.run_on
    possible = coverage.reach.equipped - context.virtual
    refused: PoolNames = frozenset()
    if isinstance(run_on, NamedPools):
        belongs, refused = _named(verdict, run_on, possible)
        undecided: PoolNames = frozenset()
    else:
        belongs, undecided = _by_scope(verdict, run_on, possible)
        usable = possible - context.unselected_windows(coverage.pod, coverage.reach.admitted)
        usable -= coverage.exempt_as(Exemption.NAMESPACE)
        belongs |= usable & (context.clearing(coverage.policy) | awaited)
        undecided -= belongs | context.ignored

    gaps = verdict.blocked_among(belongs - context.ignored)
    waived = verdict.waived_among(Code.GAP, gaps | refused)
    verdict = opening(verdict, gaps - waived)
    withheld = verdict.coverage.withheld
    verdict = verdict.covering(belongs=belongs, gaps=gaps | refused, undecided=undecided)
    verdict = verdict.reporting(
        *(
            _gap(verdict, gaps & pools, refused & pools)
            for pools in verdict.parts(Code.GAP, (gaps - withheld) | refused)
        ),
        *([_withheld(verdict)] if withheld else []),
        *(_undecided(verdict, pools) for pools in verdict.parts(Code.UNDECIDED, undecided)),
    )
    return judge_misplacement(verdict.sparing(waived))


def _named(
    verdict: Verdict, choice: NamedPools, possible: PoolNames
) -> tuple[PoolNames, PoolNames]:
    """The pools that it belongs on, and those that its own selector refuses it."""
    context = verdict.context
    chosen = verdict.coverage.not_exempt(context.index.names)
    belongs = chosen & possible
    # A glob may span pools that are not this workload's, as with a Linux and a Windows twin.
    insisted = chosen.intersection(choice.globs) if belongs else chosen
    return belongs, insisted - possible - context.ignored


def _by_scope(verdict: Verdict, scope: Scope, possible: PoolNames) -> tuple[PoolNames, PoolNames]:
    """The pools that it belongs on, and those that its owner must decide about."""
    context, coverage = verdict.context, verdict.coverage
    pod, usual = coverage.pod, coverage.not_exempt(possible)
    if possible <= context.control_plane and possible != context.index.names:
        # It is made for the control plane, and would otherwise run nowhere without a word.
        return frozenset(), possible - coverage.reached
    if scope is Scope.KEEP:
        return usual & coverage.reached, usual - coverage.reached
    if coverage.policy.ruled:
        return usual, frozenset()
    if pod.doubt:
        # On a node without its device, its pod would be pending for good.
        return usual & coverage.reached, usual - coverage.reached
    others = _for_other_values(verdict, usual)
    if pod.selector.mentions(ARCH_LABEL):
        return usual - others, others
    foreign = usual.intersection(
        name
        for name, taints in context.architecture_taints.items()
        if not all(first_match(pod.tolerations, taint) for taint in taints)
    )
    return usual - foreign - others, foreign | others


def _for_other_values(verdict: Verdict, pools: PoolNames) -> PoolNames:
    """Where it may be meant for one model: a run-time label and a taint's value both say so."""
    coverage = verdict.coverage
    picks = [
        r.key
        for r in coverage.pod.selector.requirements()
        if r.operator == "In" and not {*r.values} <= {"true", "false"}
    ]
    keys = {entry.key for entry in coverage.pod.tolerations if entry.value}
    if not picks or not keys:
        return frozenset()
    doubtful = verdict.context.index.among(pools - coverage.reached - coverage.reach.certain)
    return frozenset(
        pool.name
        for pool in doubtful
        if any(label and label.labeller for label in map(pool.label, picks))
        and any(
            taint.key in keys and not first_match(coverage.pod.tolerations, taint)
            for taint in pool.hard_taints
        )
    )


def _gap(verdict: Verdict, gaps: PoolNames, refused: PoolNames) -> Finding:
    entries, needs = verdict.coverage.pod.tolerations, sorted(verdict.missing(gaps))
    matched = first_matches(entries, needs)
    timed = [taint for taint in needs if taint in matched]
    absent = [taint for taint in needs if taint not in matched]
    causes = [f"does not tolerate {listed(absent, 3)}"] if absent else []
    if timed:
        causes.append(
            f"is evicted, because its first entry for {listed(timed, 3)} has a time limit"
        )
    sentences = [f"Misses {pools_named(gaps)}: it {', and '.join(causes)}."] if gaps else []
    if refused:
        sentences.append(
            f"A rule puts it on {pools_named(refused)}, but its selector or the resources that it "
            "requests keep it off. Change one or the other."
        )
    return verdict.finding(Code.GAP, Severity.ERROR, " ".join(sentences), gaps | refused, needs)


def _withheld(verdict: Verdict) -> Finding:
    gap = _gap(verdict, verdict.coverage.withheld, frozenset())
    why = f"An entry would also put it on {needs_a_selector(verdict.keep_off)}."
    return replace(gap, message=f"{gap.message} {why}", subject=Code.MISPLACED)


def _undecided(verdict: Verdict, pools: PoolNames) -> Finding:
    coverage = verdict.coverage
    if pools <= verdict.context.control_plane:
        why = "Only a rule opens the control plane"
    elif coverage.policy.run_on is Scope.KEEP:
        why = "It is not meant for every pool, so it gains none by itself"
        said = coverage.policy.ruled or coverage.workload.traits.run_on
        if (balancer := coverage.policy.load_balancer) and not said:
            why = f"{balancer} selects it, so it counts as ingress and gains no pool by itself"
    elif need := coverage.pod.doubt:
        why = f"It {need}, so it may have no job there"
    elif _for_other_values(verdict, pools):
        why = (
            "It selects by a label that is set at run time, and tolerates another value of a taint "
            "there, so it may be meant for other hardware"
        )
    else:
        why = "A taint marks another architecture there, which its image may not run on"
    settled = coverage.belongs or coverage.reached & verdict.context.control_plane
    message = f"Does not run on {pools_named(pools)}. {why}. List the pools that it belongs on"
    if not settled:
        message += f", as in runOn: {NamedPools.exactly(min(pools))}, or leave it unjudged"
    taints = verdict.missing(pools)
    finding = verdict.finding(Code.UNDECIDED, Severity.WARNING, message, pools, taints)
    return verdict.with_rule(finding, settled)
