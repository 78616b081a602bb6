"""Judges the lists that the files hold, across all the releases and clusters that read them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from gitops.derive.list_changes import ListChange, pruned
from gitops.derive.lists import dead_value, hidden_default, needed_by, stale
from gitops.derive.verdict import Verdict
from gitops.model.findings import NOT_JUDGED, Finding
from gitops.model.grouping import grouped
from gitops.model.slots import Slot
from gitops.planner.evaluation import Evaluation
from gitops.planner.inputs import ClusterInputs
from gitops.planner.options import Options
from gitops.planner.selectors.stale import StaleSelector, stale_selectors
from gitops.planner.slot_index import SlotIndex
from gitops.planner.staging import StagedEdits
from gitops.sources.footprint import digest
from gitops.sources.source import Source


@dataclass(frozen=True, slots=True)
class Stale:
    """The marked entries of one list that no pool needs any more."""

    slot: Slot
    indexes: frozenset[int]
    holders: tuple[Verdict, ...]

    @property
    def change(self) -> ListChange:
        return pruned(self.slot, self.indexes)

    def findings(self) -> Iterator[Finding]:
        return stale(self.slot, self.indexes, self.holders)


class WrittenLists:
    """The lists that the files hold: what is wrong with them, and what `--prune` removes."""

    def __init__(self, evaluation: Evaluation, options: Options) -> None:
        self._evaluation = evaluation
        self._carried, self._node_labels = options.carried, options.node_labels
        lists = ((s, slot) for s, reading in evaluation.readings.items() for slot in reading.lists)
        self._views = grouped((slot.address, (source, slot)) for source, slot in lists)
        failed = (r for r in evaluation.readings.values() if r.problems and not r.workloads)
        self._unknown = {file for reading in failed for file in reading.inputs}
        unsure = (c for c in evaluation.clusters if self._may_lack_pools(c))
        self._unsure = {source for cluster in unsure for source in cluster.discovered.sources}
        # What is not checked out may hold one more reader of any list.
        self.stale = [] if evaluation.tree.absent else list(self._stale())
        self._selectors = [] if evaluation.tree.absent else list(self._stale_selectors())

    def findings(self) -> Iterator[Finding]:
        every: list[Stale | StaleSelector] = [*self.stale, *self._selectors]
        for found in every:
            waived, fixable = self._waived(found), not found.slot.read_only
            for finding in found.findings():
                if waived and self._evaluation.triaged([finding]).standing:
                    why = "It is not pruned, as the config keeps it for another that has this list."
                    finding = replace(finding, message=f"{finding.message} {why}")
                yield replace(finding, fixable=fixable and not waived)
        for address, views in self._views.items():
            slot = views[0][1]
            dead = frozenset.intersection(*(view.unused for _, view in views)) - slot.marked
            if dead and address.file not in self._unknown:
                yield dead_value(slot, dead)
        yield from self._hidden_defaults()

    def prune(self, cluster: str | None) -> StagedEdits:
        staged = StagedEdits(self._evaluation)

        def remove(lists: Sequence[Stale | StaleSelector]) -> None:
            trial = staged.attempt([found.change for found in lists])
            # Of two lists with the same entry, each makes the other's stale. One must stay.
            verdicts = self._evaluation.verdicts
            harmless = all(now.needs <= verdicts[key].needs for key, now in trial.verdicts.items())
            if harmless and not trial.objection:
                staged.accept(trial)
            elif len(lists) > 1:
                remove(lists[: len(lists) // 2])
                remove(lists[len(lists) // 2 :])

        def due(found: Stale | StaleSelector) -> bool:
            chosen = cluster is None or any(v.context.name == cluster for v in found.holders)
            return chosen and not (found.slot.read_only or self._waived(found))

        # One pass edits lists or selectors, since each proof holds that the other stays.
        for kind in (self.stale, self._selectors):
            if not staged.accepted and (found := [one for one in kind if due(one)]):
                remove(found)
        return staged

    def _waived(self, found: Stale | StaleSelector) -> bool:
        """Whether the config accepts the finding, or has it off, for any holder of the list."""
        return bool(self._evaluation.triaged(found.findings()).waived)

    def _stale(self) -> Iterator[Stale]:
        evaluation, index = self._evaluation, SlotIndex(self._evaluation)
        for address, views in self._views.items():
            slot = views[0][1]
            if not slot.marked or address.file in self._unknown:
                continue
            if any(source in self._unsure or view.reaches_unseen for source, view in views):
                continue
            holders = {v.key: v for s, one in views for v in evaluation.verdicts_on(s, one.reaches)}
            needs = {key: needed_by(verdict, slot) for key, verdict in holders.items()}
            entries = slot.tolerations
            in_use = (i for i in slot.marked if any(map(entries[i].tolerates, self._carried)))
            # Nobody knows what another list needs, and the proof would not let it lose an entry.
            others = (one for s, _ in views for one in evaluation.readings[s].footprint.lists)
            held = {entry for one in others if not one.carrier for entry in one.entries}
            suspects = {i for i in slot.marked.difference(in_use) if digest(entries[i]) not in held}
            # Holders are known by their entries. These may come from another list, and a template
            # may leave some out. Only a probe can tell.
            differ = len({(ref.source, need) for (_, ref), need in needs.items()}) > len(views)
            mistaken = differ and self._has_look_alike(views)
            if mistaken or suspects.difference(*needs.values()):
                reached = {v.key: v for v in index.at(slot).reached}
                holders = reached if mistaken and reached else holders | reached
                needs |= {key: needed_by(reached[key], slot) for key in reached.keys() - needs}
            if unneeded := suspects.difference(*map(needs.__getitem__, holders)):
                yield Stale(slot, frozenset(unneeded), tuple(holders.values()))

    def _stale_selectors(self) -> Iterator[StaleSelector]:
        for found in stale_selectors(self._evaluation, self._node_labels):
            file = found.slot.address.file
            if file not in self._unknown and self._unsure.isdisjoint(
                self._evaluation.readers([file])
            ):
                yield found

    def _may_lack_pools(self, cluster: ClusterInputs) -> bool:
        """An entry may be for a pool that only something unread or unjudged deploys."""
        evaluation = self._evaluation
        found = (*cluster.inventory.findings, *cluster.unseen(evaluation.readings))
        doubts = (replace(one, cluster=cluster.name) for one in found if one.code in NOT_JUDGED)
        triaged = evaluation.triaged(doubts)
        return bool(triaged.standing or triaged.off)

    def _has_look_alike(self, views: Sequence[tuple[Source, Slot]]) -> bool:
        """Whether a workload that holds this list's entries holds another list's too."""
        return any(
            other.address != slot.address and other.reaches & slot.reaches
            for source, slot in views
            for other in self._evaluation.readings[source].lists
        )

    def _hidden_defaults(self) -> Iterator[Finding]:
        evaluation = self._evaluation
        for verdict in evaluation.verdicts.values():
            if verdict.workload.when_empty:
                yield from hidden_default([verdict], None)
        for source, reading in evaluation.readings.items():
            for slot in (slot for slot in reading.lists if slot.hides):
                # A workload that holds a longer list with the same entries has that one instead.
                longer = (
                    s.reaches for s in reading.lists if {*s.tolerations} > {*slot.tolerations}
                )
                holders = evaluation.verdicts_on(source, slot.reaches.difference(*longer))
                for _, in_cluster in groupby(holders, lambda verdict: verdict.context.name):
                    yield from hidden_default(list(in_cluster), slot)
