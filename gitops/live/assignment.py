"""Reads live nodes, and says which declared pool each belongs to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeVar

from gitops.catalog.catalog import Catalog, built_in
from gitops.inventory.nodes import NodeObject, group_nodes, lasting_taints, naming_label
from gitops.inventory.provider_defaults import TYPE_LABEL, completed
from gitops.live.snapshot import LiveNode
from gitops.model.pools import Pool
from gitops.model.selectors import ARCH_LABEL, OS_LABEL
from gitops.model.taints import Taint

T = TypeVar("T")

_KUBELET_LABELS = (OS_LABEL, ARCH_LABEL, TYPE_LABEL, "kubernetes.io/instance-type")


@dataclass(frozen=True, slots=True)
class NodeShape:
    """Nodes with the same hard taints, and the same values for the labels that pools declare."""

    labels: Mapping[str, str]
    taints: frozenset[Taint]
    nodes: Sequence[LiveNode]


@dataclass(frozen=True, slots=True)
class NodeAssignment:
    """The cluster's nodes, sorted into the declared pools that they belong to."""

    members: Mapping[str, Sequence[NodeShape]]
    """By the name of their pool."""
    unassigned: Sequence[LiveNode]

    def sizes(self) -> dict[str, int]:
        return {name: sum(len(s.nodes) for s in shapes) for name, shapes in self.members.items()}


def read_node(raw: NodeObject) -> LiveNode:
    """Nodes of one pool share nearly all of this, so thousands take a few megabytes."""
    labels = raw["metadata"].get("labels") or {}
    capacity = (raw.get("status") or {}).get("capacity") or {}
    return LiveNode(
        name=raw["metadata"]["name"],
        labels=tuple(map(_shared, sorted(labels.items()))),
        taints=_shared(lasting_taints(raw, built_in())),
        resources=_shared(tuple(sorted(pair for pair in capacity.items() if "/" in pair[0]))),
    )


def pools_of(nodes: Iterable[LiveNode], catalog: Catalog) -> list[tuple[Pool, tuple[str, ...]]]:
    """The pools that these nodes make up, each with the names of its nodes."""
    groups = group_nodes(map(_as_object, nodes), catalog)
    return [(completed(group.pool, catalog), group.nodes) for group in groups]


def assign_nodes(
    nodes: Iterable[LiveNode], pools: Sequence[Pool], catalog: Catalog
) -> NodeAssignment:
    telling = {key for pool in pools for key in pool.labels}
    telling.update(label.key for label in catalog.providers.pool_name_labels)
    shapes = defaultdict(list)
    for node in nodes:
        shapes[tuple(pair for pair in node.labels if pair[0] in telling), node.taints].append(node)
    members: dict[str, list[NodeShape]] = defaultdict(list)
    unassigned: list[LiveNode] = []
    by_name = {pool.name: pool for pool in pools}
    for (labels, taints), group in shapes.items():
        shape = NodeShape(dict(labels), frozenset(taint for taint in taints if taint.hard), group)
        if pool := _pool_of(shape, by_name, catalog):
            members[pool.name].append(shape)
        else:
            unassigned += group
    return NodeAssignment(dict(members), unassigned)


def differing_taints(shape: NodeShape, pool: Pool) -> tuple[frozenset[Taint], frozenset[Taint]]:
    """The hard taints that only the nodes have, and those that only their pool has."""
    declared = frozenset(pool.hard_taints)
    extra = shape.taints - declared - set(pool.startup_taints)
    return extra, declared - shape.taints - pool.conditional_taints


def _pool_of(shape: NodeShape, pools: Mapping[str, Pool], catalog: Catalog) -> Pool | None:
    if naming := naming_label(shape.labels, catalog):
        name = shape.labels[naming.key]
        if pool := pools.get(f"{naming.platform}/{name}") or pools.get(name):
            return pool
        namesakes = [pool for pool in pools.values() if _may_be_called(pool, name)]
        if namesakes:
            return max(namesakes, key=lambda p: (len(p.name.rpartition("/")[2]), _fit(shape, p)))
    fits = ((_fit(shape, pool, named=bool(naming)), pool) for pool in pools.values())
    fit, best = max(fits, key=lambda pair: pair[0], default=((), None))
    return best if fit else None


def _may_be_called(pool: Pool, name: str) -> bool:
    own = pool.name.rpartition("/")[2]
    return own == name or (pool.generated_name and name.startswith(own))


def _fit(shape: NodeShape, pool: Pool, *, named: bool = False) -> tuple[int, ...]:
    """How well nodes fit a pool by their labels and taints. Empty if they do not."""
    own = [key for key in pool.labels if key.removeprefix("beta.") not in _KUBELET_LABELS]
    agreeing = {key for key, value in pool.labels.items() if shape.labels.get(key) == value}
    if any(key in shape.labels and key not in agreeing for key in (*own, OS_LABEL)):
        return ()
    labelled = bool(own) and agreeing.issuperset(own)
    same_taints = not any(differing_taints(shape, pool))
    # That neither has a taint is too little to outweigh a name of their own.
    if not labelled and not (same_taints and (shape.taints or not named)):
        return ()
    missing = len(pool.labels) - len(agreeing)
    return labelled, same_taints, len(agreeing), -missing


def _as_object(node: LiveNode) -> NodeObject:
    taints = [{"key": t.key, "value": t.value, "effect": t.effect} for t in node.taints]
    return {
        "metadata": {"name": node.name, "labels": dict(node.labels)},
        "spec": {"taints": taints},
        "status": {"capacity": dict(node.resources)},
    }


def _shared(value: T) -> T:
    """One copy of each value that was met lately."""
    return _first_seen(value)  # type: ignore[return-value]


@lru_cache(maxsize=8192)
def _first_seen(value: object) -> object:
    return value
