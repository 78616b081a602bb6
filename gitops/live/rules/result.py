"""All that follows for one live workload. It depends on its arguments alone, so it can be kept."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gitops.derive.context import Context
from gitops.live.rules.drift import live_findings, resource_drift
from gitops.live.rules.pair import Case, Described, open_case
from gitops.live.rules.patches import Decision, decide
from gitops.model.coverage import Coverage
from gitops.model.findings import Finding
from gitops.model.live import LiveWorkload, PatchRecord
from gitops.model.owners import PatchMode
from gitops.model.workloads import Workload


@dataclass(frozen=True, slots=True)
class Ruling:
    case: Case
    decision: Decision
    now: tuple[Finding, ...]
    once_edited: tuple[Finding, ...]

    def counting(self, live: LiveWorkload) -> "Ruling":
        """For a later reading of the same workload, which may have more pods or fewer."""
        if live.pods == self.case.live.pods:
            return self
        patch = replace(self.decision.patch, target=live) if self.decision.patch else None
        decision = replace(self.decision, patch=patch)
        return replace(self, case=replace(self.case, live=live), decision=decision)


def rule_on(
    context: Context,
    live: LiveWorkload,
    git: Described | None,
    resource: Workload | None,
    mode: PatchMode,
    remembered: PatchRecord | None,
) -> Ruling:
    case = open_case(context, live, git, resource)
    decision = decide(case, mode, remembered)

    def findings(in_git: Coverage | None) -> Iterator[Finding]:
        yield from live_findings(case, decision, in_git)
        if in_git and resource and case.operand:
            yield from resource_drift(context, resource, in_git)

    now = tuple(findings(git.before if git else None))
    edited = tuple(findings(git.after)) if git and git.after != git.before else now
    return Ruling(case, decision, now, edited)
