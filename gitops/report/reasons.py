"""Puts Kubernetes' matching rules into words, for one workload on one pool."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap

from gitops.model.coverage import Coverage, Exemption
from gitops.model.pools import Pool
from gitops.model.rules import Scope
from gitops.model.selectors import Answer, Requirement
from gitops.model.taints import Taint, endures, first_match
from gitops.model.wording import listed
from gitops.model.workloads import Role
from gitops.report.needs import need_reasons

_SCOPES = {
    Scope.ALL: "on every pool that its selector admits",
    Scope.GPU: "on the pools with its accelerator",
    Scope.KEEP: "where it runs now",
    Scope.GENERAL: "on some pool, and off the dedicated ones that it does not need",
    Scope.IGNORE: "wherever its owner says, so it is not judged",
}
_EXEMPTIONS = {
    Exemption.VIRTUAL: "no DaemonSet can run on a virtual node",
    Exemption.NOT_NAMED: "its rule does not name this pool",
    Exemption.CONTROL_PLANE: "a control-plane pool counts only if a rule names it",
    Exemption.WINDOWS: "a Windows pool counts only if the agent selects it",
    Exemption.NO_ACCELERATOR: "the pool does not have the accelerator that it serves",
    Exemption.NAMESPACE: "the node selector of its namespace refuses the pool",
}
_ALLOWS = {Answer.YES: True, Answer.NO: False, Answer.MAYBE: None}


@dataclass(frozen=True, slots=True)
class Reason:
    """One line of an explanation: a fact that lets a workload onto a pool, or keeps it off."""

    allows: bool | None
    """None where it decides nothing, or depends on the node."""
    text: str


def belonging(coverage: Coverage) -> str:
    policy, workload = coverage.policy, coverage.workload
    run_on = policy.run_on
    where = f"{_SCOPES[run_on]} (runOn: {run_on})" if isinstance(run_on, Scope) else f"on {run_on}"
    if run_on is Scope.GENERAL and workload.resources:
        where = where.replace("some pool", f"some pool with {listed(sorted(workload.resources))}")
    if policy.rule and policy.ruled:
        reason = f": {policy.rule.reason}" if policy.rule.reason else ""
        return f"{where}, by the rule at {policy.rule.place}{reason}"
    if policy.load_balancer and run_on is not Scope.KEEP:
        return f"{where}, by the catalogue, though {policy.load_balancer} selects it"
    if policy.load_balancer and not workload.traits.run_on:
        return f"{where}, as ingress: {policy.load_balancer} selects it"
    if workload.traits.run_on:
        return f"{where}, by the catalogue"
    return f"{where}, as {'an agent' if workload.role is Role.AGENT else 'a service'} does"


def reasons(coverage: Coverage, pool: Pool) -> Iterator[Reason]:
    for part in (by_selector, by_needs, by_taints, by_exemption):
        yield from part(coverage, pool)


def by_selector(coverage: Coverage, pool: Pool) -> Iterator[Reason]:
    """The same for all workloads with one selector, and the same extended resources and needs."""
    selector = coverage.pod.selector
    yield from (_requirement(requirement, pool) for requirement in selector.required)
    if selector.terms is not None:
        yield from _affinity(coverage, pool)
    # Where a need rules the pool out, the reach does not tell whether it has the resource.
    left = all(need.possible is None or pool.name in need.possible for need in coverage.pod.needs)
    if coverage.workload.resources and pool.name in coverage.reach.admitted and left:
        yield _resources(coverage, pool)


def by_needs(coverage: Coverage, pool: Pool) -> Iterator[Reason]:
    return starmap(Reason, need_reasons(coverage, pool))


def by_taints(coverage: Coverage, pool: Pool) -> Iterator[Reason]:
    """The same for all workloads with one list and role, that clear the same taints."""
    yield from (_taint(coverage, pool, taint) for taint in pool.taints)
    for taint in pool.startup_taints:
        if coverage.policy.starts(pool):
            yield _taint(coverage, pool, taint)
        else:
            yield Reason(None, f"{taint} is removed at start-up, so it only delays the pod")
    if not pool.taints:
        yield Reason(True, "the pool has no lasting taint")


def by_exemption(coverage: Coverage, pool: Pool) -> Iterator[Reason]:
    """Why an agent is not asked to run there, or cannot yet. Nothing for a service."""
    if pool.name in coverage.blocked:
        yield Reason(False, "the labeller that sets a label that it selects does not run there")
    if pool.name in coverage.withheld:
        yield Reason(None, "it gets no entry, which would also open a pool that it must keep off")
    if coverage.workload.role is Role.SERVICE or pool.name not in coverage.reach.equipped:
        return
    causes = [why for why, names in coverage.exempt if pool.name in names]
    why = next(iter(causes), None)
    if why and pool.name in coverage.misplaced:
        harmless = (Exemption.CONTROL_PLANE, Exemption.NOT_NAMED)
        yield Reason(False, _EXEMPTIONS[min(causes, key=harmless.__contains__)])
    elif why and pool.name not in coverage.belongs and pool.name not in coverage.reached:
        yield Reason(None, _EXEMPTIONS[why])


def _requirement(requirement: Requirement, pool: Pool) -> Reason:
    label = pool.label(requirement.key)
    if label is None:
        fact = "the pool has no such label"
    elif requirement.key in pool.labels:
        fact = f'the pool has "{pool.labels[requirement.key]}"'
    elif (label.labeller or label.pattern) and not requirement.answer(label):
        fact = "the pool's hardware gives it another value"
    elif label.labeller:
        fact = f"the labeller ({label.labeller}) decides that at run time"
    else:
        fact = f"a node has {listed(sorted(label.values))}" if label.values else "nodes may differ"
    return Reason(_ALLOWS[requirement.answer(label)], f"selects {requirement}: {fact}")


def _affinity(coverage: Coverage, pool: Pool) -> Iterator[Reason]:
    """One term is enough, so the others are shown only if none will do."""
    terms = [term for term in coverage.pod.selector.terms or () if term]
    answers = [min(r.answer(pool.label(r.key)) for r in term) for term in terms]
    if not terms:
        yield Reason(False, "its required node affinity is empty, and matches no node")
    elif max(answers):
        yield from (_requirement(r, pool) for r in terms[answers.index(max(answers))])
    else:
        everything = (_requirement(r, pool) for term in terms for r in term)
        yield from dict.fromkeys(reason for reason in everything if reason.allows is False)


def _resources(coverage: Coverage, pool: Pool) -> Reason:
    requests = f"requests {listed(sorted(coverage.workload.resources))}"
    if pool.name not in coverage.reach.equipped:
        return Reason(False, f"{requests}, which the pool lacks")
    if pool.name in coverage.reach.certain:
        return Reason(True, f"{requests}, which the pool has")
    return Reason(None, f"{requests}, which the pool may have")


def _taint(coverage: Coverage, pool: Pool, taint: Taint) -> Reason:
    entry = first_match(coverage.pod.tolerations, taint)
    name = f"{taint} (from {pool.provider})" if taint in pool.added_taints else str(taint)
    if not taint.hard:
        return Reason(None, f"{name} is only a preference")
    if entry is None:
        for one in coverage.pod.mutations:
            if one.admits(pool) and (added := first_match(one.tolerations, taint)):
                if one.sure:
                    return Reason(True, f"{name} is tolerated by {added}, which {one.by} adds")
                return Reason(None, f"{name} is not tolerated, but {one.by} may add an entry")
        return Reason(False, f"{name} is not tolerated")
    if not endures([entry], taint):
        allows = False if coverage.unmet([entry], [taint]) else None
        return Reason(allows, f"{name} first matches {entry}, after which the pod is evicted")
    return Reason(True, f"{name} is tolerated by {entry}")
