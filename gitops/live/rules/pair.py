"""One live workload, judged against the pools and beside what describes it."""

from dataclasses import dataclass, replace

from gitops.derive.context import ClusterContext
from gitops.derive.judge import judge
from gitops.derive.misplacement import opening
from gitops.derive.verdict import Verdict
from gitops.live.rules.counterparts import Counterpart
from gitops.model.coverage import Coverage
from gitops.model.live import LiveWorkload, ObservedWorkload
from gitops.model.owners import Owner, OwnerKind
from gitops.model.placement import PoolNames
from gitops.model.rules import Rule, Scope
from gitops.model.workloads import Ref, Workload


@dataclass(frozen=True, slots=True)
class InGit:
    """A live workload's counterpart in git, with its coverage before and after the edits."""

    counterpart: Counterpart
    before: Coverage
    after: Coverage
    """Once the plan's edits are written."""


@dataclass(frozen=True, slots=True)
class LivePair:
    """A live workload and its verdict, beside what git and its custom resource say of it."""

    live: LiveWorkload
    verdict: Verdict
    git: InGit | None = None
    resource: Workload | None = None
    """The custom resource that it is made from, as the cluster has it."""
    rule: Rule | None = None
    """The first that matches the live object."""

    @property
    def operand(self) -> bool:
        return bool(self.git and self.git.counterpart.operand)

    @property
    def list_known(self) -> bool:
        """Whether git shows all the entries that it deploys."""
        return bool(self.git and not self.git.before.workload.list_hidden)

    @property
    def in_git(self) -> Ref | None:
        return self.git.before.workload.ref if self.git else None

    @property
    def owner(self) -> Owner:
        """Not every operator leaves a mark on what it makes."""
        if self.operand and self.in_git and self.live.owner.kind is OwnerKind.NONE:
            return Owner(OwnerKind.OPERATOR, f"{self.in_git.kind} {self.in_git.name}")
        return self.live.owner

    @property
    def vouched_for(self) -> bool:
        """A tenant must not gain a dedicated pool by creating a DaemonSet."""
        if self.git and self.git.counterpart.certain:
            return True
        return self.rule is not None and self.rule.match.namespace == self.live.ref.namespace

    @property
    def sighting(self) -> ObservedWorkload:
        coverage = self.verdict.coverage
        return ObservedWorkload(self.live, coverage, self.owner, self.in_git, self.vouched_for)


def pair_of(
    context: ClusterContext, live: LiveWorkload, git: InGit | None, resource: Workload | None
) -> LivePair:
    own = with_traits(context, live, git.after.workload if git else resource)
    policy = context.policy(own)
    if git is None:
        return LivePair(live, judge(context, own), None, resource, policy.rule)
    model = git.after
    if not git.counterpart.operand and git.counterpart.certain:
        # Under git's name for it, so that all its findings stand together.
        same = model.workload
        own = replace(own, ref=same.ref, release=same.release, template=same.template)
    verdict = judge(context, replace(own, place=model.workload.place, ties=model.workload.ties))
    if not policy.ruled or policy.rule == model.policy.rule:
        verdict = _meant_as(verdict, model, git.counterpart.operand)
    verdict = verdict.covering(blocked=git.before.blocked) if git.before.blocked else verdict
    return LivePair(live, verdict, git, resource, policy.rule)


def with_traits(context: ClusterContext, live: LiveWorkload, model: Workload | None) -> Workload:
    """An operand whose name and image are not known is what its resource is."""
    traits = context.catalog.traits(live.workload.role, live.ref.name, live.images)
    if model:
        traits = replace(
            traits,
            run_on=model.traits.run_on or traits.run_on,
            vendor=model.traits.vendor or traits.vendor,
            disruptive=model.traits.disruptive or traits.disruptive,
        )
    return replace(live.workload, traits=traits)


def meant_for(git: Coverage) -> PoolNames:
    """A service that has homes belongs on none in particular, but must not lose them."""
    homes = git.reached - git.leaks if git.policy.run_on is Scope.GENERAL else frozenset()
    return git.belongs | homes


def _meant_as(verdict: Verdict, model: Coverage, operand: bool) -> Verdict:
    """Git says where it belongs, whatever it has become."""
    context, coverage = verdict.context, verdict.coverage
    verdict = Verdict(context, context.coverage(coverage.pod, model.policy))
    if model.policy.run_on is Scope.IGNORE:
        return verdict
    meant = meant_for(model)
    selected = meant & coverage.reach.equipped
    blocked = verdict.blocked_among(selected - context.ignored)
    # An operator narrows the selector of each operand, so only a taint can be amiss there.
    unselected = frozenset() if operand else (meant & model.reached) - selected
    return opening(verdict, blocked).covering(
        belongs=selected | unselected,
        gaps=blocked | (unselected - context.ignored),
        leaks=coverage.leaks - meant,
        undecided=model.undecided - coverage.reached,
        accepted=model.accepted & (coverage.leaks | (context.index.names - coverage.reached)),
    )
