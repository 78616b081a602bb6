"""Says why a finding has no edit, and what to write by hand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

from gitops.derive.verdict import Verdict, WorkloadKey
from gitops.files.tree import Tree
from gitops.model.errors import Place
from gitops.model.findings import Code, Finding, Severity
from gitops.model.wording import listed, pools_named
from gitops.model.workloads import Role
from gitops.planner import snippets
from gitops.planner.evaluation import Evaluation
from gitops.planner.slot_index import SlotIndex
from gitops.yamledit.text import line_map

_UNSEEN = "perhaps an agent that hidden values switch on"


def unfixable(
    evaluation: Evaluation, verdicts: list[Verdict], objections: Mapping[WorkloadKey, str]
) -> Iterator[Finding]:
    """`no-path` and `shared-path`, once all that can be fixed has been."""
    stuck = [v for v in verdicts if v.wants_edit or _homeless(v) or _may_share(evaluation, v)]
    evaluation.probe(stuck)
    index = SlotIndex(evaluation)
    for verdict in stuck:
        shared = list(_shared_paths(index, verdict))
        yield from shared
        if verdict.wants_edit and (verdict.needs or not any(f.is_error for f in shared)):
            yield _no_path(evaluation, index, verdict, objections.get(verdict.key))
        elif (homeless := _homeless(verdict)) and all(s.read_only for s in index.to(verdict)):
            # The rule that it is told to write would not be enough.
            cheapest = frozenset(homeless.pools[:1])
            ruled = verdict.covering(belongs=cheapest, gaps=cheapest)
            yield _no_path(evaluation, index, replace(ruled, needs=verdict.missing(cheapest)), None)


def before_edits(findings: Sequence[Finding], old: Tree, new: Tree) -> Iterator[Finding]:
    """With the lines that the files have now, for findings that were made on the edited tree."""

    @cache
    def lines(file: str) -> Callable[[int], int]:
        return line_map(*(tree.read(file).decode(errors="replace") for tree in (new, old)))

    for finding in findings:
        if (place := finding.place) and place.line and place.file in new.edits:
            place = Place(place.file, lines(place.file)(place.line))
        yield replace(finding, place=place)


def with_holdup(finding: Finding, held_up: Mapping[WorkloadKey, str]) -> Finding:
    """Says so where the edit that would end a finding would misplace an agent of the same list."""
    why = finding.workload and held_up.get((finding.cluster, finding.workload))
    if not why or finding.subject or finding.code not in (Code.GAP, Code.UNSCHEDULABLE):
        return finding
    return replace(finding, message=f"{finding.message} With the entry, {why}.")


def _homeless(verdict: Verdict) -> Finding | None:
    return next((f for f in verdict.findings if f.code is Code.UNSCHEDULABLE and f.pools), None)


def _may_share(evaluation: Evaluation, verdict: Verdict) -> bool:
    """Whether it leaks by an entry that an agent has too. This spares most leaks a probe."""
    if verdict.coverage.leaks <= verdict.coverage.accepted or verdict.workload.role is Role.AGENT:
        return False
    sources = evaluation.readers(evaluation.inputs_of(verdict))
    neighbours = (w for s in sources if s.slow for w in evaluation.readings[s].workloads)
    entries = set(verdict.workload.declared)
    return any(w.role is Role.AGENT and entries.intersection(w.declared) for w in neighbours)


def _shared_paths(index: SlotIndex, verdict: Verdict) -> Iterator[Finding]:
    for leak in (finding for finding in verdict.findings if finding.code is Code.LEAK):
        feeding = [
            index.at(slot)
            for slot in index.to(verdict)
            if any(entry.tolerates(taint) for entry in slot.tolerations for taint in leak.taints)
        ]
        agents: list[Sequence[object]] = [
            sorted({v.workload.ref for v in shared_slot.reached if v.workload.role is Role.AGENT})
            or [_UNSEEN] * shared_slot.slot.reaches_unseen
            for shared_slot in feeding
        ]
        if feeding and all(agents):
            slot = feeding[0].slot
            message = (
                f"One value, {slot.label}, feeds it and {listed(agents[0], 2)}, so what covers "
                f"the agent also lets it onto {pools_named(leak.pools)}. Keep it off with a node "
                "selector, or use a chart version that gives it a value of its own."
            )
            yield replace(leak, code=Code.SHARED_PATH, message=message, place=slot.place)


def _no_path(
    evaluation: Evaluation, index: SlotIndex, verdict: Verdict, objection: str | None
) -> Finding:
    workload, coverage = verdict.workload, verdict.coverage
    choices = (
        (shared_slot.slot, change)
        for shared_slot in map(index.at, index.to(verdict))
        for change in shared_slot.changes([verdict])
    )
    slot, change = next(choices, (None, None))
    place, snippet = workload.place, None
    if slot and change and slot.read_only:
        how, snippet = snippets.for_slot(change)
        place, message = slot.place, f"{slot.obstacle} {how}"
    elif slot and change:
        message = f"An edit of {slot.label} was turned down: {objection}. The list that was tried:"
        place, snippet = slot.place, snippets.whole_list(change)
    else:
        where = f" in {workload.template}" if workload.template else ""
        if workload.template in evaluation.inputs_of(verdict):
            # Its place names the file, so that all templates with this fault are told as one.
            place, where = Place(str(workload.template)), " in the template"
        if verdict.needs:
            how, snippet = snippets.for_pod(verdict, where)
            message = f"No value reaches its tolerations. {how}"
        else:
            message = f"No value holds its keyless entry. Replace the entry{where} with named ones."
    pools = coverage.gaps - coverage.withheld if verdict.needs else verdict.sheds
    finding = verdict.finding(Code.NO_PATH, Severity.ERROR, message, pools, verdict.needs, snippet)
    return replace(finding, place=place)
