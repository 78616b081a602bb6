"""Every reason why a workload does or does not run on a pool, and where each entry comes from."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from gitops.model.coverage import Cell, Coverage
from gitops.model.errors import InputError, suggest
from gitops.model.findings import Code, Finding, in_order
from gitops.model.grouping import grouped
from gitops.model.live import ObservedWorkload
from gitops.model.plan import ClusterPlan, Plan
from gitops.model.pools import Pool
from gitops.model.taints import Toleration
from gitops.model.wording import in_cluster, listed
from gitops.model.workloads import Ref
from gitops.report.data import Data, workload_data
from gitops.report.live import facts_of, owner_data, sightings
from gitops.report.matrix import SHORT_KINDS
from gitops.report.needs import need_facts
from gitops.report.reasons import Reason, belonging, reasons
from gitops.report.terminal import BAD, DOUBTFUL, GOOD, QUIET, TerminalPage
from gitops.report.text import findings_text, how_to_accept

_MOST_GROUPS = 12
VERDICTS = {
    Cell.GAP: ("belongs there, and cannot run there", BAD),
    Cell.LEAK: ("can run there, and should not", BAD),
    Cell.UNDECIDED: ("does not run there, and needs a rule", DOUBTFUL),
    Cell.BLOCKED: ("cannot run there until a labeller does", DOUBTFUL),
    Cell.UNCOVERED: ("is kept off, and nothing else does its job there", DOUBTFUL),
    Cell.MISPLACED: ("lands there, and cannot run or has no job", DOUBTFUL),
    Cell.ACCEPTED: ("is amiss there, which poolsync.yaml accepts or switches off", QUIET),
    Cell.RUNS: ("can run there", GOOD),
    Cell.MAYBE: ("can run on some nodes there", GOOD),
    Cell.TAINTED: ("does not run there", QUIET),
    Cell.UNSELECTED: ("does not run there", QUIET),
}
_SIGNS = {True: ("+ ", GOOD), False: ("x ", BAD), None: ("~ ", QUIET)}


@dataclass(frozen=True, slots=True)
class Subject:
    """A workload to explain, and the pools to explain it on."""

    cluster: ClusterPlan
    coverage: Coverage
    pools: tuple[Pool, ...]
    observed: ObservedWorkload | None = None


def subjects(plan: Plan, workload: str, pool: str | None) -> list[Subject]:
    """`workload` is `name`, `namespace/name`, `kind/name` or `kind/namespace/name`, as a glob."""
    everyone = [(cluster, row) for cluster in plan.clusters for row in cluster.coverage]
    found: list[tuple[ClusterPlan, Coverage]] = []
    # Where no name matches whole, a part of one will do.
    for glob in (workload.lower(), f"*{workload.lower()}*"):
        found = found or [(c, row) for c, row in everyone if _called(row.workload.ref, glob)]
    if not found:
        absent = plan.live.absent if plan.live else ()
        if ref := next((ref for ref in absent if _called(ref, workload.lower())), None):
            raise InputError(f"{ref} is in git and not in the cluster. Explain it without --live.")
        names = {row.workload.ref.name for _, row in everyone}
        names |= {p.name for cluster in plan.clusters for p in cluster.pools if names and not pool}
        hint = suggest(workload.rpartition("/")[2], names) if names else "None was found at all."
        raise InputError(f'there is no workload{"" if pool else " or pool"} "{workload}". {hint}')
    seen = sightings(plan)
    chosen = []
    for cluster, row in found:
        pools = tuple(p for p in cluster.pools if fnmatchcase(p.name, pool or "*"))
        chosen.append(Subject(cluster, row, pools, seen.get(row.workload.ref)))
    if not any(subject.pools for subject in chosen):
        names = {p.name for cluster, _ in found for p in cluster.pools}
        raise InputError(f'there is no pool "{pool}". {suggest(str(pool), names)}')
    return [subject for subject in chosen if subject.pools]


def explain_data(subject: Subject) -> Data:
    coverage, workload = subject.coverage, subject.coverage.workload
    return workload_data(subject.cluster.name, workload.ref) | {
        "role": workload.role,
        "source": workload.ref.source,
        "owner": owner_data(subject.observed.owner if subject.observed else None),
        "runOn": str(coverage.policy.run_on),
        "because": belonging(coverage),
        "tolerations": [entry.manifest() | {"from": by} for entry, by in _origins(subject)],
        "pools": [
            {
                "name": pool.name,
                "state": coverage.cell(pool.name),
                "reasons": [{"allows": r.allows, "text": r.text} for r in reasons(coverage, pool)],
            }
            for pool in subject.pools
        ],
    }


def findings_on(plan: Plan, workload: str) -> list[Finding]:
    """On the objects of this name that were not judged, and so are no workloads of the plan."""
    unjudged = (f for f in (*plan.findings, *plan.accepted, *plan.off) if f.code is Code.UNJUDGED)
    return [f for f in unjudged if any(_called(ref, f"*{workload.lower()}*") for ref in f.objects)]


def explain_text(page: TerminalPage, plan: Plan, chosen: list[Subject], workload: str) -> None:
    for subject in chosen:
        _workload(page, subject)
        _pools(page, subject)
    explained = {(subject.cluster.name, subject.coverage.workload.ref) for subject in chosen}
    about = [
        f
        for f in (*plan.findings, *plan.accepted)
        if (f.cluster, f.workload) in explained or f.code is Code.UNREADABLE
    ]
    about += findings_on(plan, workload)
    findings_text(page, plan, in_order(about))
    how_to_accept(page, plan, (finding for finding in about if finding in plan.findings))


def _called(ref: Ref, glob: str) -> bool:
    kinds = (ref.kind.lower(), SHORT_KINDS.get(ref.kind.lower(), ""))
    names = (ref.name, f"{ref.namespace}/{ref.name}")
    spellings = (*names, *(f"{kind}/{name}" for kind in kinds for name in names))
    return any(fnmatchcase(s.lower(), glob) for s in spellings if s.count("/") == glob.count("/"))


def _origins(subject: Subject) -> Iterator[tuple[Toleration, str]]:
    workload = subject.coverage.workload
    written = {
        entry: f"{slot.place}{', added by poolsync' if index in slot.marked else ''}"
        for slot in subject.cluster.lists
        if workload.ref in slot.reaches
        for index, entry in enumerate(slot.tolerations)
    }
    usual = "the chart" if workload.release else str(workload.place)
    for entry in workload.declared:
        yield entry, written.get(entry, "the live object" if subject.observed else usual)
    for entry in (*(() if workload.declared else workload.when_empty), *workload.appended):
        yield entry, "its add-on, by the catalogue" if workload.addon else "its operator"
    yield from ((addition.entry, addition.by) for addition in subject.coverage.pod.additions)


def entries_by_origin(subject: Subject) -> dict[str, list[str]]:
    return grouped((origin, str(entry)) for entry, origin in _origins(subject))


def facts(subject: Subject) -> dict[str, str]:
    coverage, workload = subject.coverage, subject.coverage.workload
    known = {
        "from": ", ".join(filter(None, (workload.ref.source, workload.template))),
        **(facts_of(subject.observed) if subject.observed else {}),
        "belongs": belonging(coverage),
        "selects": str(coverage.pod.selector),
        "requests": listed(sorted(workload.resources)),
        **need_facts(coverage.pod),
        "clears": listed(coverage.policy.clears),
    }
    return {heading: fact for heading, fact in known.items() if fact}


def _workload(page: TerminalPage, subject: Subject) -> None:
    page.heading(f"{subject.coverage.workload.ref}{in_cluster(subject.cluster.name)}")
    for heading, fact in facts(subject).items():
        page.paragraph(fact, indent=2, label=(f"{heading:<10}", QUIET))
    by_origin = entries_by_origin(subject)
    page.gap()
    for origin, entries in by_origin.items():
        page.paragraph(f"Tolerations from {origin}", QUIET, indent=2)
        for entry in entries:
            page.line(entry, indent=4)
    if not by_origin:
        page.line(("No tolerations", QUIET), indent=2)


def _pools(page: TerminalPage, subject: Subject) -> None:
    alike: dict[tuple[Cell, tuple[Reason, ...]], list[str]] = defaultdict(list)
    for pool in subject.pools:
        why = tuple(reasons(subject.coverage, pool))
        alike[subject.coverage.outlook(pool.name), why].append(pool.name)
    groups = sorted(alike.items(), key=lambda group: list(VERDICTS).index(group[0][0]))
    for (cell, why), names in groups[:_MOST_GROUPS]:
        verdict, style = VERDICTS[cell]
        page.gap()
        page.paragraph(f"{listed(names)}: {verdict}", style, indent=2)
        for reason in why:
            page.paragraph(reason.text, indent=4, label=_SIGNS[reason.allows])
    if rest := [name for _, names in groups[_MOST_GROUPS:] for name in names]:
        page.gap()
        page.paragraph(f"Not shown: {listed(rest)}. Name a pool to see it.", QUIET, indent=2)
