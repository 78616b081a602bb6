"""What `--live` adds to a report: the cluster's pools, the patches, and each object's owner."""

from collections.abc import Iterable
from typing import Any

from gitops.model.coverage import Coverage
from gitops.model.findings import Code, Finding
from gitops.model.live import LIVE, Live, ObservedWorkload, Patch, PatchResult, PatchState
from gitops.model.owners import Owner, OwnerKind
from gitops.model.plan import Plan
from gitops.model.pools import Pool
from gitops.model.wording import counted, listed, pools_named
from gitops.model.workloads import Ref, Role
from gitops.report.terminal import BAD, DOUBTFUL, GOOD, QUIET, STRONG, TerminalPage

_MOST_POOLS = 30
_FATES = {
    PatchState.ACCEPTED: ("The server accepts it in a dry run.", QUIET),
    PatchState.PATCHED: ("Its rollout was not awaited.", QUIET),
    PatchState.ROLLED_OUT: ("Rolled out.", GOOD),
    PatchState.TIMED_OUT: ("Still rolling out: {}.", DOUBTFUL),
    PatchState.UNDONE: ("Something undid the patch during its rollout.", BAD),
    PatchState.DELETED: ("It was deleted during its rollout.", DOUBTFUL),
    PatchState.HEALED: ("Done.", GOOD),
    PatchState.CHANGED: ("It changed after it was judged. Run this again.", DOUBTFUL),
    PatchState.REFUSED: ("The server refuses it: {}", BAD),
    PatchState.HALTED: ("Not patched: {} in a row timed out, so --halt-after stops here.", BAD),
}


def sightings(plan: Plan) -> dict[Ref, ObservedWorkload]:
    return {s.coverage.workload.ref: s for s in plan.live.sightings} if plan.live else {}


def worth_a_row(plan: Plan, rows: tuple[Coverage, ...]) -> tuple[Coverage, ...]:
    """An audit meets hundreds of services that tolerate nothing and run as they should."""

    def plain(row: Coverage) -> bool:
        workload = row.workload
        special = workload.tolerations or workload.resources or not row.reached
        return workload.role is Role.SERVICE and not special

    audit = plan.live is not None and plan.live.audit
    return tuple(row for row in rows if not (audit and plain(row))) or rows


def is_patched(finding: Finding) -> bool:
    """Whether it is a patch that would end a fixable finding, and not an edit."""
    unlisted = finding.workload is not None and finding.workload.source == LIVE
    return unlisted or finding.code in (Code.DRIFT, Code.NOT_PROPAGATED)


def fixed_by_edits(findings: Iterable[Finding]) -> int:
    return sum(f.fixable and f.is_error and not is_patched(f) for f in findings)


def edits_restart(plan: Plan) -> str:
    """`2 workloads`, and their pods if the cluster was read."""
    restarts = {(o.cluster, o.workload): o.pods for edit in plan.edits for o in edit.restarts}
    pods = f" ({counted(sum(filter(None, restarts.values())), 'pod')})" if plan.live else ""
    return counted(len(restarts), "workload") + pods


def not_in_git(plan: Plan) -> int:
    """How many workloads were judged beside those of the plan's clusters."""
    seen = plan.live.sightings if plan.live and not plan.live.audit else ()
    return sum(observed.in_git is None for observed in seen)


def facts_of(observed: ObservedWorkload) -> dict[str, str]:
    """For `explain`, by their headings."""
    ref = observed.in_git
    return {
        "from": "the cluster",
        "in git": f"{ref}, from {ref.source}" if ref else "no",
        "owner": str(observed.owner),
        "pods": f"{observed.live.pods:,}",
    }


def owner_text(page: TerminalPage, owner: Owner | None) -> None:
    if owner and owner.kind is not OwnerKind.NONE:
        page.paragraph(f"owned by {owner}", QUIET, indent=2)


def cluster_text(page: TerminalPage, plan: Plan) -> None:
    """Which cluster this is. In an audit, also the pools that were made of its nodes."""
    if (live := plan.live) is None:
        return
    page.paragraph(f"Context {live.context}: {counted(live.node_count, 'node')}", STRONG)
    if not live.audit:
        return
    page.paragraph("There is no poolsync.yaml here, so the pools are read from the nodes.", QUIET)
    page.gap()
    pools = sorted(plan.clusters[0].pools, key=lambda p: (-live.nodes[p.name], p.name))
    shown = pools[:_MOST_POOLS]
    rows = [("POOL", "NODES", "ACCELERATOR")]
    rows += [(pool.name, f"{live.nodes[pool.name]:,}", _accelerator(pool)) for pool in shown]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    taints = [["TAINTS"], *([str(taint) for taint in pool.taints] or ["-"] for pool in shown)]
    for number, ((name, nodes, gpu), lines) in enumerate(zip(rows, taints, strict=True)):
        start = f"{name:<{widths[0]}}  {nodes:>{widths[1]}}  {gpu:<{widths[2]}}  "
        for position, line in enumerate(lines):
            text = (" " * len(start) if position else start) + line
            page.line((text, "" if number else QUIET), indent=2)
    if rest := pools[_MOST_POOLS:]:
        page.line((f"and {counted(len(rest), 'smaller pool')}", QUIET), indent=2)
    page.gap()


