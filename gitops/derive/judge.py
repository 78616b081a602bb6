"""Judges one workload against its cluster's pools."""

from fnmatch import fnmatchcase
from glob import has_magic

from gitops.derive.agents import judge_agent
from gitops.derive.context import ClusterContext
from gitops.derive.leaks import judge_leaks
from gitops.derive.services import has_home, judge_home
from gitops.derive.verdict import Verdict
from gitops.model.coverage import Coverage
from gitops.model.errors import suggest
from gitops.model.findings import Code, Severity
from gitops.model.placement import PoolNames
from gitops.model.rules import NamedPools, Scope
from gitops.model.selectors import OS_LABEL, Requirement
from gitops.model.workloads import Role, Workload


def judge(context: ClusterContext, workload: Workload, awaited: PoolNames = frozenset()) -> Verdict:
    """`awaited` are the pools on which other agents wait for this one's labels."""
    pod, policy = context.pod(workload), context.policy(workload)
    verdict = Verdict(context, Coverage(pod, policy, context.index.reach(pod)))
    run_on = policy.run_on
    if run_on is Scope.IGNORE:
        return verdict
    if workload.refusals:
        message = f"The API server would refuse its tolerations. {' '.join(workload.refusals)}"
        verdict = verdict.reporting(verdict.finding(Code.INVALID, Severity.ERROR, message))

    if isinstance(run_on, NamedPools) and not context.chosen_by(run_on):
        where = f" at {policy.rule.place}" if policy.rule and policy.rule.place else ""
        message = f"Its rule{where} says runOn: {run_on}, which matches no pool. Correct the rule."
        verdict = verdict.reporting(verdict.finding(Code.NO_POOL, Severity.WARNING, message))
    elif isinstance(run_on, NamedPools) and (unknown := _misnamed(context, run_on)):
        way_out = suggest(unknown, context.index.names)
        message = f'Its rule names "{unknown}", which is no pool. {way_out}'
        verdict = verdict.reporting(verdict.finding(Code.NO_POOL, Severity.WARNING, message))
    elif not verdict.coverage.reach.admitted and not isinstance(run_on, NamedPools):
        return _without_pool(verdict)

    if run_on is Scope.GENERAL:
        return judge_leaks(judge_home(verdict))
    verdict = judge_agent(verdict, awaited)
    return verdict if workload.role is Role.AGENT else judge_leaks(_with_home_check(verdict))


def _misnamed(context: ClusterContext, choice: NamedPools) -> str | None:
    """A name that no pool has. Where there are several clusters, it may be another's."""
    names = (glob for glob in choice.globs if not has_magic(glob) and context.name is None)
    return next((name for name in names if name not in context.index.names), None)


def _with_home_check(verdict: Verdict) -> Verdict:
    """A service that a rule places still needs somewhere to run today."""
    gaps = verdict.coverage.gaps
    if has_home(verdict) or not verdict.coverage.reach.admitted:
        return verdict
    message = "Has no pool to run on" + (" until that gap is closed." if gaps else ". Name one.")
    return verdict.reporting(
        verdict.finding(Code.UNSCHEDULABLE, Severity.ERROR, message, gaps, verdict.needs)
    )


def _without_pool(verdict: Verdict) -> Verdict:
    if _for_absent_hardware(verdict):
        return verdict
    message = (
        f"Its selector ({verdict.coverage.pod.selector}) admits no declared pool. If it runs on a "
        "pool that git does not hold, declare that pool; if not, correct the selector."
    )
    return verdict.reporting(verdict.finding(Code.NO_POOL, Severity.WARNING, message))


def _for_absent_hardware(verdict: Verdict) -> bool:
    """Charts ship twins for Windows and for accelerators, which idle in a fleet without them."""
    context, pod = verdict.context, verdict.coverage.pod
    vendors = {pool.gpu.vendor for pool in context.index if pool.gpu}
    systems = {pool.os for pool in context.index}

    def asks_for_absent(requirement: Requirement) -> bool:
        if requirement.operator not in ("In", "Exists", "Gt"):
            return False
        if requirement.key.endswith(OS_LABEL):
            return requirement.operator == "In" and systems.isdisjoint(requirement.values)
        labels = context.catalog.entries.labels
        known = (e for e in labels if any(fnmatchcase(requirement.key, key) for key in e.keys))
        vendor = next((entry.vendor for entry in known), None)
        return vendor is not None and vendor not in vendors

    if verdict.coverage.policy.run_on is Scope.GPU:
        served = pod.workload.traits.vendor
        if not vendors or (served is not None and served not in vendors):
            return True
    return any(map(asks_for_absent, pod.selector.requirements()))
