"""Compares a workload before and after an edit. No edit is written that this objects to."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from gitops.derive.list_changes import SelectorEdit
from gitops.derive.needs.namespaces import whitelist_refusal
from gitops.derive.selectors.proof import selector_harms
from gitops.derive.spelling import as_rendered
from gitops.derive.verdict import Verdict
from gitops.model.findings import Code
from gitops.model.placement import PoolNames
from gitops.model.taints import Toleration
from gitops.model.wording import listed, pools_named


def objection(
    before: Verdict,
    after: Verdict,
    *,
    removed: Collection[Toleration],
    covers: bool,
    closes: bool,
    selectors: Sequence[SelectorEdit] = (),
) -> str | None:
    """What is wrong with the result, if anything.

    `removed` are the entries that the edit means to take away. `covers` and `closes` say that it
    is meant to give this workload what it needs, and to close its leak. `selectors` are given
    where the edit is of those, and no list may change.
    """
    harms = (
        selector_harms(before, after, selectors) if selectors else _harms(before, after, removed)
    )
    harm = next(harms, None)
    if harm:
        return f"{before.workload.ref} {harm}"
    if covers and (missing := after.needs & before.needs):
        return f"{before.workload.ref} would still not tolerate {listed(sorted(missing), 3)}"
    still_keyless = any(f.code is Code.LEAK and f.is_error for f in after.findings)
    if closes and (still_keyless or not after.coverage.leaks < before.coverage.leaks):
        return f"{before.workload.ref} would still leak"
    return None


def spill(before: Verdict, after: Verdict) -> PoolNames:
    """The pools that a workload gains though it is not meant for them."""
    return after.coverage.reach.lands - before.coverage.reach.lands - before.coverage.belongs


def _harms(before: Verdict, after: Verdict, removed: Collection[Toleration]) -> Iterator[str]:
    old, new = before.workload, after.workload
    had = set(old.tolerations)
    gained = [entry for entry in new.tolerations if entry not in had]
    if refusal := whitelist_refusal(after.coverage.pod, gained):
        yield f"would have its pods refused, since {refusal}"
    if len(new.refusals) > len(old.refusals):
        yield f"would be refused by the API server: {new.refusals[-1].rstrip('.')}"
    if replace(new, declared=old.declared, refusals=old.refusals, place=old.place) != replace(
        old, when_empty=new.when_empty, appended=new.appended
    ):
        yield "would change in more than its tolerations"
    if lost := before.coverage.reached - after.coverage.reached - before.sheds:
        yield f"would lose {pools_named(lost)}"
    if doubtful := after.coverage.reach.perhaps - before.coverage.reach.perhaps - before.sheds:
        yield f"would depend on admission for {pools_named(doubtful)}"
    explained = {*new.tolerations, *as_rendered(removed, old.declared)}
    if dropped := [entry for entry in old.tolerations if entry not in explained]:
        yield f"would lose the entry {listed(dropped, 3)}"
    if any(entry.keyless for entry in gained):
        yield "would gain a keyless entry"
