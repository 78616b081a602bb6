"""Turns what workloads need into a new list for one slot."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from gitops.derive.narrowing import culprits, replacements
from gitops.derive.spelling import ProposedList, in_order
from gitops.derive.verdict import Verdict, WorkloadKey
from gitops.model.edits import Add, Keep, Splice
from gitops.model.grouping import grouped
from gitops.model.placement import PoolNames
from gitops.model.selectors import Term
from gitops.model.slots import Slot
from gitops.model.taints import Taint, Toleration, matching
from gitops.model.workloads import Role


@dataclass(frozen=True, slots=True)
class SelectorEdit:
    """What changes in a selector, whose entries are edited from within."""

    splices: tuple[Splice, ...]
    """They take the slot's entries as written."""
    added: Term = ()
    meant: Mapping[WorkloadKey, PoolNames] = field(default_factory=dict)
    """The pools that each workload must newly admit or refuse."""
    removed: Term = ()
    widens: bool = False
    """Whether they must admit those pools. One edit never does both."""


@dataclass(frozen=True, slots=True)
class ListChange:
    """A new list or selector for one slot, and the workloads that it is meant to help."""

    slot: Slot
    items: tuple[Keep | Add, ...]
    """The new list. `Keep` refers to the slot's entries, whether or not the file holds them."""
    added: tuple[Toleration, ...] = ()
    removed: tuple[Toleration, ...] = ()
    carried: tuple[Toleration, ...] = ()
    covers: frozenset[WorkloadKey] = frozenset()
    """The workloads that it must give all that they need."""
    closes: frozenset[WorkloadKey] = frozenset()
    """The services whose leak it must close."""
    selector: SelectorEdit | None = None
    """In place of all the above, where the slot is not for tolerations."""

    @property
    def serves(self) -> frozenset[WorkloadKey]:
        return self.covers.union(self.closes, self.selector.meant if self.selector else ())


def list_changes(
    slot: Slot, wanting: Sequence[Verdict], shared: ProposedList
) -> Iterator[ListChange]:
    """The changes that serve `wanting`, best first. The rest are for charts that mangle one.

    `shared` has all the workloads that get their list from the slot.
    """
    leaking = [verdict for verdict in wanting if verdict.narrows]
    reached = shared.reached
    proposed = replace(shared, removed=removable(slot, leaking, reached) if leaking else ())
    in_place = replacements(proposed) if proposed.removed else []
    lacking = [verdict for verdict in wanting if verdict.needs]
    if not lacking and not proposed.removed:
        return
    # A list of its own takes away what the operator supplied in place of an empty one.
    built_in = [e for v in reached if not v.workload.declared for e in v.workload.when_empty]
    built_in = [] if slot.entries else list(dict.fromkeys(built_in))
    unmarked = (*_carried(slot, proposed.removed), *built_in, *in_place)
    for added in _lean_first(_spellings(proposed, lacking), unmarked, lacking):
        yield ListChange(
            slot=slot,
            items=tuple(_arranged(slot, built_in, added, proposed.removed, in_place, lacking)),
            added=(*in_place, *added),
            removed=proposed.removed,
            carried=(*_carried(slot, proposed.removed), *built_in),
            covers=frozenset(verdict.key for verdict in lacking),
            closes=frozenset(verdict.key for verdict in leaking if proposed.removed),
        )


def removable(
    slot: Slot, leaking: Sequence[Verdict], reached: Sequence[Verdict]
) -> tuple[Toleration, ...]:
    """The entries that cause these leaks. An agent's coverage wins over a service's leak."""
    shared = slot.reaches_unseen or any(verdict.workload.role is Role.AGENT for verdict in reached)
    return () if shared else culprits(slot.tolerations, leaking)


def pinned(slot: Slot) -> ListChange:
    """Writes down the list that a slot inherits, so that a change to its fallback passes it by."""
    return ListChange(slot, tuple(map(Keep, range(len(slot.entries)))), carried=slot.tolerations)


