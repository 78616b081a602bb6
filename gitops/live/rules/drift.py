"""The findings on a live workload. A list differs only where that gains or loses it a pool."""

import json
from collections.abc import Iterator
from dataclasses import replace

from gitops.derive.context import ClusterContext
from gitops.derive.list_changes import usual_entries
from gitops.derive.verdict import Verdict
from gitops.live.rules.pair import LivePair, meant_for
from gitops.live.rules.patches import PatchDecision
from gitops.live.rules.surplus import kept_off, surplus_entries, unwanted_pools
from gitops.model.coverage import Coverage
from gitops.model.findings import Code, Finding, Severity
from gitops.model.live import MOST_PATCHES, PATCH_COUNT
from gitops.model.owners import OwnerKind
from gitops.model.placement import PoolNames
from gitops.model.taints import first_match
from gitops.model.wording import listed, pools_named
from gitops.model.workloads import Workload

_SYSTEM = "kube-system"
_PATCHABLE = (Code.GAP, Code.DRIFT, Code.NOT_PROPAGATED)


def live_findings(
    pair: LivePair, decision: PatchDecision, git: Coverage | None
) -> Iterator[Finding]:
    """`git` is its counterpart there, before or after the edits."""
    patched = decision.patch.gains if decision.patch else ()
    for finding in _against_git(pair, git) if git else _unlisted(pair, audit=False):
        mended = finding.is_error and bool(finding.pools) and set(patched) >= set(finding.pools)
        finding = replace(with_obstacle(finding, decision), fixable=mended)
        yield finding if git else _with_remedy(pair, finding)
    if git and pair.list_known and pair.live.workload.daemon:
        yield from _let_in(pair, git)
    yield from surplus_entries(pair, git)
    if decision.reverted:
        yield _reverted(pair)


def audit_findings(pair: LivePair) -> Iterator[Finding]:
    return (_with_remedy(pair, finding) for finding in _unlisted(pair, audit=True))


def with_obstacle(finding: Finding, decision: PatchDecision) -> Finding:
    """Says why no patch ends a finding that one could."""
    if not (decision.obstacle and finding.taints and finding.code in _PATCHABLE):
        return finding
    message = f"{finding.message} Not patched: {decision.obstacle}{':' if decision.rule else '.'}"
    return replace(finding, message=message, snippet=decision.rule or finding.snippet)


def _with_remedy(pair: LivePair, finding: Finding) -> Finding:
    """No edit reaches what is not in git, so its owner is told what to write, and where."""
    if finding.code is Code.GAP and pair.verdict.needs and not finding.snippet:
        how, snippet = _how_to_add(pair)
        return replace(finding, message=f"{finding.message} {how}:", snippet=snippet)
    if finding.code is Code.LEAK and finding.is_error and pair.verdict.narrows:
        how = f"Replace it with the taints that it needs, in {pair.owner.source}."
        return replace(finding, message=f"{finding.message} {how}")
    return finding


def _how_to_add(pair: LivePair) -> tuple[str, str]:
    """Only a pod template is known to have `tolerations`. An owner may have any field, or none."""
    owner, verdict = pair.owner, pair.verdict
    if owner.kind is OwnerKind.SERVICE_LB:
        entries = (json.dumps(entry.manifest()) for entry in usual_entries(verdict))
        return f"Add this to the JSON list in {owner.source}", "[" + ",\n ".join(entries) + "]\n"
    # Git does not show whether its entries are a default, which any list would replace.
    whole = "Make this, with its present entries, the list in"
    how = f"{whole if verdict.workload.declared else 'Add this to'} its pod template"
    unsure = ", if there is a setting for it" if owner.controller or owner.is_addon else ""
    return f"{how}, through {owner.source}{unsure}", _entries(verdict)


def _unlisted(pair: LivePair, audit: bool) -> Iterator[Finding]:
    """On a workload that git does not hold. In an audit there is no git to be missing from."""
    verdict, ref = pair.verdict, pair.live.ref
    coverage = verdict.coverage
    lost = _tolerated(verdict.context, pair.resource, coverage.gaps & coverage.reach.equipped)
    if lost and pair.resource:
        yield _not_propagated(pair, lost, f"{pair.resource.ref} has")
    system = audit or pair.rule or pair.owner.is_addon or ref.namespace == _SYSTEM
    unsaid = set() if pair.rule and not audit else {Code.NO_POOL}
    if coverage.gaps <= lost:
        unsaid.add(Code.GAP)
    elif not system:
        unsaid |= {Code.GAP, Code.UNDECIDED}
        yield _maybe_a_tenants(verdict)
    yield from (finding for finding in verdict.findings if finding.code not in unsaid)


def resource_drift(context: ClusterContext, live: Workload, git: Coverage) -> Iterator[Finding]:
    """On a custom resource, so that it is said once and not for each of its DaemonSets."""
    wanted = (meant_for(git) & git.reached) - context.ignored
    if lost := wanted - _tolerated(context, live, wanted):
        verdict = _as_listed(context, live, git)
        message = f"{_misses(verdict, lost)}, though git does. Apply what git has."
        yield verdict.finding(Code.DRIFT, Severity.ERROR, message, lost, verdict.missing(lost))


