"""Describes accepted amendments: which list, which entries, and whose pods restart."""

from collections import defaultdict
from collections.abc import Iterator

from gitops.derive.list_changes import Amendment
from gitops.derive.verdict import Verdict
from gitops.model.edits import Address
from gitops.model.plan import Change, Outcome
from gitops.planner.staging import Workbench


def changes(bench: Workbench) -> Iterator[tuple[str, Change]]:
    """Each with the name of its file."""
    survey = bench.survey
    reaching: dict[object, list[Amendment]] = defaultdict(list)
    for file, accepted in bench.accepted.items():
        for amendment in accepted:
            for ref in amendment.slot.reaches:
                reaching[file, ref].append(amendment)

    outcomes: dict[Address, list[Outcome]] = defaultdict(list)
    for member, after in bench.verdicts.items():
        before = survey.verdicts[member]
        if before.workload.tolerations == after.workload.tolerations:
            continue
        files = sorted(survey.readings[survey.source_of(before)].inputs & bench.accepted.keys())
        # A workload that no slot is known to reach was reached through a fallback or a shared file.
        new = set(after.workload.tolerations) ^ set(before.workload.tolerations)
        causes = [a for file in files for a in reaching[file, member[1]]] or [
            a for file in files for a in bench.accepted[file] if new & {*a.added, *a.removed}
        ]
        for amendment in causes or bench.accepted[files[0]]:
            outcomes[amendment.slot.address].append(_outcome(before, after))

    for file, accepted in bench.accepted.items():
        for a in sorted(accepted, key=lambda a: (a.slot.place.line or 0, a.slot.label)):
            reached = tuple(outcomes[a.slot.address])
            yield file, Change(a.slot.place, a.slot.label, a.added, a.removed, a.carried, reached)


def _outcome(before: Verdict, after: Verdict) -> Outcome:
    old, new = before.coverage, after.coverage
    # A pool whose startup taint it could not pass counts as gained too.
    gains = (new.reached - old.reached) | ((old.gaps - new.gaps) & new.reached)
    return Outcome(
        cluster=before.context.name,
        workload=before.workload.ref,
        gains=tuple(sorted(gains)),
        loses=tuple(sorted(old.reached - new.reached)),
        hook=before.workload.hook,
        suspended=before.workload.suspended,
    )
