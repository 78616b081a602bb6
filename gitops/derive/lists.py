"""Judges the lists that files hold: stale entries, dead values and hidden defaults."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gitops.derive.misplacement import newly_misplaced
from gitops.derive.spelling import as_rendered, without
from gitops.derive.verdict import Verdict
from gitops.model.findings import Code, Finding, Severity
from gitops.model.placement import PoolNames
from gitops.model.rules import Scope
from gitops.model.slots import Slot
from gitops.model.taints import Taint, Toleration, matching
from gitops.model.wording import listed, pools_named
from gitops.model.workloads import Role


def needed_by(verdict: Verdict, slot: Slot) -> frozenset[int]:
    """The marked entries of a slot that a workload needs for some pool that its selector admits."""
    if verdict.coverage.policy.run_on is Scope.IGNORE:
        return slot.marked
    entries, coverage = slot.tolerations, verdict.coverage
    marked = as_rendered((entries[index] for index in slot.marked), verdict.workload.declared)
    own = without(coverage.pod.tolerations, marked)
    keys = {entries[index].key for index in slot.marked}
    pools = verdict.context.index.among(coverage.reach.admitted)
    taints = {t for pool in pools for t in coverage.taints_met_on(pool) if t.key in keys}
    needed = {entry for entry, _ in matching(entries, coverage.unmet(own, taints))}
    return frozenset(index for index in slot.marked if entries[index] in needed)


def stale(slot: Slot, indexes: Iterable[int], holders: Sequence[Verdict]) -> Iterator[Finding]:
    entries = [slot.tolerations[index] for index in sorted(indexes)]
    taints = tuple(sorted(Taint(e.key, e.value, e.effect) for e in entries if e.effect))
    return (replace(finding, taints=taints) for finding in stale_for(slot, entries, holders))


def stale_for(
    slot: Slot, entries: Sequence[object], holders: Sequence[Verdict]
) -> Iterator[Finding]:
    message = f"No pool needs {listed(entries, 3)} in {slot.label} any more."
    finding = _about(slot, Code.STALE, message)
    for verdict in holders:
        held, cluster = verdict.workload, verdict.context.name
        yield replace(finding, workload=held.ref, release=held.release, cluster=cluster)
    if not holders:
        yield finding


def dead_value(slot: Slot, indexes: Iterable[int]) -> Finding:
    entries = listed((slot.tolerations[index] for index in sorted(indexes)), 3)
    cause = (
        f"The list at {slot.replaced_by} replaces this one whole. Move the entry there"
        if slot.replaced_by
        else "The chart does not use this value as it is set up. Look for the right key"
    )
    message = f"{slot.label} sets {entries}, which no workload gets. {cause}, or delete it."
    return _about(slot, Code.DEAD_VALUE, message)


def _about(slot: Slot, code: Code, message: str) -> Finding:
    return Finding(code, Severity.WARNING, message, place=slot.place, subject=slot.address)


def hidden_default(holders: Sequence[Verdict], slot: Slot | None) -> Iterator[Finding]:
    """Whether agents would be better off without a list. No slot means an operator's own."""
    agents = [v for v in holders if v.coverage.policy.run_on in (Scope.ALL, Scope.GPU)]
    agents = [v for v in agents if v.workload.role is Role.AGENT and v.coverage.belongs]
    if not agents or not agents[0].workload.declared:
        return
    default = slot.hides if slot else agents[0].workload.when_empty

    def restored(verdict: Verdict) -> PoolNames:
        rest = without(verdict.workload.declared, slot.tolerations) if slot else []
        return verdict.context.index.reach(verdict.coverage.pod.declaring((*default, *rest))).stays

    regained = {verdict.key: restored(verdict) & verdict.coverage.gaps for verdict in agents}
    agent = max(agents, key=lambda verdict: len(regained[verdict.key]))
    pools = regained[agent.key]
    hidden = [entry for entry in default if not _has(agent.workload.tolerations, entry)]
    # A service that shares the list would be given the wide default too.
    lasting = all(v.workload.role is Role.AGENT or v.workload.hook for v in holders) and all(
        v.coverage.reached & v.coverage.belongs <= restored(v)
        and not newly_misplaced(v, v, default)
        for v in agents
    )
    if not pools and not (lasting and any(e.keyless and e.seconds is None for e in hidden)):
        return

    maker = "add-on" if agent.workload.addon else "operator"
    covers = f"covers {pools_named(pools)}" if pools else "also covers pools yet to come"
    advice = (
        "Deleting the list is the lasting fix."
        if lasting
        else "A list replaces the default and does not add to it."
    )
    whose = (
        f"The list at {slot.label} hides the chart's" if slot else f"Its list hides its {maker}'s"
    )
    message = f"{whose} default, {listed(map(_in_words, hidden), 3)}, which {covers}. {advice}"
    finding = agent.finding(Code.HIDDEN_DEFAULT, Severity.WARNING, message, pools)
    yield replace(finding, place=slot.place) if slot else finding


def _has(entries: Sequence[Toleration], entry: Toleration) -> bool:
    return entry in entries or any(e.keyless and not e.effect for e in entries)


def _in_words(entry: Toleration) -> str:
    return f"any {entry.effect} taint".replace("  ", " ") if entry.keyless else str(entry)
