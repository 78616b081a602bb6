"""Searches for the edits of selectors, once tolerations have done all that they can."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from gitops.derive.list_changes import ListChange
from gitops.derive.selectors.changes import selector_change
from gitops.derive.selectors.needs import SelectorNeed, SelectorNeeds, together
from gitops.derive.verdict import Verdict, WorkloadKey
from gitops.model.coverage import Misplacement
from gitops.model.findings import Code
from gitops.model.grouping import grouped
from gitops.model.slots import PodField, Slot
from gitops.planner.edit_search import EditSearch
from gitops.planner.evaluation import Evaluation
from gitops.planner.options import Options
from gitops.planner.staging import StagedEdits
from gitops.planner.unfixable import unfixable

_Needs = Mapping[WorkloadKey, SelectorNeed]


def _refuses_some(need: SelectorNeed, verdict: Verdict) -> bool:
    lists = {(r.key, r.operator) for r in verdict.workload.selector.requirements()}
    return any((r.key, r.operator) in lists for r in need.refusals)


_WAYS: tuple[tuple[PodField, Callable[[SelectorNeed, Verdict], bool]], ...] = (
    (PodField.LABEL_VALUES, lambda need, _: bool(need.joins)),
    (PodField.AFFINITY, lambda need, _: bool(need.joins)),
    (PodField.NODE_SELECTOR, lambda need, _: need.is_for_linux),
    (PodField.LABEL_VALUES, _refuses_some),
    (PodField.AFFINITY, lambda need, _: bool(need.refusals)),
)
"""The fields in the order in which they are tried, each with the needs that it is probed for."""


def selector_edits(
    evaluation: Evaluation, options: Options, misplaces: Mapping[WorkloadKey, Misplacement]
) -> tuple[StagedEdits | None, dict[WorkloadKey, str]]:
    """One pass, in the first field that serves anybody, or else why each workload gets no edit.

    `misplaces` are the agents that stand in the way of an entry which another needs.
    """
    every = [(v, need) for v, need in _needs(evaluation, options, misplaces) if need]
    reasons: dict[WorkloadKey, str] = {}
    for field, may_say in _WAYS:
        fitting = grouped((v.key, need) for v, need in every if may_say(need, v))
        needs = {key: together(some) for key, some in fitting.items()}
        if wanting := [evaluation.verdicts[key] for key in needs]:
            search = _SelectorSearch(evaluation, field, needs)
            if (staged := search.run(wanting)).accepted:
                return staged, {}
            reasons = search.reasons(wanting) | reasons
    return None, {verdict.key: "No value reaches its affinity." for verdict, _ in every} | reasons


def _needs(
    evaluation: Evaluation, options: Options, misplaces: Mapping[WorkloadKey, Misplacement]
) -> Iterator[tuple[Verdict, SelectorNeed]]:
    verdicts = [
        verdict
        for verdict in evaluation.verdicts.values()
        if verdict.context.write_selectors and options.cluster in (None, verdict.context.name)
    ]
    choice = SelectorNeeds()
    yield from ((verdict, choice.for_uncovered(verdict)) for verdict in verdicts)
    if options.only_add:
        return
    for verdict in verdicts:
        for misplacement in filter(None, (verdict.keep_off, misplaces.get(verdict.key))):
            yield from ((verdict, need) for need in choice.for_misplacement(verdict, misplacement))
    leaking = [verdict for verdict in verdicts if verdict.coverage.leaks]
    for finding in evaluation.triaged(unfixable(evaluation, leaking, {})).standing:
        if finding.workload:
            verdict = evaluation.verdicts[finding.cluster, finding.workload]
            pools = finding.pools if finding.code is Code.SHARED_PATH else verdict.sheds
            yield verdict, choice.for_leak(verdict, pools)


class _SelectorSearch(EditSearch):
    def __init__(self, evaluation: Evaluation, field: PodField, needs: _Needs) -> None:
        super().__init__(evaluation, field)
        self._needs = needs
        self._unseen: dict[WorkloadKey, str] = {}

    def reasons(self, wanting: Sequence[Verdict]) -> dict[WorkloadKey, str]:
        slots = ((v.key, slot) for v in wanting for slot in reversed(self._index.to(v)))
        read_only = {key: slot.obstacle for key, slot in slots if slot.obstacle}
        refused = {key: f"An edit was turned down: {why}." for key, why in self.objections.items()}
        return read_only | self._unseen | refused

    def _changes(self, slot: Slot, wanting: Sequence[Verdict]) -> Iterator[ListChange]:
        narrows = any(self._needs[verdict.key].refusals for verdict in wanting)
        if narrows and self._index.at(slot).reaches_unseen:
            why = f"{slot.label} also feeds something that poolsync cannot judge."
            self._unseen |= {verdict.key: why for verdict in wanting}
        elif change := selector_change(slot, wanting, self._needs):
            yield change

    def _has_change(self, slot: Slot, verdict: Verdict) -> bool:
        return any(self._changes(slot, [verdict]))
