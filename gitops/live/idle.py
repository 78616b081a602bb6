"""Finds the dedicated nodes that do no work now: only agents and leaked services run there."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from gitops.cluster.client import Client, Object, resource_path
from gitops.cluster.errors import ForbiddenError
from gitops.derive.context import ClusterContext
from gitops.derive.judge import judge
from gitops.live.assignment import assign_nodes
from gitops.live.objects import read_pod
from gitops.live.observe import list_refused
from gitops.live.snapshot import Snapshot
from gitops.model.findings import in_order, unreadable
from gitops.model.live import DAEMON_SET, LIVE, IdleNode
from gitops.model.placement import PoolNames
from gitops.model.plan import Plan
from gitops.model.workloads import Ref

_UNFINISHED = {"fieldSelector": "status.phase!=Succeeded,status.phase!=Failed,spec.nodeName!="}
_PER_NODE = (DAEMON_SET, "Node")
"""A static pod is owned by its node."""


def with_idle_nodes(
    plan: Plan, client: Client, snapshot: Snapshot, context: ClusterContext
) -> Plan:
    if plan.live is None:
        return plan
    assignment = assign_nodes(snapshot.nodes, context.pools, context.catalog)
    pool_of = {
        node.name: pool
        for pool, members in assignment.members.items()
        if pool in context.index.dedicated
        for shape in members
        for node in shape.nodes
    }
    pods = client.items(resource_path("v1", "pods"), _UNFINISHED) if pool_of else ()
    try:
        idle = _idle(pods, pool_of, _Leaks(plan, context))
    except ForbiddenError as error:
        findings = in_order([*plan.findings, *unreadable(list_refused("pods", error))])
        return replace(plan, findings=findings)
    return replace(plan, live=replace(plan.live, idle=idle))


class _Leaks:
    """The pools that a pod leaks to: by the verdict on its workload, or else by its own spec."""

    def __init__(self, plan: Plan, context: ClusterContext) -> None:
        self._context = context
        rows = [(row.workload.ref, row) for cluster in plan.clusters for row in cluster.coverage]
        rows += [(s.live.ref, s.coverage) for s in plan.live.sightings] if plan.live else []
        self._known = {Ref(r.kind, r.namespace, r.name, source=LIVE): row.leaks for r, row in rows}

    def of(self, ref: Ref, pod: Object) -> PoolNames:
        if ref in self._known:
            return self._known[ref]
        workload = read_pod(pod, ref)
        return judge(self._context, workload).coverage.leaks if workload else frozenset()


def _idle(pods: Iterable[Object], pool_of: dict[str, str], leaks: _Leaks) -> tuple[IdleNode, ...]:
    working: set[str] = set()
    holders: dict[str, set[Ref]] = defaultdict(set)
    for pod in pods:
        node = pod["spec"].get("nodeName")
        if node not in pool_of or node in working or (ref := _workload_of(pod)).kind in _PER_NODE:
            continue
        if pool_of[node] in leaks.of(ref, pod):
            holders[node].add(ref)
        else:
            working.add(node)
    return tuple(
        IdleNode(node, pool, tuple(sorted(holders[node])))
        for node, pool in sorted(pool_of.items())
        if node not in working
    )


def _workload_of(pod: Object) -> Ref:
    """Told from the names that controllers give, which saves listing ReplicaSets and Jobs."""
    metadata = pod["metadata"]
    owners = (one for one in metadata.get("ownerReferences") or () if one.get("controller"))
    kind, name = next(((one["kind"], one["name"]) for one in owners), ("Pod", metadata["name"]))
    revision = (metadata.get("labels") or {}).get("pod-template-hash")
    if kind == "ReplicaSet" and revision:
        kind, name = "Deployment", name.removesuffix(f"-{revision}")
    elif kind == "Job" and (scheduled := re.fullmatch(r"(.+)-[0-9]{8}", name)):
        kind, name = "CronJob", scheduled[1]
    return Ref(kind, metadata["namespace"], name, source=LIVE)
