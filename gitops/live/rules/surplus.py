"""Drift the other way: the entries that put a DaemonSet on a dedicated pool against git's will.

poolsync removes nothing from a live object, so the finding gives the command that does.
"""

import json
import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from gitops.live.rules.pair import LivePair
from gitops.model.coverage import Coverage
from gitops.model.findings import Code, Finding, Severity
from gitops.model.live import FIELD_MANAGER
from gitops.model.owners import OwnerKind
from gitops.model.placement import PoolNames
from gitops.model.rules import Scope
from gitops.model.taints import Taint, Toleration, first_match
from gitops.model.wording import listed, pools_named

_LIST = "/spec/template/spec/tolerations"
_FOLD = textwrap.TextWrapper(66, "  ", "   ", break_long_words=False, break_on_hyphens=False)


def unwanted_pools(pair: LivePair, git: Coverage | None) -> PoolNames:
    """The dedicated pools that it lands on, though git neither puts it there nor means to."""
    context, coverage = pair.verdict.context, pair.verdict.coverage
    if coverage.policy.run_on is Scope.IGNORE:
        return frozenset()
    pools = (coverage.reach.lands & context.index.dedicated) - (coverage.belongs - context.ignored)
    if pools and git and pair.git:
        # In the cluster's index, since the nodes may have labels that their pools do not declare.
        pools -= context.index.reach(git.pod).lands | context.index.reach(pair.git.after.pod).lands
    return pools


def kept_off(pair: LivePair, pools: PoolNames, advice: str, command: str | None = None) -> Finding:
    message = (
        f"In the cluster it can land on dedicated {pools_named(pools)}, which git keeps it off. "
        f"{advice}"
    )
    finding = pair.verdict.finding(Code.DRIFT, Severity.ERROR, message, pools, snippet=command)
    return replace(finding, subject=Code.LEAK)


def surplus_entries(pair: LivePair, git: Coverage | None) -> Iterator[Finding]:
    if not pair.live.workload.daemon or not (pools := unwanted_pools(pair, git)):
        return
    context, coverage = pair.verdict.context, pair.verdict.coverage
    present = pair.live.workload.declared
    in_git = pair.git.after.workload.tolerations if pair.git else ()
    homes = context.index.among((coverage.belongs - context.ignored) & coverage.reach.stays)
    needed = {taint for pool in homes for taint in coverage.taints_met_on(pool)}
    taints = {taint for pool in context.index.among(pools) for taint in pool.hard_taints}
    barring = [taint for taint in taints - needed if not first_match(in_git, taint)]
    surplus = [
        e for e in dict.fromkeys(present) if _is_stray(pair, e, filter(e.tolerates, barring))
    ]

    # A wide entry may have stood in for narrower ones.
    kept, added = [entry for entry in present if entry not in surplus], list[Toleration]()
    for taint in sorted(needed):
        if first_match(surplus, taint) and not first_match([*kept, *added], taint):
            added.append(first_match(in_git, taint) or Toleration.equal(taint))
    if closed := pools - context.index.reach(coverage.pod.declaring([*kept, *added])).lands:
        instead = f", adds {listed(added)}" if added else ""
        restarts = ", and restarts its pods" if pair.live.rolls else ""
        advice = f"This removes {listed(surplus)}{instead}{restarts}:"
        yield kept_off(pair, closed, advice, _command(pair, surplus, added))


def _is_stray(pair: LivePair, entry: Toleration, taints: Iterable[Taint]) -> bool:
    """Whether a patch or an edit brought it, and not Kubernetes, an operator or another source."""
    record, opened = pair.live.record, list(taints)
    if record and not entry.keyless and any(str(taint) in record.taints for taint in opened):
        return True
    if not opened or not pair.git or pair.operand:
        return False
    # Some providers write into the template what admission would give each pod.
    pod = pair.verdict.coverage.pod
    admitted = pair.verdict.context.pod(replace(pod.workload, daemon=False))
    return all(entry != added.entry for added in (*pod.additions, *admitted.additions))


def _command(pair: LivePair, surplus: Sequence[Toleration], added: Sequence[Toleration]) -> str:
    """Each removal is guarded by a test, so that it fails if the list has changed since."""
    ref, present = pair.live.ref, pair.live.workload.declared
    steps = []
    for index, entry in reversed(list(enumerate(present))):
        if entry in surplus:
            namesakes = sum(other.key == entry.key for other in present) > 1
            for field in ("key", "value", "effect") if namesakes else ("key",):
                value = entry.manifest().get(field)
                steps.append({"op": "test", "path": f"{_LIST}/{index}/{field}", "value": value})
            steps.append({"op": "remove", "path": f"{_LIST}/{index}"})
    steps += [{"op": "add", "path": f"{_LIST}/-", "value": entry.manifest()} for entry in added]
    patch = "[\n" + ",\n".join(_FOLD.fill(json.dumps(step)) for step in steps) + "]"
    # Helm 4 cannot change a list that kubectl manages. One that poolsync manages is given up.
    manager = f" \\\n  --field-manager={FIELD_MANAGER}" * (pair.owner.kind is OwnerKind.HELM)
    target = f"-n {ref.namespace} ds/{ref.name}"
    return f"kubectl patch {target} --type=json -p {shlex.quote(patch)}{manager}\n"