def _against_git(pair: LivePair, git: Coverage) -> Iterator[Finding]:
    verdict, coverage = pair.verdict, pair.verdict.coverage
    blocked = coverage.gaps & coverage.reach.equipped
    # What git lacks as well is a gap in git, and is reported as one.
    held = blocked & git.reached - git.gaps
    if coverage.policy != git.policy and (unasked := blocked - git.belongs - held):
        message = f"{_misses(verdict, unasked)}. A rule puts it there, and not {git.workload.ref}."
        yield verdict.finding(Code.GAP, Severity.ERROR, message, unasked, verdict.missing(unasked))
    if pair.operand:
        if pair.resource:
            held = _tolerated(verdict.context, pair.resource, blocked)
        if held:
            where = "" if pair.resource else " in git"
            yield _not_propagated(pair, held, f"{git.workload.ref} has{where}")
        return

    apply = _how_to_apply(pair)
    if held:
        message = f"{_misses(verdict, held)}, though git does. {apply}"
        yield verdict.finding(Code.DRIFT, Severity.ERROR, message, held, verdict.missing(held))
    if unselected := (coverage.gaps - blocked) & git.reached:
        message = (
            f"In the cluster its selector ({coverage.pod.selector}) or its requests keep it off "
            f"{pools_named(unselected)}, where git puts it. {apply}"
        )
        yield verdict.finding(Code.DRIFT, Severity.ERROR, message, unselected)
    if not pair.live.workload.daemon and (leaks := coverage.leaks - git.reach.lands):
        yield kept_off(pair, leaks, apply)


def _let_in(pair: LivePair, git: Coverage) -> Iterator[Finding]:
    """On a DaemonSet that gains a pool by its selector, or by its operator's resource."""
    context, pools = pair.verdict.context, unwanted_pools(pair, git)
    if pools and pair.operand:
        # An operator may add entries of its own, so only its resource can be held to git.
        opened = _tolerated(context, pair.resource, pools)
        if opened := opened - _tolerated(context, git.workload, opened):
            yield kept_off(pair, opened, f"Apply what git has for {git.workload.ref}.")
    elif selected := pools and pools - context.index.reach(git.pod).equipped:
        how = f"Its selector differs from git's ({git.pod.selector}). {_how_to_apply(pair)}"
        yield kept_off(pair, selected, how)


def _how_to_apply(pair: LivePair) -> str:
    owner = pair.owner
    if owner.kind in (OwnerKind.FLUX, OwnerKind.ARGO_CD):
        return f"Have {owner} apply what git has."
    if owner.kind is OwnerKind.TERRAFORM or owner.by_terraform:
        return "Have Terraform apply what git has."
    if owner.kind is OwnerKind.EKS_ADDON:
        return "Update its EKS add-on from git."
    if owner.kind is OwnerKind.HELM:
        return f"Upgrade {owner} from git."
    return "Apply what git has." if owner.kind is OwnerKind.NONE else f"Change {owner.source}."


def _misses(verdict: Verdict, pools: PoolNames) -> str:
    taints, entries = sorted(verdict.missing(pools)), verdict.coverage.pod.tolerations
    limit = " without a time limit" if any(first_match(entries, t) for t in taints) else ""
    return (
        f"In the cluster it misses {pools_named(pools)}: it does not tolerate "
        f"{listed(taints, 3)}{limit}"
    )


def _not_propagated(pair: LivePair, pools: PoolNames, holder_has: str) -> Finding:
    verdict, taints = pair.verdict, pair.verdict.missing(pools)
    message = (
        f"Misses {pools_named(pools)}: its operator has not passed on the toleration of "
        f"{listed(sorted(taints), 3)} that {holder_has}. Look at the operator's version and logs."
    )
    return verdict.finding(Code.NOT_PROPAGATED, Severity.ERROR, message, pools, taints)


def _maybe_a_tenants(verdict: Verdict) -> Finding:
    """It stands for all the pools that it is off, so that one rule settles them."""
    pools = verdict.coverage.gaps | verdict.coverage.undecided
    message = (
        f"Does not run on {pools_named(pools)}, and is not in git, so it may be a "
        "tenant's. List the pools that it belongs on, or give it runOn: ignore"
    )
    taints = verdict.missing(pools)
    finding = verdict.finding(Code.UNDECIDED, Severity.WARNING, message, pools, taints)
    return verdict.with_rule(finding, verdict.coverage.belongs - pools)


def _reverted(pair: LivePair) -> Finding:
    verdict, ref = pair.verdict, pair.live.ref
    culprit = "" if pair.owner.kind is OwnerKind.NONE else f", probably by {pair.owner}"
    message = (
        f"Its patch was undone {MOST_PATCHES} times{culprit}. Every patch restarts its pods, so "
        "poolsync has given up. Stop whatever undoes it, then reset the count:"
    )
    command = f"kubectl annotate --overwrite -n {ref.namespace} ds/{ref.name} {PATCH_COUNT}=0\n"
    pools, taints = verdict.coverage.gaps, verdict.needs
    return verdict.finding(Code.REVERTED, Severity.WARNING, message, pools, taints, command)


def _as_listed(context: ClusterContext, live: Workload, git: Coverage) -> Verdict:
    """Git's resource, with the lists that the cluster has."""
    workload = replace(git.workload, declared=live.declared, appended=live.appended)
    return Verdict(context, context.coverage(replace(git.pod, workload=workload), git.policy))


def _tolerated(context: ClusterContext, resource: Workload | None, pools: PoolNames) -> PoolNames:
    """Those of the pools whose taints a resource's list tolerates."""
    if resource is None:
        return frozenset()
    verdict = Verdict(context, context.coverage(context.pod(resource), context.policy(resource)))
    return frozenset(pool for pool in pools if not verdict.missing([pool]))


def _entries(verdict: Verdict) -> str:
    def spelled(field: str, value: object) -> str:
        return f"{field}: {json.dumps(value) if field == 'value' else value}"

    whole = (*usual_entries(verdict), *verdict.workload.declared)
    entries = (entry.manifest().items() for entry in whole)
    lines = (f"  - {{{', '.join(spelled(*field) for field in entry)}}}\n" for entry in entries)
    return "tolerations:\n" + "".join(lines)
