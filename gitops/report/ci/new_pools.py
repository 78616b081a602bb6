"""For a request's comment: what a node of each new pool would run, lack and cost."""

from collections.abc import Iterator

from gitops.model.plan import Plan
from gitops.model.wording import counted, listed
from gitops.planner.compare.comparison import Comparison
from gitops.report.causes import ClusterRow, gathered
from gitops.report.ci.markup import Section, code, figures, prose
from gitops.report.node import words
from gitops.report.node.answer import NewNode, new_nodes

_MOST_POOLS = 30
_MOST_OPEN = 3
_MOST_NAMES = 12
_MOST_LINES = 6


def new_pools_section(plan: Plan, comparison: Comparison, verbose: bool) -> Section:
    added = [(change.cluster, change.name) for change in comparison.pools if not change.before]
    shown = set(added[:_MOST_POOLS])
    nodes = new_nodes(plan, lambda cluster, pool: (cluster, pool.name) in shown)
    told = ((_outlook(node, all_judged=not plan.not_judged), node) for node in nodes)
    alike = (
        ClusterRow((text, node.pool.name), node.cluster, text, node.pool.name)
        for text, node in told
    )
    items = [
        figures(f"{listed(dict.fromkeys(code(name) for _, name in same))}{where}: {same[0][0]}")
        for same, where in gathered(alike, code, verbose)
    ]
    if rest := added[_MOST_POOLS:]:
        items.append(f"*And {counted(len(rest), 'more pool')}; `poolsync explain POOL` shows one.*")
    return Section("If a node of a new pool starts now", items, _MOST_OPEN)


def _outlook(node: NewNode, *, all_judged: bool) -> str:
    lines = [
        f"**Runs:** {_joined(words.runs(node, _MOST_NAMES, code))}",
        *_shortfalls(node),
        *(f"**{f.code}:** {prose(f.message)}" for f in node.findings if not f.acceptance),
        f"**Cost:** {_joined(words.costs(node))}",
    ]
    return "\n  - ".join([words.verdict(node, all_judged=all_judged), *lines])


def _joined(rows: Iterator[tuple[str, str]]) -> str:
    return "; ".join(f"*{heading}* {text}" for heading, text in rows) + "."


def _shortfalls(node: NewNode) -> Iterator[str]:
    for heading, groups in words.shortfalls(node, _MOST_NAMES, code).items():
        for names, state, why in groups[:_MOST_LINES]:
            yield f"**{heading}:** {names} ({state}). {prose(why)}"
        if rest := groups[_MOST_LINES:]:
            yield f"**{heading}:** others, for {counted(len(rest), 'more reason')}."
