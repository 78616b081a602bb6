"""Drift the other way: the entries that put a DaemonSet on a dedicated pool against git's will.

poolsync removes nothing from a live object, so the finding gives the command that does.
"""

import json
import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gitops.live.rules.pair import LivePair
from gitops.model.coverage import Coverage
from gitops.model.findings import Code, Finding, Severity
from gitops.model.live import FIELD_MANAGER
from gitops.model.owners import OwnerKind
from gitops.model.placement import PoolNames
from gitops.model.rules import Scope
from gitops.model.taints import EXISTS, Taint, Toleration, first_match
from gitops.model.wording import listed, pools_named

_LIST = "/spec/template/spec/tolerations"
_FOLD = textwrap.TextWrapper(66, "  ", "   ", break_long_words=False, break_on_hyphens=False)


@dataclass(frozen=True, slots=True)
class _Removal:
    """The entries to take from a live list, those to put in their place, and the pools it loses."""

    surplus: Sequence[Toleration]
    added: Sequence[Toleration]
    closes: PoolNames


def unwanted_pools(pair: LivePair, git: Coverage | None) -> PoolNames:
    """The dedicated pools that it lands on, though git neither puts it there nor means to."""
    index, pools = pair.verdict.context.index, _unmeant(pair)
    if pools and git and pair.git:
        # In the cluster's index, since the nodes may have labels that their pools do not declare.
        pools -= index.reach(git.pod).lands | index.reach(pair.git.after.pod).lands
    return pools


def kept_off(
    pair: LivePair, pools: PoolNames, advice: str, command: str | None = None, by: str = "git"
) -> Finding:
    message = (
        f"In the cluster it can land on dedicated {pools_named(pools)}, which {by} keeps it "
        f"off. {advice}"
    )
    finding = pair.verdict.finding(Code.DRIFT, Severity.ERROR, message, pools, snippet=command)
    return replace(finding, subject=Code.LEAK)


def surplus_entries(pair: LivePair, git: Coverage | None) -> Iterator[Finding]:
    if not pair.live.workload.daemon or not (unmeant := _unmeant(pair)):
        return
    in_git = pair.git.after.workload.tolerations if pair.git else ()
    unwanted = unwanted_pools(pair, git)
    yield from _closing(pair, unwanted, in_git)

    # `sync --live` and the controller write an entry to git as well, and pruning leaves it there.
    if pair.verdict.coverage.policy.ruled and (record := pair.live.record):
        pools = list(pair.verdict.context.index.among(unmeant - unwanted))
        patched = {t for pool in pools for t in pool.hard_taints if str(t) in record.taints}
        regretted = frozenset(pool.name for pool in pools if patched & {*pool.hard_taints})
        rest = [e for e in in_git if e.keyless or not any(map(e.tolerates, patched))]
        yield from _closing(pair, regretted, rest, written_back=True)


def _closing(
    pair: LivePair, unwanted: PoolNames, in_git: Sequence[Toleration], written_back: bool = False
) -> Iterator[Finding]:
    """The command for some pools leaves it on the others, whose drift may be accepted."""
    by = "its rule" if written_back else "git"
    first = "Git has the entry too, so delete it there first. " * written_back
    opened = unwanted and _removal(pair, unwanted, in_git).closes
    for pools in pair.verdict.parts(Code.DRIFT, opened):
        removal = _removal(pair, pools, in_git, sparing=opened - pools)
        if removal.closes:
            instead = f", adds {listed(removal.added)}" if removal.added else ""
            restarts = ", and restarts its pods" if pair.live.rolls else ""
            advice = f"{first}This removes {listed(removal.surplus)}{instead}{restarts}:"
            yield kept_off(pair, removal.closes, advice, _command(pair, removal), by)
        if shared := pools - removal.closes:
            advice = f"The same taints guard {pools_named(opened - pools)}, so accept all or none."
            yield kept_off(pair, shared, advice, by=by)


def _unmeant(pair: LivePair) -> PoolNames:
    context, coverage = pair.verdict.context, pair.verdict.coverage
    if coverage.policy.run_on is Scope.IGNORE:
        return frozenset()
    return (coverage.reach.lands & context.index.dedicated) - _allowed(pair)


