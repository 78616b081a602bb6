"""Gives the snippet to each finding that a selector would end, and that no edit does."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from gitops.derive.selectors.changes import LINUX
from gitops.derive.selectors.needs import SelectorNeed, SelectorNeeds, together
from gitops.derive.verdict import Verdict, WorkloadKey
from gitops.model.coverage import Misfit
from gitops.model.edits import placed
from gitops.model.findings import Code, Finding
from gitops.model.slots import REQUIRED_TERMS, PodField
from gitops.model.wording import listed
from gitops.planner.evaluation import Evaluation
from gitops.yamledit.emit import dump


class SelectorAdvice:
    """It knows no chart's values, since only a render could show them."""

    def __init__(self, reasons: Mapping[WorkloadKey, str]) -> None:
        """`reasons` say why `writeSelectors` has led to no edit."""
        self._reasons = reasons
        self._choice = SelectorNeeds()

    def on(self, finding: Finding, evaluation: Evaluation) -> Finding:
        if finding.fixable or finding.snippet or not finding.workload:
            return finding
        verdict = evaluation.verdicts.get((finding.cluster, finding.workload))
        if not verdict or not (need := self._need(finding, verdict)):
            return finding
        where, snippet = _snippet(need, verdict)
        unset = verdict.workload.left_to_operator
        opening = f"Set writeSelectors: true, or add this to {where}"
        if verdict.context.write_selectors:
            opening = f"{self._reasons.get(verdict.key, '')} Add this to {where}".lstrip()
        elif ("nodeSelector" if need.is_for_linux else "affinity") in unset:
            opening = f"Add this to {where}, with any default that its operator has for the field"
        return replace(finding, message=f"{finding.message} {opening}:", snippet=dump(snippet))

    def _need(self, finding: Finding, verdict: Verdict) -> SelectorNeed | None:
        if finding.code in (Code.SHARED_PATH, Code.NO_PATH):
            return self._choice.for_leak(verdict, finding.pools)
        if finding.code is Code.UNCOVERED:
            return self._choice.for_uncovered(verdict, finding.pools)
        if finding.code is Code.MISPLACED and isinstance(cause := finding.subject, Misfit):
            return together(
                self._choice.for_misplacement(verdict, {cause: frozenset(finding.pools)})
            )
        if finding.code is Code.GAP and finding.subject is Code.MISPLACED:
            return together(self._choice.for_misplacement(verdict, verdict.keep_off))
        return None


def _snippet(need: SelectorNeed, verdict: Verdict) -> tuple[str, Any]:
    """Where it goes, and what. A key that it has already is not given a second time."""
    if need.joins:
        lists = {one.key: list(values) for one, values in need.joins}
        return f"its list of {listed(lists)}", lists if len(lists) > 1 else lists.popitem()[1]
    selector = verdict.workload.selector
    if need.is_for_linux:
        linux = {LINUX.key: LINUX.values[0]}
        return (
            ("its nodeSelector", linux)
            if selector.required
            else ("its pod", {"nodeSelector": linux})
        )
    expressions = [refusal.manifest() for refusal in need.refusals]
    if selector.terms:
        return "the matchExpressions of every term of its required node affinity", expressions
    terms = [{"matchExpressions": expressions}]
    if verdict.workload.other_affinity:
        return "the affinity that it has, under nodeAffinity", placed({}, REQUIRED_TERMS, terms)
    return "its pod", placed({}, ("affinity", *PodField.AFFINITY.inner), terms)
