"""Chooses between `Exists` and `Equal`, so that an entry opens no pool by accident."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from gitops.derive.verdict import Verdict, WorkloadKey
from gitops.model.taints import Toleration


@dataclass(frozen=True, slots=True)
class ProposedList:
    """A toleration list that is about to change: whom it reaches, and the entries that it loses."""

    reached: Sequence[Verdict]
    removed: tuple[Toleration, ...] = ()

    def unintended(self, entries: Iterable[Toleration]) -> set[tuple[WorkloadKey, str]]:
        """Each workload and pool that these further entries would bring together by accident."""
        added = tuple(entries)
        landings: set[tuple[WorkloadKey, str]] = set()
        for verdict in self.reached:
            coverage, workload = verdict.coverage, verdict.workload
            kept = without(workload.declared or workload.when_empty, self.removed)
            lands = verdict.context.index.reach(coverage.pod.declaring((*kept, *added))).lands
            shed = verdict.sheds if self.removed else frozenset()
            meant = (coverage.belongs - verdict.context.ignored) | (coverage.reach.lands - shed)
            landings.update((verdict.key, pool) for pool in lands - meant)
        return landings

    def widened(self, forms: Mapping[Toleration, Toleration]) -> list[Toleration]:
        """Each narrow entry in the wider form that it maps to, unless that opens a further pool."""
        unavoidable = self.unintended(forms)
        chosen = {narrow: narrow for narrow in forms}

        def widen(some: Sequence[Toleration]) -> None:
            """All at once where that does no harm, as is usual, and else half by half."""
            wider = {narrow: forms[narrow] for narrow in some}
            if self.unintended((chosen | wider).values()) <= unavoidable:
                chosen.update(wider)
            elif len(some) > 1:
                widen(some[: len(some) // 2])
                widen(some[len(some) // 2 :])

        widen(in_order(forms))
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
    intact = set(rendered)
    return [entry if entry in intact else by_key.get(entry.key, entry) for entry in written]
