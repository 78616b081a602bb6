"""Chooses between `Exists` and `Equal`, so that an entry opens no pool by accident."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gitops.derive.verdict import Verdict, WorkloadKey
from gitops.model.taints import Toleration

Landings = frozenset[tuple[WorkloadKey, str]]


@dataclass(frozen=True, slots=True)
class ProposedList:
    """A toleration list that is about to change: whom it reaches, and the entries that it loses."""

    reached: Sequence[Verdict]
    removed: tuple[Toleration, ...] = ()
    known: dict[Hashable, Landings] = field(default_factory=dict, repr=False)
    """Each cluster that shares the list may ask about the same entries."""

    def unintended(self, entries: Iterable[Toleration]) -> Landings:
        """Each workload and pool that these further entries would bring together by accident."""
        added = tuple(entries)
        if (self.removed, added) not in self.known:
            self.known[self.removed, added] = frozenset(self._landings(added))
        return self.known[self.removed, added]

    def _landings(self, added: Sequence[Toleration]) -> Iterator[tuple[WorkloadKey, str]]:
        for verdict in self.reached:
            coverage, workload = verdict.coverage, verdict.workload
            kept = without(workload.declared or workload.when_empty, self.removed)
            lands = verdict.context.index.reach(coverage.pod.declaring((*kept, *added))).lands
            shed = verdict.sheds if self.removed else frozenset()
            meant = (coverage.belongs - verdict.context.ignored) | (coverage.reach.lands - shed)
            yield from ((verdict.key, pool) for pool in lands - meant)

    def widened(self, forms: Mapping[Toleration, Toleration]) -> list[Toleration]:
        """Each narrow entry in the wider form that it maps to, unless that opens a further pool."""
        narrowest = in_order(forms)
        chosen = {narrow: narrow for narrow in narrowest}

        def widen(some: Sequence[Toleration]) -> None:
            """All at once where that does no harm, as is usual, and else half by half."""
            wider = {narrow: forms[narrow] for narrow in some}
            opened = self.unintended(in_order((chosen | wider).values()))
            if not opened or opened <= self.unintended(narrowest):
                chosen.update(wider)
            elif len(some) > 1:
                widen(some[: len(some) // 2])
                widen(some[len(some) // 2 :])

        widen(narrowest)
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