def patches_text(page: TerminalPage, plan: Plan) -> None:
    for patch, result in _tried(plan.live) if plan.live else ():
        done = result is not None and result.state.written
        page.gap()
        page.paragraph(f"{'Patched' if done else 'Patch'} {patch.target.ref}", STRONG)
        owner_text(page, patch.target.owner)
        page.paragraph(_effect(patch), indent=2)
        for entry in patch.added:
            page.line((f"+ {entry}", GOOD), indent=2)
        if result:
            text, style = _FATES[result.state]
            page.paragraph(text.format(result.detail), style, indent=2)
        if result and result.warning:
            page.paragraph(result.warning, DOUBTFUL, indent=2)


def patches_due(plan: Plan) -> list[Patch]:
    """Without those that a dry run has shown to be in vain."""
    tried = _tried(plan.live) if plan.live else []
    return [patch for patch, result in tried if not result or result.state is PatchState.ACCEPTED]


def patches_forecast(plan: Plan) -> str:
    due = [patch for patch in patches_due(plan) if patch.insertions]
    if not due:
        return ""
    pods = counted(sum(patch.target.restarts for patch in due), "pod")
    return f"Patching {counted(len(due), 'DaemonSet')} restarts {pods}."


def patches_made(plan: Plan) -> str:
    results = plan.live.results if plan.live else ()
    made = sum(r.state.written for r in results)
    said = [f"Patched {counted(made, 'DaemonSet')}."] if made else []
    if stalled := [r.patch.target.key for r in results if r.state is PatchState.TIMED_OUT]:
        said.append(f"Still rolling out: {listed(stalled)}.")
    if halted := sum(r.state is PatchState.HALTED for r in results):
        said.append(f"Halted before {counted(halted, 'DaemonSet')}.")
    return " ".join(said)


def absent_text(page: TerminalPage, plan: Plan) -> None:
    if plan.live and plan.live.absent:
        page.paragraph(f"In git and not in the cluster: {listed(plan.live.absent)}.", DOUBTFUL)


def owner_data(owner: Owner | None) -> dict[str, Any] | None:
    return {"kind": owner.kind, "name": owner.name or None} if owner else None


def live_data(live: Live) -> dict[str, Any]:
    return {
        "context": live.context,
        "audit": live.audit,
        "nodes": live.node_count,
        "pools": [{"name": name, "nodes": count} for name, count in sorted(live.nodes.items())],
        "workloads": [
            _named(s.live.ref)
            | {"owner": owner_data(s.owner), "pods": s.live.pods}
            | {"inGit": _named(s.in_git) if s.in_git else None}
            for s in live.sightings
        ],
        "absent": [_named(ref) for ref in live.absent],
        "patches": [
            _named(patch.target.ref)
            | {
                "added": [entry.manifest() for entry in patch.added],
                "gains": list(patch.gains),
                "pods": patch.target.restarts if patch.insertions else 0,
                "state": result.state if result else None,
                "detail": (result.detail or result.warning or None) if result else None,
            }
            for patch, result in _tried(live)
        ],
    }


def _tried(live: Live) -> list[tuple[Patch, PatchResult | None]]:
    results = {result.patch: result for result in live.results}
    return [(patch, results.get(patch)) for patch in live.patches]


def _effect(patch: Patch) -> str:
    if not patch.insertions:
        return "Finishes an interrupted patch by giving up the ownership of the list."
    restarts = f"restarts {counted(patch.target.pods, 'pod')}"
    if not patch.target.rolls:
        restarts = "restarts no pod, since it updates on delete"
    return f"Gains {pools_named(patch.gains)}, and {restarts}."


def _accelerator(pool: Pool) -> str:
    if pool.gpu is None:
        return "some nodes" if pool.gpu_unknown else "-"
    return f"{pool.gpu.count} x " * bool(pool.gpu.count) + (pool.gpu.model or pool.gpu.vendor)


def _named(ref: Ref) -> dict[str, Any]:
    return {"kind": ref.kind, "namespace": ref.namespace or None, "name": ref.name}
