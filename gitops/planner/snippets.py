"""The tolerations to paste where no edit is possible, cut to fit the list that is there."""

from typing import Any

from gitops.derive.list_changes import ListChange, usual_entries
from gitops.derive.verdict import Verdict
from gitops.model.edits import Keep, placed
from gitops.model.slots import Cause, Encoding, Slot, delimited
from gitops.model.taints import Toleration, first_match
from gitops.planner import terraform
from gitops.yamledit.emit import dump

_EDITED_IN_PLACE = (Cause.ENCRYPTED, Cause.TEMPLATED, Cause.IN_CHART, Cause.FOREIGN)
"""With the other causes, the way out is to move the list, and so all of it is needed."""


def for_slot(change: ListChange) -> tuple[str, str]:
    """What to do about a list that poolsync may not write, and the text for it."""
    slot = change.slot
    kept = tuple(map(Keep, range(len(slot.entries))))
    new = _entries(change)[len(kept) :]
    in_place = slot.written and slot.read_only_cause in _EDITED_IN_PLACE
    is_yaml = slot.encoding is not Encoding.DELIMITED and not terraform.snippet(slot, new)
    if kept and in_place and is_yaml and change.items[: len(kept)] == kept:
        return f"Add this to the end of {slot.label}:", dump(new)
    if slot.written:
        return "The whole list that it needs, in place of the present one:", whole_list(change)
    if change.carried:
        return "The list that it needs, with the entries that it overrides:", whole_list(change)
    return "The list that it needs:", whole_list(change)


def for_pod(verdict: Verdict, where: str) -> tuple[str, str]:
    """The same where no slot is known. `where` names the template, as in ` in a.yaml`."""
    workload = verdict.workload
    new = [entry.manifest() for entry in usual_entries(verdict)]
    if workload.declared:
        # The first entry that matches counts, even if it has a time limit.
        timed = any(first_match(workload.declared, taint) for taint in verdict.needs)
        return f"Add this to the {'top' if timed else 'end'} of its list{where}:", dump(new)
    # A list of its own takes away what the operator supplied in place of an empty one.
    whole = dump({"tolerations": [*(entry.manifest() for entry in workload.when_empty), *new]})
    if workload.states_list:
        return f"Put this in place of its empty list{where}:", whole
    return f"Add this to the pod{where}:", whole


def whole_list(change: ListChange) -> str:
    """Under its key, and spelled as its file spells it."""
    slot, entries = change.slot, _entries(change)
    return terraform.snippet(slot, entries) or _as_values(slot, entries)


def _entries(change: ListChange) -> list[Any]:
    return [change.slot.entries[i.index] if isinstance(i, Keep) else i.value for i in change.items]


def _as_values(slot: Slot, entries: list[Any]) -> str:
    value: Any = entries
    if slot.encoding is Encoding.DELIMITED:
        value = ";".join(
            e if isinstance(e, str) else delimited(Toleration.read(e)) for e in entries
        )
    elif slot.encoding is Encoding.YAML:
        value = dump(entries)
    return dump(placed({}, tuple(slot.label.split(".")), value))
