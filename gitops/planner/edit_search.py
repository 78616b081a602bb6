"""Searches for the list changes that give workloads what they need, and keeps the proved ones.

Nearly always the first choice is right, so all first choices are tried at once: one render for
each release. If that fails the jobs are halved, until the one at fault can try its other choices.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from gitops.derive.list_changes import ListChange, pinned, removable
from gitops.derive.verdict import Verdict, WorkloadKey
from gitops.model.coverage import Misplacement
from gitops.model.edits import Address
from gitops.model.grouping import grouped
from gitops.model.slots import PodField, Slot
from gitops.planner.evaluation import Evaluation
from gitops.planner.slot_index import SlotIndex
from gitops.planner.staging import StagedEdits, Trial


@dataclass(frozen=True, slots=True)
class _Job:
    """The workloads whose first choice is the same slot."""

    wanting: tuple[Verdict, ...]
    first: ListChange


class EditSearch:
    """One pass of the search. It changes a list at most once, and leaves the rest to the next."""

    def __init__(self, evaluation: Evaluation, field: PodField = PodField.TOLERATIONS) -> None:
        self._staged = StagedEdits(evaluation)
        self._index = SlotIndex(evaluation, field)
        self.objections: dict[WorkloadKey, str] = {}
        """Why the best choice of a workload was turned down."""
        self.misplaces: dict[WorkloadKey, Misplacement] = {}
        """The agents that a choice was turned down for, since it would misplace them."""
        self.held_up: dict[WorkloadKey, str] = {}
        """The workloads that such a choice was for, each with the objection."""
        self._taken: set[Address] = set()

    def run(self, wanting: Sequence[Verdict]) -> StagedEdits:
        self._staged.evaluation.probe(wanting, self._index.field)
        self._settle(self._jobs(wanting))
        return self._staged

    def _jobs(self, wanting: Sequence[Verdict]) -> list[_Job]:
        """A list is worked out once for each slot, however many clusters share it."""
        chosen = ((slot, verdict) for verdict in wanting if (slot := self._first_choice(verdict)))
        jobs = []
        for pairs in grouped((slot.address, (slot, v)) for slot, v in chosen).values():
            slots, group = zip(*pairs, strict=True)
            changes = chain(self._changes(slots[0], group), self._changes(slots[0], group[:1]))
            jobs.append(_Job(group, next(changes)))
        return jobs

    def _first_choice(self, verdict: Verdict) -> Slot | None:
        return next((s for s in self._writable([verdict]) if self._has_change(s, verdict)), None)

    def _settle(self, jobs: Sequence[_Job]) -> None:
        jobs = [job for job in jobs if job.first.slot.address not in self._taken]
        if len(jobs) == 1:
            (job,) = jobs
            if not self._search(job.wanting) and len(job.wanting) > 1:
                for verdict in job.wanting:
                    self._search([verdict])
        elif jobs:
            trial = self._staged.attempt([job.first for job in jobs])
            if trial.objection or trial.spilled:
                self._settle(jobs[: len(jobs) // 2])
                self._settle(jobs[len(jobs) // 2 :])
            else:
                self._accept(trial)

    def _search(self, wanting: Sequence[Verdict]) -> bool:
        """Takes the first choice that harms nobody, or else the first that is proved."""
        second_best: Trial | None = None
        proved: set[Address] = set()
        for change in self._choices(wanting):
            if change.slot.address in proved:
                continue
            trial = self._staged.attempt([change])
            trial = self._shielded(trial) if trial.spilled else trial
            if trial.objection:
                self.misplaces |= trial.misplaces
                for verdict in wanting:
                    self.objections.setdefault(verdict.key, trial.objection)
                    if trial.misplaces:
                        self.held_up.setdefault(verdict.key, trial.objection)
                continue
            proved.add(change.slot.address)
            if not trial.spilled:
                return self._accept(trial)
            second_best = second_best or trial
        return self._accept(second_best) if second_best else False

    def _shielded(self, trial: Trial) -> Trial:
        """Gives each bystander that has a value of its own the list that it inherited."""
        edited = {change.slot.address for change in trial.changes}
        served = {ref for change in trial.changes for _, ref in change.covers}
        pins: dict[Address, ListChange] = {}
        for key in sorted(trial.spilled, key=lambda key: (key[0] or "", key[1])):
            for slot in self._writable([self._staged.evaluation.verdicts[key]]):
                unset = not (slot.written and slot.entries)
                if unset and served.isdisjoint(slot.reaches) and slot.address not in edited:
                    pins.setdefault(slot.address, pinned(slot))
                    break
        shielded = self._staged.attempt([*trial.changes, *pins.values()]) if pins else trial
        return shielded if not shielded.objection and shielded.spilled < trial.spilled else trial

    def _choices(self, wanting: Sequence[Verdict]) -> Iterator[ListChange]:
        for slot in self._writable(wanting):
            yield from self._changes(slot, wanting)

    def _writable(self, wanting: Sequence[Verdict]) -> list[Slot]:
        """The slots that reach all of these, and that are still free."""
        first, *others = (self._index.to(verdict) for verdict in wanting)
        shared = [{slot.address for slot in slots} for slots in others]
        return [
            slot
            for slot in first
            if not slot.read_only
            and slot.address not in self._taken
            and all(slot.address in addresses for addresses in shared)
        ]

    def _changes(self, slot: Slot, wanting: Sequence[Verdict]) -> Iterator[ListChange]:
        return self._index.at(slot).changes(wanting)

    def _has_change(self, slot: Slot, verdict: Verdict) -> bool:
        """Any list can gain an entry, but not each can lose one."""
        if verdict.needs:
            return True
        shared_slot = self._index.at(slot)
        return bool(removable(shared_slot.slot, [verdict], shared_slot.reached))

    def _accept(self, trial: Trial) -> bool:
        self._staged.accept(trial)
        self._taken.update(change.slot.address for change in trial.changes)
        return True