def pruned(slot: Slot, stale: Collection[int]) -> ListChange:
    kept = tuple(Keep(index) for index in range(len(slot.entries)) if index not in stale)
    return ListChange(slot, kept, removed=tuple(slot.tolerations[index] for index in sorted(stale)))


def usual_entries(verdict: Verdict) -> list[Toleration]:
    """What one workload would get if it had a slot to itself."""
    return next(_spellings(ProposedList([verdict]), [verdict]))


def _spellings(proposed: ProposedList, lacking: Sequence[Verdict]) -> Iterator[list[Toleration]]:
    needs = {taint for verdict in lacking for taint in verdict.needs}
    by_key = {
        taint
        for verdict in lacking
        for taint in verdict.needs
        if verdict.workload.role is Role.AGENT or _is_resource_key(verdict, taint)
    }
    # An entry that is there already, behind a timed one, is not written a second time.
    present = {entry for verdict in lacking for entry in verdict.workload.tolerations}

    def spelled(wide: Collection[Taint]) -> list[Toleration]:
        forms = {}
        for taint in needs:
            equal, exists = Toleration.equal(taint), Toleration.exists(taint)
            widen = exists not in present and (taint in wide or equal in present)
            forms[equal] = exists if widen else equal
        return proposed.widened(forms)

    seen: list[list[Toleration]] = []
    unquotable = {taint for taint in needs if not _survives_without_quotes(taint.value)}
    for wide in (by_key, by_key | unquotable, needs, set()):
        if (entries := spelled(wide)) not in seen:
            seen.append(entries)
            yield entries


def _lean_first(
    spellings: Iterator[list[Toleration]],
    unmarked: Sequence[Toleration],
    lacking: Sequence[Verdict],
) -> Iterator[list[Toleration]]:
    """An entry that is carried over for one workload may be just what another lacks."""
    unmet = {taint for v in lacking for taint in v.coverage.unmet(unmarked, v.needs)}
    best = next(spellings)
    useful = {entry for entry, _ in matching(best, unmet)}
    if (lean := [entry for entry in best if entry in useful]) != best:
        yield lean
    yield best
    yield from spellings


def _is_resource_key(verdict: Verdict, taint: Taint) -> bool:
    resources, vendor_of = verdict.coverage.pod.resources, verdict.context.index.vendor_of
    return taint.key in resources or (vendor_of(taint.key) or "") in map(vendor_of, resources)


def _survives_without_quotes(value: str) -> bool:
    words = ("true", "false", "yes", "no", "on", "off", "y", "n", "null")
    return value[:1].isalpha() and value.lower() not in words


def _carried(slot: Slot, removed: Collection[Toleration]) -> list[Toleration]:
    return [] if slot.written else [entry for entry in slot.tolerations if entry not in removed]


def _arranged(
    slot: Slot,
    built_in: Sequence[Toleration],
    added: Sequence[Toleration],
    removed: Collection[Toleration],
    in_place: Sequence[Toleration],
    lacking: Sequence[Verdict],
) -> Iterator[Keep | Add]:
    """New entries go last, or before a timed entry that would otherwise match first."""
    old = slot.tolerations
    needs = {taint for verdict in lacking for taint in verdict.needs}
    timed = [(index, entry) for index, entry in enumerate(old) if entry.seconds is not None]
    meets = grouped(matching(added, needs))
    before: dict[int, list[Add]] = defaultdict(list)
    for entry in in_order(added):
        rivals = (i for i, t in timed if any(map(t.tolerates, meets[entry])))
        before[next(rivals, len(old))].append(Add(entry.manifest(), marked=True))
    first_removed = next((index for index, entry in enumerate(old) if entry in removed), None)

    yield from (Add(entry.manifest()) for entry in built_in)
    for index, entry in enumerate(old):
        yield from before[index]
        if index == first_removed:
            yield from (Add(replacement.manifest()) for replacement in in_place)
        if entry not in removed:
            yield Keep(index)
    yield from before[len(old)]
