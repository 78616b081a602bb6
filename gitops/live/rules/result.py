"""All that follows for one live workload. It depends on its arguments alone, so it can be kept."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from gitops.derive.context import ClusterContext
from gitops.live.rules.drift import live_findings, resource_drift
from gitops.live.rules.pair import InGit, LivePair, pair_of
from gitops.live.rules.patches import PatchDecision, decide
from gitops.model.coverage import Coverage
from gitops.model.findings import Finding
from gitops.model.live import LiveWorkload, PatchRecord
from gitops.model.owners import PatchMode
from gitops.model.workloads import Workload


@dataclass(frozen=True, slots=True)
class LiveResult:
    """The patch and the findings for one live workload, before and after the edits in git."""

    pair: LivePair
    decision: PatchDecision
    now: tuple[Finding, ...]
    once_edited: tuple[Finding, ...]

    def counting(self, live: LiveWorkload) -> "LiveResult":
        """For a later reading of the same workload, which may have more pods or fewer."""
        if live.pods == self.pair.live.pods:
            return self
        patch = replace(self.decision.patch, target=live) if self.decision.patch else None
        decision = replace(self.decision, patch=patch)
        return replace(self, pair=replace(self.pair, live=live), decision=decision)


def judge_live(
    context: ClusterContext,
    live: LiveWorkload,
    git: InGit | None,
    resource: Workload | None,
    mode: PatchMode,
    remembered: PatchRecord | None,
) -> LiveResult:
    pair = pair_of(context, live, git, resource)
    decision = decide(pair, mode, remembered)

    def findings(in_git: Coverage | None) -> Iterator[Finding]:
        yield from live_findings(pair, decision, in_git)
        if in_git and resource and pair.operand:
            yield from resource_drift(context, resource, in_git)

    now = tuple(findings(git.before if git else None))
    edited = tuple(findings(git.after)) if git and git.after != git.before else now
    return LiveResult(pair, decision, now, edited)
