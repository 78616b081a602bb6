"""Splices amendments into the tree, reads it again, and has the result proved."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from gitops.derive.list_changes import Amendment
from gitops.derive.proof import objection, spill
from gitops.derive.verdict import Member, Verdict
from gitops.model.edits import INSIDE, Add, Address, Keep, ListEdit, Splice, ValueEdit
from gitops.model.errors import EditError
from gitops.model.slots import Anchor, Encoding, delimited
from gitops.model.taints import Toleration
from gitops.planner.evaluation import Survey
from gitops.planner.grafts import grafted
from gitops.sources.source import Reading, Source
from gitops.yamledit.splice import splice


@dataclass(frozen=True, slots=True)
class Trial:
    amendments: tuple[Amendment, ...]
    objection: str | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)
    verdicts: Mapping[Member, Verdict] = field(default_factory=dict)
    spilled: frozenset[Member] = frozenset()
    """The bystanders that it newly lets onto a pool that they are not meant for."""


class Workbench:
    """The amendments accepted so far. Each trial is of those and some more, against the survey."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        self.tree = survey.tree
        self.accepted: dict[str, list[Amendment]] = defaultdict(list)
        self.verdicts: dict[Member, Verdict] = {}
        """On the workloads that were read again."""
        self._spilled: set[Member] = set()

    def accept(self, trial: Trial) -> None:
        self.tree = self.tree.edited(trial.files)
        self.verdicts |= trial.verdicts
        self._spilled |= trial.spilled
        for amendment in trial.amendments:
            self.accepted[amendment.slot.address.file].append(amendment)

    def attempt(self, amendments: Sequence[Amendment]) -> Trial:
        tried = tuple(amendments)
        by_file = defaultdict(list, {file: [*done] for file, done in self.accepted.items()})
        for amendment in tried:
            by_file[amendment.slot.address.file].append(amendment)
        try:
            files = {
                file: splice(self.survey.tree.read(file), file, self._edits(file, by_file[file]))
                for file in dict.fromkeys(amendment.slot.address.file for amendment in tried)
            }
        except EditError as error:
            return Trial(tried, error.message.rstrip("."))

        tree = self.tree.edited(files)
        readings = self.survey.ask("Proving", self.survey.readers(files), lambda s: s.read(tree))
        verdicts: dict[Member, Verdict] = {}
        spilled: set[Member] = set()
        for source, reading in readings.items():
            after = self.survey.verdicts_again(source, reading)
            relevant = [a for file in reading.inputs & by_file.keys() for a in by_file[file]]
            if problem := next(self._objections(source, reading, after, relevant), None):
                return Trial(tried, problem)
            served = {member for amendment in relevant for member in amendment.covers}
            bystanders = after.keys() - served - self._spilled
            spilled.update(m for m in bystanders if spill(self.survey.verdicts[m], after[m]))
            verdicts |= after
        return Trial(tried, None, files, verdicts, frozenset(spilled))

    def _edits(self, file: str, amendments: Sequence[Amendment]) -> list[Splice]:
        """Where all the aliases of an anchor change alike, so does the anchor, and they stay."""
        edits = _splices(amendments)
        lists = {edit.address: edit.items for edit in edits if isinstance(edit, ListEdit)}
        views: dict[Address, set[Anchor | None]] = defaultdict(set)
        for source in self.survey.readers([file]):
            for slot in self.survey.readings[source].lists:
                views[slot.address].add(slot.anchor)
        for address, items in list(lists.items()):
            anchor = next(iter(views[address])) if len(views[address]) == 1 else None
            alike = anchor and all(lists.get(alias) == items for alias in anchor.aliases)
            if anchor and alike and anchor.address not in lists:
                lists[anchor.address] = items
                edits.append(ListEdit(anchor.address, items))
        return edits

    def _objections(
        self,
        source: Source,
        reading: Reading,
        after: Mapping[Member, Verdict],
        amendments: Sequence[Amendment],
    ) -> Iterator[str]:
        earlier = self.survey.readings[source]
        failed = earlier.problems and not earlier.workloads
        if failed and any(earlier.depends_on(a.slot.address) for a in amendments):
            yield f"{source.key} reads the same file, and is unreadable"
        if len(reading.problems) > len(earlier.problems):
            yield reading.problems[-1].message.rstrip(".")
        if [w.ref for w in reading.workloads] != [w.ref for w in earlier.workloads]:
            yield f"{source.key} would yield other workloads"
        removed = {entry for amendment in amendments for entry in amendment.removed}
        covers = {member for amendment in amendments for member in amendment.covers}
        closes = {member for amendment in amendments for member in amendment.closes}
        for member, verdict in after.items():
            before = self.survey.verdicts[member]
            if problem := objection(
                before, verdict, removed=removed, covers=member in covers, closes=member in closes
            ):
                yield problem


def _splices(amendments: Sequence[Amendment]) -> list[Splice]:
    scaffolds = {edit.address: edit for a in amendments for edit in a.slot.scaffold}
    in_place = (_splice(a) for a in amendments if not a.slot.graft)
    return [*scaffolds.values(), *in_place, *grafted(amendments)]


def _splice(amendment: Amendment) -> Splice:
    slot = amendment.slot
    if slot.encoding is Encoding.DELIMITED:
        pieces = (
            slot.entries[i.index] if isinstance(i, Keep) else delimited(Toleration.read(i.value))
            for i in amendment.items
        )
        return ValueEdit(slot.address, ";".join(pieces))
    items = tuple(
        Add(slot.entries[item.index]) if isinstance(item, Keep) and not slot.written else item
        for item in amendment.items
    )
    if not items and not slot.written:
        return ValueEdit(slot.address, "" if slot.encoding is Encoding.YAML else [])
    address = slot.address.below(INSIDE) if slot.encoding is Encoding.YAML else slot.address
    return ListEdit(address, items)