def _allowed(pair: LivePair) -> PoolNames:
    """Where it belongs. To accept a gap, or to ignore a taint, is not to forbid the pool."""
    verdict = pair.verdict
    accepted = pair.git.after.accepted if pair.git else frozenset()
    return verdict.coverage.belongs | verdict.waived_among(Code.GAP, accepted)


def _removal(
    pair: LivePair, pools: PoolNames, in_git: Sequence[Toleration], sparing: PoolNames = frozenset()
) -> _Removal:
    context, coverage = pair.verdict.context, pair.verdict.coverage
    present = pair.live.workload.declared
    homes = context.index.among((_allowed(pair) & coverage.reach.stays) | sparing)
    needed = {taint for pool in homes for taint in coverage.taints_met_on(pool)}
    taints = {taint for pool in context.index.among(pools) for taint in pool.hard_taints}
    barring = [taint for taint in taints - needed if not first_match(in_git, taint)]
    surplus = [
        e for e in dict.fromkeys(present) if _is_stray(pair, e, filter(e.tolerates, barring))
    ]

    # A wide entry may have stood in for narrower ones, and git's may be for nodes of no pool.
    kept = [entry for entry in present if entry not in surplus]
    lacking = (entry for entry in dict.fromkeys(in_git) if entry not in present)
    added = [entry for entry in lacking if any(_stands_in(wide, entry) for wide in surplus)]
    for taint in sorted(needed):
        if first_match(surplus, taint) and not first_match([*kept, *added], taint):
            added.append(first_match(in_git, taint) or Toleration.equal(taint))
    lands = context.index.reach(coverage.pod.declaring([*kept, *added])).lands
    return _Removal(surplus, added, pools - lands)


def _stands_in(wide: Toleration, entry: Toleration) -> bool:
    same_effect = wide.effect == entry.effect or "" in (wide.effect, entry.effect)
    return wide.operator == EXISTS and wide.key in ("", entry.key) and same_effect


def _is_stray(pair: LivePair, entry: Toleration, taints: Iterable[Taint]) -> bool:
    """Whether a patch or an edit brought it, and not Kubernetes, an operator or another source."""
    record, opened = pair.live.record, list(taints)
    if record and not entry.keyless and any(str(taint) in record.taints for taint in opened):
        return True
    if not opened or not pair.list_known or pair.operand:
        return False
    # Some providers write into the template what admission would give each pod.
    pod = pair.verdict.coverage.pod
    admitted = pair.verdict.context.pod(replace(pod.workload, daemon=False, runtime_class=None))
    return all(entry != added.entry for added in (*pod.additions, *admitted.additions))


def _command(pair: LivePair, removal: _Removal) -> str:
    """Its tests make it fail if kubectl points at another cluster, or the list has changed."""
    ref, present = pair.live.ref, pair.live.workload.declared
    steps: list[dict[str, object]] = [
        {"op": "test", "path": "/metadata/uid", "value": pair.live.uid}
    ]
    for index, entry in reversed(list(enumerate(present))):
        if entry in removal.surplus:
            namesakes = sum(other.key == entry.key for other in present) > 1
            for field in ("key", "value", "effect") if namesakes else ("key",):
                value = entry.manifest().get(field)
                steps.append({"op": "test", "path": f"{_LIST}/{index}/{field}", "value": value})
            steps.append({"op": "remove", "path": f"{_LIST}/{index}"})
    steps += [{"op": "add", "path": f"{_LIST}/-", "value": e.manifest()} for e in removal.added]
    patch = "[\n" + ",\n".join(_FOLD.fill(json.dumps(step)) for step in steps) + "]"
    # Helm 4 cannot change a list that kubectl manages. One that poolsync manages is given up.
    manager = f" \\\n  --field-manager={FIELD_MANAGER}" * (pair.owner.kind is OwnerKind.HELM)
    target = f"-n {ref.namespace} ds/{ref.name}"
    return f"kubectl patch {target} --type=json -p {shlex.quote(patch)}{manager}\n"
