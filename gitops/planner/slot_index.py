"""Slots as the planner must see them: one address, with everybody whom it reaches anywhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from gitops.derive.list_changes import ListChange, list_changes
from gitops.derive.spelling import ProposedList
from gitops.derive.verdict import Verdict
from gitops.model.edits import Address
from gitops.model.grouping import grouped
from gitops.model.slots import PodField, Slot
from gitops.planner.evaluation import Evaluation
from gitops.sources.source import Source


@dataclass(frozen=True, slots=True)
class SharedSlot:
    """A slot, with every workload that it reaches in any release or cluster."""

    slot: Slot
    proposed: ProposedList
    reaches_unseen: bool

    @property
    def reached(self) -> Sequence[Verdict]:
        return self.proposed.reached

    def changes(self, wanting: Sequence[Verdict]) -> Iterator[ListChange]:
        return list_changes(self.slot, wanting, self.proposed)


class SlotIndex:
    """The slots of an evaluation for one field, by workload and by address."""

    def __init__(self, evaluation: Evaluation, field: PodField = PodField.TOLERATIONS) -> None:
        self.field = field
        self._evaluation = evaluation
        self._index: dict[Source, dict[object, list[Slot]]] = {}
        self._seen_at = cache(self._views)

    def to(self, verdict: Verdict) -> list[Slot]:
        """The slots of one workload: first that which disturbs the fewest others."""
        source, cluster = self._evaluation.source_of(verdict), verdict.context.name

        def disturbance(slot: Slot) -> tuple[bool, int, bool, bool, int, int, int, str]:
            peers = (self._evaluation.verdicts[cluster, ref] for ref in slot.reaches)
            unlike = sum((p.needs, p.narrows) != (verdict.needs, verdict.narrows) for p in peers)
            begun = bool(slot.written and slot.entries)
            return (
                self.field is not PodField.TOLERATIONS and bool(slot.graft),
                unlike,
                not begun,
                slot.detour,
                len(slot.reaches),
                slot.rank,
                len(slot.address.path),
                slot.label,
            )

        return sorted(self._of(source)[verdict.workload.ref], key=disturbance)

    def at(self, slot: Slot) -> SharedSlot:
        """The same place, seen from every release and cluster that reads its file."""
        twins, proposed = self._seen_at(slot.address)
        entries = list(slot.entries)
        for twin in twins:
            if not slot.written and twin.encoding is slot.encoding:
                entries += [entry for entry in twin.entries if entry not in entries]
        whole = replace(slot, entries=tuple(entries)) if len(entries) > len(slot.entries) else slot
        return SharedSlot(whole, proposed, any(twin.reaches_unseen for twin in twins))

    def _views(self, address: Address) -> tuple[list[Slot], ProposedList]:
        """Each source's slot at an address, and the workloads that they reach."""
        evaluation = self._evaluation
        readers = evaluation.readers([address.file])
        views = [(source, twin) for source in readers for twin in self._of(source)[address]]
        reached = (v for s, twin in views for v in evaluation.verdicts_on(s, twin.reaches))
        return [twin for _, twin in views], ProposedList(tuple(reached))

    def _of(self, source: Source) -> dict[object, list[Slot]]:
        if source not in self._index:
            slots = self._evaluation.slots(source, self.field)
            self._index[source] = grouped((at, s) for s in slots for at in (s.address, *s.reaches))
        return self._index[source]
