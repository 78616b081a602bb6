"""Finds the marked label values whose pool is gone."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

from gitops.derive.context import ClusterContext
from gitops.derive.list_changes import ListChange
from gitops.derive.lists import stale_for
from gitops.derive.selectors.changes import LINUX, marked_in, pruned_selector
from gitops.derive.verdict import Verdict
from gitops.files.tree import FileKind
from gitops.model.edits import MARKER, Address, KeyRemoval
from gitops.model.findings import Finding
from gitops.model.pools import Pool
from gitops.model.selectors import Requirement
from gitops.model.slots import Cause, PodField, ReadOnly, Slot
from gitops.planner.evaluation import Evaluation
from gitops.planner.slot_index import SlotIndex
from gitops.terraform.edit.addresses import HclAddress

_NodeLabels = frozenset[tuple[str, str]]
_MARKED_WORD = re.compile(rf"""([-\w.]+)["',\]}}\s]*{re.escape(MARKER)}""".encode())
_BY_HAND = ReadOnly(Cause.UNTRACED, "Delete it by hand: --prune takes no key out of Terraform.")


@dataclass(frozen=True, slots=True)
class StaleSelector:
    """The marked values of one selector that no pool needs any more."""

    change: ListChange
    holders: tuple[Verdict, ...]

    @property
    def slot(self) -> Slot:
        return self.change.slot

    def findings(self) -> Iterator[Finding]:
        removed = self.change.selector.removed if self.change.selector else ()
        for finding in stale_for(self.slot, removed, self.holders):
            why = self.slot.read_only
            yield replace(finding, message=f"{finding.message} {why.message}") if why else finding


def stale_selectors(evaluation: Evaluation, live: _NodeLabels) -> Iterator[StaleSelector]:
    is_idle = cache(partial(_is_idle, live))
    suspects = list(_suspects(evaluation, is_idle))
    seen: set[Address] = set()
    for field in (PodField.AFFINITY, PodField.NODE_SELECTOR, PodField.LABEL_VALUES):
        wanted = [verdict for verdict, idle in suspects if any(_may_hold(field, r) for r in idle)]
        evaluation.probe(wanted, field)
        index = SlotIndex(evaluation, field)
        for holder, slot in ((verdict, slot) for verdict in wanted for slot in index.to(verdict)):
            if not slot.marked_values or slot.address in seen:
                continue
            seen.add(slot.address)
            shared = index.at(slot)
            contexts = {verdict.context for verdict in shared.reached}
            if shared.reaches_unseen:
                continue
            marked = marked_in(slot, holder)
            stale = {at: r for at, r in marked if all(is_idle(one, r) for one in contexts)}
            if stale and (change := pruned_selector(slot, stale)):
                yield StaleSelector(_as_writable(change), tuple(shared.reached))


def _as_writable(change: ListChange) -> ListChange:
    splices = change.selector.splices if change.selector else ()
    if any(isinstance(s, KeyRemoval) and isinstance(s.address, HclAddress) for s in splices):
        return replace(change, slot=replace(change.slot, read_only=_BY_HAND))
    return change


def _suspects(
    evaluation: Evaluation, is_idle: Callable[[ClusterContext, Requirement], bool]
) -> Iterator[tuple[Verdict, list[Requirement]]]:
    """Only a probe says which line a value is from. A look at the text spares most probes."""
    tree = evaluation.tree

    @cache
    def words(file: str) -> set[bytes]:
        text = tree.read(file) if tree.kind(file) is FileKind.FILE else b""
        return {*_MARKED_WORD.findall(text)} if MARKER.encode() in text else set()

    marked = cache(lambda files: {word.decode() for file in files for word in words(file)})
    for verdict in evaluation.verdicts.values():
        requirements = [*verdict.workload.selector.requirements()]
        if requirements and verdict.context.write_selectors:
            own = marked(evaluation.inputs_of(verdict))
            each = (replace(r, values=(v,)) for r in requirements for v in r.values if v in own)
            if idle := [one for one in each if is_idle(verdict.context, one)]:
                yield verdict, idle


def _may_hold(field: PodField, requirement: Requirement) -> bool:
    return (field is PodField.NODE_SELECTOR) == (requirement == LINUX)


def _is_idle(live: _NodeLabels, context: ClusterContext, requirement: Requirement) -> bool:
    """Whether it is sure that one label value makes a difference to no pool or live node."""

    def is_for(pool: Pool) -> bool:
        if requirement == LINUX:
            return pool.os != "linux"
        label = pool.label(requirement.key)
        if not (label and label.may_be(requirement.values[0])):
            return False
        # A value joins a list only for the sake of an accelerator.
        return bool(label.values or requirement.operator != "In" or pool.gpu or pool.gpu_unknown)

    on_nodes = {value for key, value in live if key == requirement.key}
    own = {*requirement.values}
    carried = on_nodes - own if requirement == LINUX else on_nodes & own
    return context.write_selectors and not carried and not any(map(is_for, context.pools))
