"""Workloads against pools. Pools that behave alike share a column."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Final

from gitops.model.coverage import Cell, Coverage
from gitops.model.findings import NOT_JUDGED, Code
from gitops.model.grouping import grouped
from gitops.model.live import ObservedWorkload
from gitops.model.owners import OwnerKind
from gitops.model.plan import ClusterPlan, Plan
from gitops.model.wording import counted, listed
from gitops.model.workloads import Ref
from gitops.report import accepting, live
from gitops.report.data import Data, workload_data
from gitops.report.terminal import BAD, DOUBTFUL, GOOD, QUIET, STRONG, Span, TerminalPage
from gitops.report.text import findings_text, next_step

SHORT_KINDS: Final = {"daemonset": "ds", "deployment": "deploy", "statefulset": "sts"}


@dataclass(frozen=True, slots=True)
class _Look:
    word: str
    sign: str
    style: str
    meaning: str


LOOKS = {
    Cell.RUNS: _Look("yes", "+", GOOD, "can run there"),
    Cell.MAYBE: _Look("maybe", "~", GOOD, "depends on the node"),
    Cell.GAP: _Look("GAP", "!", BAD, "belongs there, and cannot run there"),
    Cell.LEAK: _Look("LEAK", "$", BAD, "can run there, and should not"),
    Cell.UNDECIDED: _Look("ask", "?", DOUBTFUL, "needs a rule"),
    Cell.BLOCKED: _Look("waits", "w", DOUBTFUL, "waits for a labeller that does not run there"),
    Cell.UNCOVERED: _Look("lacks", "u", DOUBTFUL, "is kept off, and nothing else does its job"),
    Cell.MISPLACED: _Look("stray", "x", DOUBTFUL, "lands there, and cannot run or has no job"),
    Cell.TAINTED: _Look(".", ".", QUIET, "kept off by a taint"),
    Cell.UNSELECTED: _Look("-", "-", QUIET, "kept off by its selector or requests"),
    Cell.ACCEPTED: _Look("known", "k", QUIET, "amiss, and accepted or off in poolsync.yaml"),
}


@dataclass(frozen=True, slots=True)
class Column:
    """A column of the matrix: the pools that treat every workload alike."""

    pools: tuple[str, ...]
    cells: tuple[Cell, ...]

    @property
    def title(self) -> str:
        return f"{self.pools[0]} +{len(self.pools) - 1}" if self.pools[1:] else self.pools[0]


def rows_of(cluster: ClusterPlan) -> list[Coverage]:
    return sorted(
        cluster.coverage, key=lambda c: (c.workload.ref.namespace, c.workload.role, c.workload.ref)
    )


def columns_of(cluster: ClusterPlan, rows: Sequence[Coverage]) -> list[Column]:
    alike = grouped((tuple(row.outlook(p.name) for row in rows), p.name) for p in cluster.pools)
    return [Column(tuple(pools), cells) for cells, pools in alike.items()]


def matrix_data(plan: Plan) -> list[Data]:
    return [
        workload_data(cluster.name, row.workload.ref)
        | {
            "role": row.workload.role,
            "runOn": str(row.policy.run_on),
            "suspendedBy": row.workload.suspended,
            "pools": {pool.name: row.cell(pool.name) for pool in cluster.pools},
            "blockedOn": sorted(row.blocked),
            "uncoveredOn": sorted(row.uncovered),
        }
        for cluster in plan.clusters
        for row in rows_of(cluster)
    ]


def matrix_text(page: TerminalPage, plan: Plan, options: str = "") -> None:
    live.cluster_text(page, plan)
    seen = live.sightings(plan)
    for cluster in plan.clusters:
        page.gap()
        if cluster.name:
            page.line((f"Cluster {cluster.name}", STRONG))
        if shown := live.worth_a_row(plan, cluster.coverage):
            _cluster(page, replace(cluster, coverage=shown), seen)
            if hidden := len(cluster.coverage) - len(shown):
                services = counted(hidden, "service")
                page.gap()
                page.paragraph(f"Not shown: {services} with no tolerations.", QUIET)
        elif plan.live:
            page.paragraph("No workload was found in the cluster.")
    if plan.live and plan.live.absent:
        page.gap()
        live.absent_text(page, plan)
    unseen = (*NOT_JUDGED, *((Code.UNKNOWN_POOL, Code.POOL_DRIFT) if plan.live else ()))
    findings_text(page, plan, (f for f in plan.findings if f.code in unseen))
    if account := accepting.account(plan):
        page.gap()
        page.paragraph(account)
    amiss = (
        f"{row.workload.ref.name} {min(pools)}"
        for cluster in plan.clusters
        for row in rows_of(cluster)
        if (pools := row.gaps | (row.leaks - row.accepted))
    )
    if cell := next(amiss, None):
        page.gap()
        next_step(page, f"poolsync explain {cell}{options}", "says why")


def _cluster(
    page: TerminalPage, cluster: ClusterPlan, seen: Mapping[Ref, ObservedWorkload]
) -> None:
    rows = rows_of(cluster)
    columns = columns_of(cluster, rows)
    labels = [_label(row.workload.ref, page.width // 2) for row in rows]
    margin = max(map(len, labels)) + 4
    owners = {ref: s.owner.kind for ref, s in seen.items() if s.owner.kind is not OwnerKind.NONE}
    room = page.width - max((max(len(owner), 5) + 2 for owner in owners.values()), default=0)
    in_words = margin + sum(max(len(c.title), 5) + 2 for c in columns) - 2 <= room
    titles = [c.title if in_words else str(number) for number, c in enumerate(columns, 1)]
    widths = [max(len(t), 5) + 2 if in_words else len(titles[-1]) + 1 for t in titles]
    at_once = len(columns) if in_words else max(1, (room - margin) // widths[0])

    for start in range(0, len(columns), at_once):
        shown = range(start, min(start + at_once, len(columns)))
        heads = ((titles[i].ljust(widths[i]), STRONG) for i in shown)
        page.line(*heads, ("owner" if owners else "", QUIET), indent=margin)
        for namespace, group in groupby(range(len(rows)), lambda r: rows[r].workload.ref.namespace):
            page.line((namespace or "(no namespace)", STRONG))
            for row in group:
                cells = (_cell(columns[i].cells[row], in_words, widths[i]) for i in shown)
                owner = owners.get(rows[row].workload.ref, "")
                page.line(labels[row].ljust(margin - 2), *cells, (owner, QUIET), indent=2)
        page.gap()

    for title, column in zip(titles, columns, strict=True):
        if column.pools != (title,):
            page.paragraph(listed(column.pools, 6), label=(f"{title}: ", STRONG))
    page.gap()
    used = {cell for column in columns for cell in column.cells}
    for cell in (cell for cell in LOOKS if cell in used):
        page.line(_cell(cell, in_words, 7 if in_words else 3), (LOOKS[cell].meaning, QUIET))


def _cell(cell: Cell, in_words: bool, width: int) -> Span:
    look = LOOKS[cell]
    return (look.word if in_words else look.sign).ljust(width), look.style


def _label(ref: Ref, most: int) -> str:
    kind = SHORT_KINDS.get(ref.kind.lower(), ref.kind.lower())
    label = f"{kind}/{ref.short}"
    # Names in one release differ at the end.
    return label if len(label) <= most else f"{label[:12]}...{label[15 - most :]}"
