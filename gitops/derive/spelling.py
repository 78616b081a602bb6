"""Chooses between `Exists` and `Equal`, so that an entry opens no pool by accident."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from gitops.derive.verdict import Verdict, WorkloadKey
from gitops.model.taints import Toleration


@dataclass(frozen=True, slots=True)
class ProposedList:
    """A list under revision, and everybody whom it reaches."""

    members: Sequence[Verdict]
    removed: tuple[Toleration, ...] = ()

    def strays(self, entries: Iterable[Toleration]) -> set[tuple[WorkloadKey, str]]:
        """Who would land where they are not meant to, with these entries added."""
        added = tuple(entries)
        strays: set[tuple[WorkloadKey, str]] = set()
        for verdict in self.members:
            coverage, workload = verdict.coverage, verdict.workload
            kept = without(workload.declared or workload.when_empty, self.removed)
            lands = verdict.context.index.reach(coverage.pod.declaring((*kept, *added))).lands
            shed = verdict.sheds if self.removed else frozenset()
            meant = (coverage.belongs - verdict.context.ignored) | (coverage.reach.lands - shed)
            strays.update((verdict.key, pool) for pool in lands - meant)
        return strays

    def widened(self, forms: Mapping[Toleration, Toleration]) -> list[Toleration]:
        """Each narrow entry in the wider form that it maps to, unless that opens a further pool."""
        unavoidable = self.strays(forms)
        if self.strays(forms.values()) <= unavoidable:
            return in_order(forms.values())
        chosen = {narrow: narrow for narrow in in_order(forms)}
        for narrow in list(chosen):
            trial = chosen | {narrow: forms[narrow]}
            if self.strays(trial.values()) <= unavoidable:
                chosen = trial
        return in_order(chosen.values())


def in_order(entries: Iterable[Toleration]) -> list[Toleration]:
    """Each entry once and sorted, so that the order of the pools changes no byte."""
    return sorted(
        set(entries), key=lambda e: (e.key, e.value, e.effect, e.operator, e.seconds or 0)
    )


def without(entries: Iterable[Toleration], removed: Iterable[Toleration]) -> list[Toleration]:
    """The entries in their order, less one occurrence for each removed."""
    left, kept = Counter(removed), []
    for entry in entries:
        if left[entry]:
            left[entry] -= 1
        else:
            kept.append(entry)
    return kept


def as_rendered(written: Iterable[Toleration], rendered: Sequence[Toleration]) -> list[Toleration]:
    """What a template made of these entries. It may drop or add any field but the key."""
    by_key = {entry.key: entry for entry in rendered if entry.key}
    return [entry if entry in rendered else by_key.get(entry.key, entry) for entry in written]
