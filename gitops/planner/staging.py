"""Splices list changes into the tree, reads it again, and has the result proved."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gitops.derive.list_changes import ListChange
from gitops.derive.misplacement import needs_a_selector, newly_misplaced
from gitops.derive.proof import objection, spill
from gitops.derive.verdict import Verdict, WorkloadKey
from gitops.files.tree import Tree
from gitops.model.coverage import Misplacement
from gitops.model.edits import INSIDE, Add, Address, Keep, KeyRemoval, ListEdit, Splice, ValueEdit
from gitops.model.errors import EditError
from gitops.model.grouping import grouped
from gitops.model.slots import Anchor, Encoding, delimited
from gitops.model.taints import Toleration
from gitops.planner import terraform
from gitops.planner.evaluation import Evaluation
from gitops.planner.grafts import grafted
from gitops.planner.selectors.splices import selector_splices, with_empty_parents
from gitops.sources.kinds import DEPLOYERS
from gitops.sources.source import Reading, Source
from gitops.terraform.edit.addresses import HclAddress
from gitops.yamledit.go_templates import masked, splice_around_actions


@dataclass(frozen=True, slots=True)
class Trial:
    """The result of trying some changes: an objection, or else the edited files."""

    changes: tuple[ListChange, ...]
    objection: str | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)
    verdicts: Mapping[WorkloadKey, Verdict] = field(default_factory=dict)
    spilled: frozenset[WorkloadKey] = frozenset()
    """The bystanders that it newly lets onto a pool that they are not meant for."""
    misplaces: Mapping[WorkloadKey, Misplacement] = field(default_factory=dict)
    """The agents that it would misplace, where that is the objection."""


class StagedEdits:
    """The changes that have been proved so far. Each trial is of those and some more."""

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation = evaluation
        self.tree = evaluation.tree
        self.accepted: dict[str, list[ListChange]] = defaultdict(list)
        self.verdicts: dict[WorkloadKey, Verdict] = {}
        """On the workloads that were read again."""
        self._spilled: set[WorkloadKey] = set()

    def accept(self, trial: Trial) -> None:
        self.tree = self.tree.edited(trial.files)
        self.verdicts |= trial.verdicts
        self._spilled |= trial.spilled
        for change in trial.changes:
            self.accepted[change.slot.address.file].append(change)

    def attempt(self, changes: Sequence[ListChange]) -> Trial:
        tried = tuple(changes)
        if obstacle := next(_in_checkout(self.tree, tried), None):
            return Trial(tried, obstacle)
        staged = (change for done in self.accepted.values() for change in done)
        by_file = grouped((change.slot.address.file, change) for change in (*staged, *tried))
        touched = dict.fromkeys(change.slot.address.file for change in tried)
        try:
            files = {file: self._spliced(file, by_file[file]) for file in touched}
        except EditError as error:
            return Trial(tried, error.message.rstrip("."))

        tree = self.tree.edited(files)
        readings = self.evaluation.read("Proving", self.evaluation.readers(files), tree)
        verdicts: dict[WorkloadKey, Verdict] = {}
        spilled: set[WorkloadKey] = set()
        for source, reading in readings.items():
            after = self.evaluation.verdicts_again(source, reading)
            relevant = [a for file in reading.inputs & by_file.keys() for a in by_file[file]]
            if problem := next(self._objections(source, reading, after, relevant), None):
                return Trial(tried, problem)
            served = {key for change in relevant for key in change.covers}
            # The proof of a selector has weighed each pool that a bystander gains.
            bystanders = () if tried[0].selector else after.keys() - served - self._spilled
            spilled.update(m for m in bystanders if spill(self.evaluation.verdicts[m], after[m]))
            verdicts |= after
        pools = (one for cluster in self.evaluation.clusters for one in cluster.discovered.pools)
        if changed := next((one for one in pools if one.is_changed_in(tree)), None):
            return Trial(tried, f"{changed.obj} would change too")
        if unproved := [key for c in tried for key in c.serves if key not in verdicts]:
            return Trial(tried, f"{unproved[0][1]} was not read again, which is a bug")
        before = self.evaluation.verdicts
        if misplaces := {k: m for k, v in verdicts.items() if (m := newly_misplaced(before[k], v))}:
            (_, ref), where = next(iter(misplaces.items()))
            problem = f"{ref} would land on {needs_a_selector(where)}"
            return Trial(tried, problem, spilled=frozenset(spilled), misplaces=misplaces)
        return Trial(tried, None, files, verdicts, frozenset(spilled))

    def _spliced(self, file: str, changes: Sequence[ListChange]) -> bytes:
        """Where all the aliases of an anchor change alike, so does the anchor, and they stay."""
        edits = _splices(changes)
        lists = {edit.address: edit.items for edit in edits if isinstance(edit, ListEdit)}
        views: dict[Address, set[Anchor | None]] = defaultdict(set)
        for source in self.evaluation.readers([file]):
            for slot in self.evaluation.readings[source].lists:
                views[slot.address].add(slot.anchor)
        for address, items in list(lists.items()):
            anchor = next(iter(views[address])) if len(views[address]) == 1 else None
            alike = anchor and all(lists.get(alias) == items for alias in anchor.aliases)
            if anchor and alike and anchor.address not in lists:
                lists[anchor.address] = items
                edits.append(ListEdit(anchor.address, items))
        if any(isinstance(edit.address, HclAddress) for edit in edits):
            return terraform.splice(self.evaluation.tree, file, edits)
        data = self.evaluation.tree.read(file)
        plain, _ = masked(data, file)
        edits = [with_empty_parents(e, plain) if isinstance(e, KeyRemoval) else e for e in edits]
        return splice_around_actions(data, file, edits)

    def _objections(
        self,
        source: Source,
        reading: Reading,
        after: Mapping[WorkloadKey, Verdict],
        changes: Sequence[ListChange],
    ) -> Iterator[str]:
        earlier = self.evaluation.readings[source]
        failed = earlier.problems and not earlier.workloads
        if failed and any(earlier.depends_on(a.slot.address) for a in changes):
            yield f"{source.key} reads the same file, and is unreadable"
        if len(reading.problems) > len(earlier.problems):
            yield reading.problems[-1].message.rstrip(".")
        # A first patch has kustomize sort what Helm printed.
        if {w.ref for w in reading.workloads} != {w.ref for w in earlier.workloads}:
            yield f"{source.key} would yield other workloads"
        removed = {entry for change in changes for entry in change.removed}
        covers = {key for change in changes for key in change.covers}
        closes = {key for change in changes for key in change.closes}
        selectors = [change.selector for change in changes if change.selector]
        for key, verdict in after.items():
            before = self.evaluation.verdicts[key]
            if problem := objection(
                before,
                verdict,
                removed=removed,
                covers=key in covers,
                closes=key in closes,
                selectors=selectors,
            ):
                yield problem
        yield from terraform.changed_unasked(self.evaluation.verdicts, after, changes)
        if not failed:
            held = {entry for change in changes for entry in change.slot.tolerations}
            handed_on = _taken_from_others(self.evaluation, source, changes)
            yield from earlier.footprint.harms(reading.footprint, held | removed, handed_on)


def _taken_from_others(
    evaluation: Evaluation, source: Source, changes: Sequence[ListChange]
) -> set[Toleration]:
    """The entries that leave a list which this source only carries, as a HelmRelease's values."""
    reading = evaluation.readings[source]
    own = {slot.address for slot in reading.lists}
    if not reading.kinds.isdisjoint(DEPLOYERS):
        # Its values may hold the list of a release that it renders, as in `extraObjects`.
        others = (s for s in evaluation.readers(one.file for one in own) if s is not source)
        own -= {slot.address for other in others for slot in evaluation.readings[other].lists}
    return {
        entry
        for change in changes
        if change.slot.address not in own
        and all(ref.source != source.key for _, ref in change.closes)
        for entry in change.removed
    }


