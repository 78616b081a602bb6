"""`poolsync explain POOL`, for a terminal."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from gitops.model.plan import Plan
from gitops.model.wording import in_cluster
from gitops.report import accepting
from gitops.report.node import words
from gitops.report.node.answer import POOL_PREFIX, NewNode
from gitops.report.pools import pool_facts, taint_words
from gitops.report.terminal import BAD, DOUBTFUL, GOOD, QUIET, STRONG, TerminalPage
from gitops.report.text import findings_text, next_step

_MOST_NAMES = 30


def nodes_text(
    page: TerminalPage,
    plan: Plan,
    nodes: Sequence[NewNode],
    options: str,
    *,
    beside_workloads: bool,
) -> None:
    """`options` are those that a suggested command must repeat."""
    for node in nodes:
        _node(page, plan, node)
    shortfalls = [one for node in nodes for one in (*node.missing, *node.unwanted)]
    if plan.not_judged:
        what = accepting.subjects(plan.not_judged) or "everything"
        page.paragraph(f"poolsync could not check {what}, so this may be incomplete.", DOUBTFUL)
    if any(one.fixable for one in shortfalls):
        next_step(page, f"poolsync diff{options}", "shows the fixes")
    elif plan.not_judged or not all(one.accepted for one in shortfalls):
        next_step(page, f"poolsync check{options}", "says what to do")
    if beside_workloads:
        alone = f"poolsync explain {POOL_PREFIX}{nodes[0].pool.name}{options}"
        next_step(page, alone, "leaves out the workloads of that name")


def _node(page: TerminalPage, plan: Plan, node: NewNode) -> None:
    pool = node.pool
    page.gap()
    title = f"Pool {pool.name}{in_cluster(node.cluster)}"
    page.line((title, STRONG), "  ", (str(pool.place or ""), QUIET))
    page.paragraph(", ".join(pool_facts(pool, priced=False)), indent=2)
    for heading, taints in (("taints", pool.taints), ("at start", pool.startup_taints)):
        _rows(page, ((heading * (n == 0), taint_words(pool, t)) for n, t in enumerate(taints)))
    page.heading("Runs on a new node")
    _rows(page, words.runs(node, _MOST_NAMES))
    for heading, groups in words.shortfalls(node, _MOST_NAMES).items():
        page.heading(heading)
        for names, state, why in groups:
            page.paragraph(f"{names} ({state})", indent=2)
            page.paragraph(why, QUIET, indent=4)
    page.heading("Cost")
    _rows(page, words.costs(node))
    findings_text(page, plan, (replace(finding, cluster=None) for finding in node.findings))
    page.gap()
    faults = [not one.accepted for one in (*node.missing, *node.unwanted)]
    doubts = [bool(plan.not_judged), *(not finding.acceptance for finding in node.findings)]
    style = BAD if any(faults) else DOUBTFUL if any(doubts) else f"bold {GOOD}"
    page.paragraph(words.verdict(node, all_judged=not plan.not_judged), style)


def _rows(page: TerminalPage, rows: Iterable[tuple[str, str]]) -> None:
    for heading, text in rows:
        page.paragraph(text, indent=2, label=(f"{heading:<10}", QUIET))
