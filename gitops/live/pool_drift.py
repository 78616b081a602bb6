"""Nodes that differ from their pool, and nodes of no pool."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from gitops.derive.context import ClusterContext
from gitops.live.assignment import NodeAssignment, NodeShape, differing_taints, pools_of
from gitops.model.coverage import Coverage
from gitops.model.findings import Code, Finding, Severity
from gitops.model.pools import Pool
from gitops.model.rules import Scope
from gitops.model.taints import Taint, endures
from gitops.model.wording import counted, listed
from gitops.model.workloads import Role

UndeclaredPool = tuple[Pool, tuple[str, ...]]


def undeclared_pools(context: ClusterContext, assignment: NodeAssignment) -> list[UndeclaredPool]:
    """Hardly anybody declares the control plane or virtual nodes, and no agent misses them."""
    found = pools_of(assignment.unassigned, context.catalog)
    return [(pool, nodes) for pool, nodes in found if not pool.virtual and not pool.control_plane]


def with_seen_labels(pool: Pool, members: Sequence[NodeShape], keys: Collection[str]) -> Pool:
    """A pool, with those of `keys` that all its nodes have though it does not declare them."""
    unknown = {key for key in keys if pool.label(key) is None}
    nodes = [node for shape in members for node in shape.nodes] if unknown else []
    shared = {pair for node in nodes[:1] for pair in node.labels if pair[0] in unknown}
    for node in nodes if shared else ():
        shared.intersection_update(node.labels)
    return replace(pool, labels={**pool.labels, **dict(shared)}) if shared else pool


def pool_drift(
    context: ClusterContext,
    assignment: NodeAssignment,
    selected: Collection[str],
    rows: Sequence[Coverage],
) -> Iterator[Finding]:
    """`selected` are the keys that some workload selects by. Other labels may be missing."""
    sizes = assignment.sizes()
    naming = {label.key for label in context.catalog.providers.pool_name_labels}
    for name, members in sorted(assignment.members.items()):
        pool = context.index[name]
        differences: dict[tuple[str, ...], list[str]] = defaultdict(list)
        extras: set[Taint] = set()
        amiss: set[Taint] = set()
        for shape in members:
            extra, missing = (
                sorted(taint for taint in taints if taint.key not in context.ignore_taints)
                for taints in differing_taints(shape, pool)
            )
            said = [f"the undeclared taint {taint}" for taint in extra]
            said += [f"no taint {taint}" for taint in missing]
            said += _label_differences(shape, pool, selected, naming)
            if said:
                differences[tuple(said)] += (node.name for node in shape.nodes)
            extras.update(extra)
            amiss.update(extra, missing)
        if not differences:
            continue
        sentences = [
            f"{len(nodes):,} of {counted(sizes[name], 'node')} in pool {name} "
            f"({listed(sorted(nodes), 3)}) {'has' if len(nodes) == 1 else 'have'} {listed(said)}."
            for said, nodes in sorted(differences.items())[:3]
        ]
        if len(differences) > 3:
            sentences.append(f"Others differ in {counted(len(differences) - 3, 'more way')}.")
        there = (row for row in rows if name in row.belongs and name in row.reached)
        sentences += _kept_off(there, extras)
        sentences.append("Correct the pool or the nodes.")
        message, taints = " ".join(sentences), tuple(sorted(amiss))
        yield Finding(Code.POOL_DRIFT, Severity.WARNING, message, None, (name,), taints, pool.place)


def unknown_pools(
    undeclared: Iterable[UndeclaredPool], rows: Sequence[Coverage]
) -> Iterator[Finding]:
    for pool, nodes in undeclared:
        scopes = (Scope.ALL, Scope.GPU) if pool.gpu else (Scope.ALL,)
        meant = (
            row
            for row in (rows if pool.hard_taints else ())
            if row.policy.run_on in scopes and row.pod.selector.answer(pool.label)
        )
        sentences = [
            f"{counted(len(nodes), 'node')} ({listed(nodes, 3)}) "
            f"{'belongs' if len(nodes) == 1 else 'belong'} to no declared pool.",
            *_kept_off(meant, pool.hard_taints),
            "Declare the pool:",
        ]
        name, taints = json.dumps(pool.name), json.dumps([str(taint) for taint in pool.taints])
        snippet = f"apiVersion: poolsync.dev/v1\nkind: Pool\nmetadata: {{name: {name}}}\n"
        snippet += f"spec:\n  taints: {taints}\n" if pool.taints else ""
        yield Finding(
            Code.UNKNOWN_POOL,
            Severity.WARNING,
            " ".join(sentences),
            pools=(pool.name,),
            taints=pool.taints,
            snippet=snippet,
        )


def _label_differences(
    shape: NodeShape, pool: Pool, selected: Collection[str], naming: Collection[str]
) -> Iterator[str]:
    for key, value in pool.labels.items():
        found = shape.labels.get(key)
        if found is None and key in selected:
            yield f"no label {key}={value}"
        elif found not in (None, value) and key not in naming and not key.startswith("beta."):
            yield f"the label {key}={found} in place of {value}"


def _kept_off(rows: Iterable[Coverage], taints: Collection[Taint]) -> list[str]:
    agents = sorted(
        row.workload.ref.name
        for row in (rows if taints else ())
        if row.workload.role is Role.AGENT
        and not all(endures(row.pod.tolerations, taint) for taint in taints)
    )
    return [f"{listed(agents)} cannot start there."] if agents else []
