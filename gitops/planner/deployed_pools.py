"""Decides which of the pools that a cluster's sources deploy join those that the config lists."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from gitops.catalog.feature_discovery import RULE, FeatureSettings
from gitops.config.settings import ClusterConfig
from gitops.files.tree import Tree
from gitops.inventory.deployed import DeployedPools
from gitops.inventory.field import Field
from gitops.inventory.read import Inventory, read_inventory
from gitops.model.errors import Place
from gitops.model.findings import Acceptance, Finding, unjudged
from gitops.model.grouping import grouped
from gitops.model.pools import OWN_KINDS
from gitops.model.rules import flow_yaml
from gitops.model.wording import listed
from gitops.model.workloads import Ref
from gitops.sources.provenance.resources import Resource
from gitops.sources.provenance.rules import by_kind, ignorable

if TYPE_CHECKING:
    from gitops.sources.discovery.pools import PoolObject


def claims(inventory: Inventory, objects: Iterable["PoolObject"]) -> set[tuple[str, str]]:
    """The pool files that a cluster both lists and deploys directly, each after its source."""
    direct = (one for one in objects if one.direct)
    return {(one.source, file) for one in direct for file in one.defined_in & inventory.files}


def with_deployed(
    tree: Tree,
    config: ClusterConfig,
    inventory: Inventory,
    objects: Sequence["PoolObject"],
    claimed: Collection[tuple[str, str]],
    seen_through: Collection[Place],
) -> Inventory:
    """`inventory` has the listed pools. `claimed` is what `claims` gives for all clusters."""

    def is_listed(one: "PoolObject") -> bool:
        return not one.defined_in.isdisjoint(inventory.files)

    def is_left_out(one: "PoolObject") -> bool:
        # Clusters may share a folder of manifests in which each has its own pool files.
        anothers = not is_listed(one) and any((one.source, f) in claimed for f in one.defined_in)
        return anothers or not one.defined_in.isdisjoint(inventory.left_out)

    ours = sorted((one for one in objects if not is_left_out(one)), key=lambda o: not is_listed(o))
    sent = [one for one in ours if one.destination and not is_listed(one)]
    here = [one for one in ours if one not in sent]
    readable = [one for one in here if (one.obj.group, one.obj.kind) in OWN_KINDS]
    # A Provisioner and the NodePool that replaces it are one pool.
    namesakes = grouped(((one.obj.group, one.obj.name), one) for one in readable)
    counted = [first for first, *_ in namesakes.values()]
    made_from = {file for one in readable if not one.as_written for file in one.made_from}
    new = [one for one in counted if not is_listed(one) or one.defined_in & made_from]
    if new or any(pool.taints_unknown and pool.place in seen_through for pool in inventory.pools):
        deployed = DeployedPools([*map(_field, new)], made_from, inventory.pools, seen_through)
        inventory = read_inventory(tree, config, deployed)

    known = {pool.name.rpartition("/")[2] for pool in inventory.pools}
    unread = [o for o in here if o not in readable and not is_listed(o) and o.obj.name not in known]
    found = [
        *_sent(sent, config.accept),
        *_twins(namesakes.values()),
        *_unread(unread, config.accept),
    ]
    return replace(inventory, findings=(*inventory.findings, *found))


def with_feature_taints(
    config: ClusterConfig, inventory: Inventory, settings: Iterable[FeatureSettings]
) -> Inventory:
    """Node Feature Discovery taints nodes by their hardware, which no pool's own file shows."""
    ruled = [(one.name, taint) for one in settings for taint in one.taints if taint.hard]
    if not ruled:
        return inventory
    known = {taint for pool in inventory.pools for taint in (*pool.taints, *pool.startup_taints)}
    unknown = grouped(
        (name, taint)
        for name, taint in ruled
        if taint not in known and taint.key not in config.ignore_taints
    )
    found = (
        unjudged(
            f"Taints nodes with {listed(dict.fromkeys(taints), 3)}, which no pool has. Write a "
            "Pool with the taints of each kind of node that it matches. If no node gets them, "
            "accept this:",
            config.place,
            Ref(RULE, "", name),
            f"accept:\n  - code: unjudged\n    match: {flow_yaml({'kind': RULE, 'name': name})}\n"
            "    reason: no node gets its taints\n",
        )
        for name, taints in unknown.items()
    )
    return replace(inventory, findings=(*inventory.findings, *found))


def _field(one: "PoolObject") -> Field:
    return Field(one.obj.body, lambda path: one.obj.place(*path))


def _sent(objects: Sequence["PoolObject"], accept: Sequence[Acceptance]) -> Iterator[Finding]:
    for destination, sent in grouped((one.destination, one.obj) for one in objects).items():
        for those in by_kind(sent, accept):
            yield ignorable(
                those,
                f"{_named(those)} to {destination}, which may be another cluster, and so did not "
                f"count. If it is this cluster, add {destination} under destinations. If not, add "
                "this to poolsync.yaml.",
            )


def _twins(namesakes: Collection[list["PoolObject"]]) -> Iterator[Finding]:
    rivals = (
        ((first.source, other.source), other.obj)
        for first, *others in namesakes
        for other in others
        if other.obj.get("spec") != first.obj.get("spec")
    )
    for (winner, loser), those in grouped(rivals).items():
        yield unjudged(
            f"{_named(those)} by both {winner} and {loser}, in different forms, and only the "
            "first was judged. Remove one, or give each cluster its own under clusters.",
            those[0].place(),
            Ref(*those[0].identity),
        )


def _unread(objects: Sequence["PoolObject"], accept: Sequence[Acceptance]) -> Iterator[Finding]:
    for those in by_kind((one.obj for one in objects), accept):
        yield ignorable(
            those,
            f"{_named(those)}, and may make nodes that no pool here describes. If they are this "
            "cluster's, write a Pool of the same name. If not, add this to poolsync.yaml.",
        )


def _named(objects: Sequence[Resource]) -> str:
    names = list(dict.fromkeys(obj.name for obj in objects))
    return f"{objects[0].kind} {listed(names)} {'are' if names[1:] else 'is'} deployed"