def _in_checkout(tree: Tree, changes: Sequence[ListChange]) -> Iterator[str]:
    """What this checkout does not allow, however an edit would turn out."""
    for change in changes:
        if tree.store.is_ignored(tree.in_repository(file := change.slot.address.file)):
            yield f"git ignores {file}, so no commit can change it"
        if tree.store.in_submodule(tree.in_repository(file)):
            yield f"{file} is in a submodule. Run `poolsync sync`, commit it there, and pin that"
        if (change.removed or change.selector) and tree.absent:
            yield f"{min(map(str, tree.absent))} is not checked out, and may need the entry"


def _splices(changes: Sequence[ListChange]) -> list[Splice]:
    scaffolds = {edit.address: edit for a in changes for edit in a.slot.scaffold}
    in_place = (
        edit for a in changes if not a.slot.graft for edit in selector_splices(a) or [_splice(a)]
    )
    return [*scaffolds.values(), *in_place, *grafted(changes)]


def _splice(change: ListChange) -> Splice:
    slot = change.slot
    if slot.encoding is Encoding.DELIMITED:
        pieces = (
            slot.entries[i.index] if isinstance(i, Keep) else delimited(Toleration.read(i.value))
            for i in change.items
        )
        return ValueEdit(slot.address, ";".join(pieces))
    items = tuple(
        Add(slot.entries[item.index]) if isinstance(item, Keep) and not slot.written else item
        for item in change.items
    )
    if not items and not slot.written:
        return ValueEdit(slot.address, "" if slot.encoding is Encoding.YAML else [])
    address = slot.address.below(INSIDE) if slot.encoding is Encoding.YAML else slot.address
    return ListEdit(address, items)
