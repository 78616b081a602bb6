"""Closes a leak: replaces a keyless entry with named ones for what the service really needs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitops.derive.spelling import ProposedList, in_order, without
from gitops.derive.verdict import Verdict
from gitops.model.taints import EXISTS, NO_EXECUTE, NO_SCHEDULE, Toleration, first_match

# No pool declares these, but a keyless entry is usually there for them: the control plane and
# system pools, and a node that has no network until this very service has run.
_CUSTOMARY = (
    Toleration("node-role.kubernetes.io/control-plane", EXISTS, effect=NO_SCHEDULE),
    Toleration("CriticalAddonsOnly", EXISTS),
    Toleration("node.kubernetes.io/not-ready", EXISTS, effect=NO_SCHEDULE),
    Toleration("node.kubernetes.io/network-unavailable", EXISTS, effect=NO_SCHEDULE),
    Toleration("node.cloudprovider.kubernetes.io/uninitialized", EXISTS, effect=NO_SCHEDULE),
)


def culprits(entries: Sequence[Toleration], leaking: Sequence[Verdict]) -> tuple[Toleration, ...]:
    """The keyless entries of a list that open a pool which these services should lose."""
    opened = {
        taint
        for verdict in leaking
        for pool in verdict.context.index.among(verdict.sheds)
        for taint in pool.hard_taints
        if not first_match(_named(verdict), taint)
    }
    return tuple(e for e in entries if e.keyless and any(map(e.tolerates, opened)))


def replacements(proposed: ProposedList) -> list[Toleration]:
    """What takes the place of the entries that the list loses. Never more than they allowed."""
    forms: dict[Toleration, Toleration] = {}
    extras: list[Toleration] = []
    for verdict in proposed.reached:
        index, left = verdict.context.index, without(verdict.workload.tolerations, proposed.removed)
        for pool in index.among(verdict.coverage.reach.lands - verdict.sheds):
            for taint in pool.hard_taints:
                old = first_match(proposed.removed, taint)
                if old and not first_match(left, taint):
                    narrow = replace(Toleration.equal(taint), seconds=old.seconds)
                    forms[narrow] = replace(Toleration.exists(taint), seconds=old.seconds)
        starting = {taint.key for pool in index for taint in pool.startup_taints if taint.hard}
        keys = starting.union(verdict.coverage.policy.clears)
        # These get no effect, because Cilium's taint comes in two.
        wished = (*_CUSTOMARY, *(Toleration(key, EXISTS) for key in keys))
        allowed = (entry for wish in wished for entry in _within(wish, proposed.removed))
        extras += [entry for entry in allowed if not any(_spans(e, entry) for e in left)]

    entries = proposed.widened(forms)
    unavoidable = proposed.unintended(entries)
    for extra in in_order(extras):
        if proposed.unintended([*entries, extra]) <= unavoidable:
            entries.append(extra)
    entries = in_order(entries)
    return [e for e in entries if not any(_spans(wider, e) for wider in entries if wider != e)]


def _named(verdict: Verdict) -> list[Toleration]:
    return [entry for entry in verdict.coverage.pod.tolerations if not entry.keyless]


def _within(wish: Toleration, old: Sequence[Toleration]) -> Iterator[Toleration]:
    """The parts of an entry that the old keyless ones allowed."""
    for entry in old:
        if not entry.effect:
            yield wish
        elif wish.effect in ("", entry.effect) and entry.effect in (NO_SCHEDULE, NO_EXECUTE):
            yield replace(wish, effect=entry.effect, seconds=entry.seconds)


def _spans(wide: Toleration, narrow: Toleration) -> bool:
    return (
        wide.operator == EXISTS
        and wide.key in ("", narrow.key)
        and wide.effect in ("", narrow.effect)
        and wide.seconds in (None, narrow.seconds)
    )
