"""The rules and selectors that pick a whole object, such as a deployer, and how to write a rule."""

from collections.abc import Iterable, Mapping, Sequence

from gitops.model.edits import KeyPath
from gitops.model.errors import InputError, suggest
from gitops.model.findings import Acceptance, Code, Finding, unjudged
from gitops.model.grouping import grouped
from gitops.model.rules import Match, Rule, Scope
from gitops.model.taints import as_text
from gitops.model.workloads import Ref
from gitops.sources.kinds import DEPLOYERS
from gitops.sources.provenance.resources import Resource

_MOST_NAMES = 4


def rules_for(obj: Resource, rules: Iterable[Rule]) -> list[Rule]:
    """Only those that name a kind, since a deployer and its workloads often share their name."""
    ref = Ref(*obj.identity)
    return [rule for rule in rules if rule.match.kind != "*" and ref.matches(rule.match, None)]


def by_kind(objects: Iterable[Resource], accept: Sequence[Acceptance]) -> list[list[Resource]]:
    """The objects of each finding. One that its owner accepted must not hide others of its kind."""

    def items(obj: Resource) -> tuple[Acceptance, ...]:
        ref, place = Ref(*obj.identity), obj.place()
        fitting = (one for one in accept if one.has_file(place) and ref.matches(one.match, None))
        return tuple(item for item in fitting if item.code is Code.UNJUDGED)

    return [*grouped(((obj.group, obj.kind, items(obj)), obj) for obj in objects).values()]


def ignorable(objects: Sequence[Resource], message: str) -> Finding:
    """One `unjudged` for some objects of one kind, with the rules that pass over them."""
    first, names = objects[0], sorted({obj.name for obj in objects})
    # A rule knows no API group, and KubeVela has an Application too.
    ambiguous = any(kind.lower() == first.kind.lower() for _, kind in DEPLOYERS)
    chosen = names if ambiguous or len(names) <= _MOST_NAMES else [""]
    rules = (Rule(Match.exactly(first.kind, "", name), Scope.IGNORE) for name in chosen)
    snippet = "rules:\n" + "".join(f"  - {rule}\n" for rule in rules)
    return unjudged(message, first.place(), Ref(*first.identity), snippet)


def selects(obj: Resource, at: KeyPath, labels: Mapping[str, str]) -> bool:
    """Whether the label selector at `at` takes these labels."""

    def holds(each: KeyPath) -> bool:
        key, operator = obj.required(*each, "key"), obj.required(*each, "operator")
        among = labels.get(key) in {*map(as_text, obj.sequence(*each, "values"))}
        has = key in labels
        answers = {"In": among, "NotIn": not among, "Exists": has, "DoesNotExist": not has}
        if operator not in answers:
            message = f'operator "{operator}" is not valid. {suggest(operator, answers)}'
            raise InputError(message, obj.place(*each, "operator"))
        return answers[operator]

    equal = (labels.get(key) == as_text(v) for key, v in obj.mapping(*at, "matchLabels").items())
    return all([*equal, *map(holds, obj.each(*at, "matchExpressions"))])
