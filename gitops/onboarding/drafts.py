"""Drafts a Pool file for each group of nodes that no pool in git accounts for."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Final

from gitops.catalog.catalog import Catalog, matches
from gitops.inventory.nodes import NodeGroup, NodeObject, group_nodes
from gitops.live.assignment import assign_nodes, read_node
from gitops.model.pools import Pool
from gitops.model.wording import counted, printable
from gitops.yamledit.emit import dump

_PASSING: Final = (
    *("beta.kubernetes.io/*", "*.beta.kubernetes.io/*", "topology.*", "kubernetes.io/os"),
    *("kubernetes.io/arch", "node.kubernetes.io/instance-type", "k8s.io/cloud-provider-aws"),
    *("*version*", "*image*", "*-id", "*Id", "*hash*", "*timestamp*", "*/initialized"),
    *("*/registered", "feature.node.kubernetes.io/*", "karpenter.k8s.aws/instance-*"),
)
"""Labels that follow from other fields, or that the pool's next node may not share."""


@dataclass(frozen=True, slots=True)
class PoolDraft:
    """A Pool file that is written from a group of nodes."""

    name: str
    file: str
    text: str


def draft_pools(
    nodes: Iterable[NodeObject], known: Sequence[Pool], folder: str, catalog: Catalog
) -> list[PoolDraft]:
    nodes = list(nodes)
    assignment = assign_nodes(map(read_node, nodes), known, catalog)
    unassigned = {node.name for node in assignment.unassigned}
    groups = group_nodes((n for n in nodes if n["metadata"]["name"] in unassigned), catalog)
    return [_draft(group, folder) for group in groups]


def _draft(group: NodeGroup, folder: str) -> PoolDraft:
    pool, gpu = group.pool, group.pool.gpu
    capacity = pool.capacities[0] if pool.capacities in (("spot",), ("on-demand",)) else None
    spec = {
        "provider": pool.provider,
        "instanceType": pool.instance_types[0] if len(pool.instance_types) == 1 else None,
        "capacity": capacity,
        "os": pool.os if pool.os != "linux" else None,
        "arch": pool.arch,
        "labels": {key: value for key, value in pool.labels.items() if not matches(key, _PASSING)},
        "taints": [str(taint) for taint in pool.taints],
        "gpu": gpu and _filled({"vendor": gpu.vendor, "model": gpu.model, "count": gpu.count}),
    }
    remarks = [f"Drafted from {counted(len(group.nodes), 'node')}. Nodes show no startup taints."]
    remarks += [
        f"{taint} is on only {len(carriers)} of them." for taint, carriers in group.uneven.items()
    ]
    head = {"apiVersion": "poolsync.dev/v1", "kind": "Pool", "metadata": {"name": pool.name}}
    text = "".join(f"# {printable(remark)}\n" for remark in remarks)
    stem = re.sub(r"[^\w.-]+", "-", pool.name)
    return PoolDraft(pool.name, f"{folder}{stem}.yaml", text + dump(head | {"spec": _filled(spec)}))


def _filled(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
