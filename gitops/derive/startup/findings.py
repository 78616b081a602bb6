"""Startup taints that nothing removes, and those that a pool does not tell Karpenter of."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from gitops.catalog.catalog import matches
from gitops.derive.context import ClusterContext
from gitops.derive.startup.controllers import InstalledController
from gitops.derive.verdict import Verdict
from gitops.model.findings import Code, Finding, Severity
from gitops.model.grouping import grouped
from gitops.model.pools import Pool
from gitops.model.rules import Scope
from gitops.model.taints import NO_SCHEDULE, Taint
from gitops.model.wording import pools_named
from gitops.model.workloads import Role

_KARPENTER_WAITS_FOR = "readiness.k8s.io/"


def startup_findings(context: ClusterContext, verdicts: Sequence[Verdict]) -> Iterator[Finding]:
    clearers = [v for v in verdicts if v.coverage.policy.clears or v.workload.traits.clears]
    starting = ((taint, pool) for pool in context.index for taint in pool.startup_taints)
    stuck = grouped((t, p) for t, p in starting if t.hard and not _cleared(context, clearers, t, p))
    for taint, pools in sorted(stuck.items()):
        off = {one.ref: one for one in context.taint_controllers if one.key == taint.key}
        if off and not any(one.removes for one in off.values()):
            # A chart's twin for Windows has the same setting, and may run nowhere.
            holders = (verdict for verdict in verdicts if verdict.workload.ref in off)
            culprit = max(holders, key=lambda verdict: len(verdict.coverage.reach.admitted))
            word = partial(_turned_off, culprit, off[culprit.workload.ref], taint)
            yield from _by_acceptance(context, word, pools)
        else:
            yield from _by_acceptance(context, partial(_never_cleared, taint), pools)
    adding = grouped((one.key, one) for one in context.taint_controllers if one.adds)
    for controller, *_ in adding.values():
        if pools := _not_declaring(context, clearers, controller.key):
            yield from _by_acceptance(context, partial(_undeclared, controller), pools)


def _cleared(context: ClusterContext, clearers: list[Verdict], taint: Taint, pool: Pool) -> bool:
    if matches(taint.key, context.catalog.providers.self_clearing_taints):
        return True
    controllers = [
        one for one in context.taint_controllers if taint.key in (one.key, one.known.key)
    ]
    if any(one.removes and one.known.alone and one.key == taint.key for one in controllers):
        return True
    return any(
        pool.name in coverage.belongs
        or pool.name in coverage.reach.lands
        or coverage.workload.role is Role.SERVICE
        or coverage.policy.run_on is Scope.IGNORE
        for coverage in (verdict.coverage for verdict in clearers)
        # Where git holds the agent and no controller, something else may install that.
        if taint.key in coverage.policy.clears
        or (not controllers and taint.key in coverage.workload.traits.clears)
    )


def _not_declaring(context: ClusterContext, clearers: list[Verdict], key: str) -> list[Pool]:
    """Karpenter alone reads startup taints from a pool, and only where it starts nodes for pods."""
    reached = {
        name
        for coverage in (verdict.coverage for verdict in clearers)
        if coverage.workload.role is Role.AGENT and key in coverage.policy.clears
        for name in coverage.reach.lands - context.windows
    }
    return [
        pool
        for pool in context.index.among(reached)
        if pool.format == "karpenter" and not key.startswith(_KARPENTER_WAITS_FOR)
        if not pool.min_size and pool.max_size != 0  # Only a static NodePool has a minimum.
        if not pool.taints_unknown
        and all(taint.key != key for taint in (*pool.taints, *pool.startup_taints))
    ]


def _by_acceptance(
    context: ClusterContext, word: Callable[[list[Pool]], Finding], pools: list[Pool]
) -> Iterator[Finding]:
    parts = context.triage.parts(word(pools)).values()
    return (word(context.index.among(names)) for names in parts)


def _never_cleared(taint: Taint, pools: list[Pool]) -> Finding:
    message = (
        f"Nothing that poolsync reads removes startup taint {taint} from "
        f"{pools_named(pool.name for pool in pools)}, so new nodes would stay empty. "
        f"Give the workload that does a rule with clears: [{taint.key}]."
    )
    return _about(taint, pools, message)


def _turned_off(
    verdict: Verdict, controller: InstalledController, taint: Taint, pools: list[Pool]
) -> Finding:
    names = [pool.name for pool in pools]
    message = (
        f"Is not set up to remove startup taint {taint}, so new nodes of {pools_named(names)} "
        f"would stay empty. {controller.known.remedy}. Or declare no such taint."
    )
    finding = verdict.finding(Code.STARTUP_TAINT, Severity.WARNING, message, names, [taint])
    return replace(finding, subject=taint)


def _undeclared(controller: InstalledController, pools: list[Pool]) -> Finding:
    taint = Taint(controller.key, "", NO_SCHEDULE)
    has_list = any(pool.startup_taints for pool in pools)
    how = "Add it to the startupTaints there" if has_list else "Declare it there"
    message = (
        f"{controller.ref} taints each new node with {taint} until its agent is ready. On "
        f"{pools_named(pool.name for pool in pools)}, Karpenter does not know that the taint will "
        f"go, and starts more nodes for the same pods. {how}. As after any change to a "
        "pool's template, Karpenter will replace the nodes:"
    )
    item = f"- {{key: {taint.key}, effect: {taint.effect}}}"
    snippet = item if has_list else f"startupTaints:\n  {item}"
    return replace(_about(taint, pools, message), snippet=snippet)


def _about(taint: Taint, pools: list[Pool], message: str) -> Finding:
    names, place = tuple(pool.name for pool in pools), pools[0].place
    code, severity = Code.STARTUP_TAINT, Severity.WARNING
    return Finding(code, severity, message, None, names, (taint,), place, subject=taint)
