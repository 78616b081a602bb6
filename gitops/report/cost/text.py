"""`poolsync cost`, for a terminal."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal

from gitops.cost.amounts import Amount, Total, monthly_range, total_of
from gitops.cost.loads import Load
from gitops.model.findings import NOT_JUDGED, Code
from gitops.model.grouping import grouped
from gitops.model.plan import Plan
from gitops.model.pools import HOURS_A_MONTH, Pool
from gitops.model.resources import ResourceList
from gitops.model.wording import counted, listed, pools_named
from gitops.report import live
from gitops.report.cost.bill import Bill, IdleCost, bills, exposure_words, size_words, total_words
from gitops.report.terminal import QUIET, STRONG, TerminalPage
from gitops.report.text import findings_text, next_step

_UNKNOWN = "unknown"


def cost_text(page: TerminalPage, plan: Plan, options: str = "") -> None:
    live.cluster_text(page, plan)
    found = bills(plan)
    audit = plan.live is not None and plan.live.audit
    for bill in found:
        if bill.cluster.name:
            page.heading(f"Cluster {bill.cluster.name}")
        if not audit:
            _pools(page, bill)
        _leaks(page, bill, complete=not plan.not_judged)
        if bill.idling is not None:
            _idling(page, bill.idling)
        _agents(page, bill.loads)
    if len(found) > 1:
        total = total_of(plan.clusters)
        page.gap()
        page.paragraph(total_words(total), label=("All clusters, a month: ", STRONG))
    findings_text(page, plan, (f for f in plan.findings if f.code in (*NOT_JUDGED, Code.NO_ROOM)))
    if audit:
        page.gap()
        page.paragraph("Nodes show no prices. Add them to the pools' files.")
        next_step(page, f"poolsync init{options}", "drafts those files")
    elif any(f.code is Code.LEAK and f.fixable for f in plan.findings):
        page.gap()
        next_step(page, f"poolsync diff{options}", "shows the edits that close leaks")


def _pools(page: TerminalPage, bill: Bill) -> None:
    pools = bill.cluster.pools
    page.heading(f"Pools, at {HOURS_A_MONTH} hours a month")
    rows = [(p.name, size_words(p), str(p.cost or _UNKNOWN), str(monthly_range(p))) for p in pools]
    _table(page, ("pool", "nodes", "a node, an hour", "a month"), rows)
    page.paragraph(total_words(bill.total), indent=2, label=("Together: ", STRONG))
    reasons = grouped((pool.unpriced, pool.name) for pool in pools if pool.cost is None)
    for reason, names in reasons.items():
        why = f": {reason}" if reason else ". Set spec.cost, or name a list under prices"
        page.paragraph(f"No price for {pools_named(names)}{why}.", QUIET, indent=2)


def _leaks(page: TerminalPage, bill: Bill, *, complete: bool) -> None:
    page.heading("What leaks can hold above the pools' minimum")
    for leak in bill.leaks:
        count = leak.workload.replicas
        pods = "any number of pods" if count is None else counted(count, "pod")
        page.paragraph(f"{leak.workload.ref}: {pods}, on {pools_named(leak.pools)}", indent=2)
        page.paragraph(exposure_words(leak.exposure), indent=4)
    if len(bill.leaks) > 1:
        those = "Together" if complete else "Those that could be read"
        label = (f"{those}, each node once: ", STRONG)
        page.paragraph(exposure_words(bill.exposure), indent=2, label=label)
    elif not bill.leaks:
        where = "" if complete else " in what could be read"
        page.paragraph(f"No leak was found{where}.", indent=2)


def _idling(page: TerminalPage, found: Sequence[IdleCost]) -> None:
    page.heading("Dedicated nodes with nothing but agents and leaked services, now")
    for idling in found:
        page.paragraph(
            f"{idling.pool.name}: {len(idling.nodes):,} of {counted(idling.size, 'node')}, "
            f"{idling.spare:,} above the minimum; a month: {idling.monthly}",
            indent=2,
        )
        alike = grouped((listed(node.services), node.name) for node in idling.nodes)
        for services, names in alike.items():
            holders = f"held by {services}" if services else "only agents"
            page.paragraph(f"{listed(names)}: {holders}", indent=4)
    if len(found) > 1:
        total = Total.of(idling.monthly for idling in found)
        page.paragraph(total_words(total), indent=2, label=("Together, a month: ", STRONG))
    elif not found:
        page.paragraph("None.", indent=2)


def _agents(page: TerminalPage, loads: Sequence[Load]) -> None:
    """Pools that come to the same figures share a table."""
    alike: dict[object, list[Load]] = defaultdict(list)
    for load in loads:
        pool = load.pool
        agents = tuple((agent.workload.ref, load.on_every_node(agent)) for agent in load.agents)
        alike[agents, pool.allocatable, pool.allocatable and pool.cost].append(load)
    for load, *others in alike.values():
        names = pools_named(one.pool.name for one in (load, *others))
        page.heading(f"Agents on a node of {names}")
        rows = [
            (
                agent.workload.ref.short + " (some nodes)" * (not load.on_every_node(agent)),
                *_figures(load, agent.pod.requests),
            )
            for agent in load.agents
        ]
        if len(rows) > 1 and load.counted:
            together = "together" if load.complete else "together, at least"
            rows.append((together, *_figures(load, load.requests)))
        heads = ("agent", "cpu", "memory", "share", "a month")
        _table(page, heads if load.pool.allocatable else heads[:3], rows)
        page.paragraph(_node(load.pool), QUIET, indent=2)


def _node(pool: Pool) -> str:
    if pool.allocatable:
        return f"A node has {pool.allocatable}."
    return "Their shares are unknown. Set spec.allocatable in the Pool."


def _figures(load: Load, requests: ResourceList | None) -> tuple[str, ...]:
    if requests is None:
        return _UNKNOWN, _UNKNOWN, _UNKNOWN, str(Amount())
    share = _percent(load.share(requests))
    return requests.cpu_text, requests.memory_text, share, str(load.monthly(requests))


def _percent(share: Decimal | None) -> str:
    if share is None:
        return _UNKNOWN
    return "<0.1%" if 0 < share < Decimal("0.001") else f"{share:.1%}"


def _table(page: TerminalPage, heads: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Names to the left, and figures to the right. Cells without a head are left out."""
    widths = [max(len(row[n]) for row in (heads, *rows)) for n in range(len(heads))]
    for row in (heads, *rows):
        figures = (row[n].rjust(widths[n] + 2) for n in range(1, len(heads)))
        line = row[0].ljust(widths[0]) + "".join(figures)
        page.line((line, QUIET if row is heads else ""), indent=2)
