"""Tells which cluster a path, or a set of pools, belongs to."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import Final

from gitops.model.grouping import grouped
from gitops.model.pools import NATIVE
from gitops.onboarding.proposal import PoolSet
from gitops.onboarding.scan import COMMON, ENVIRONMENT

_WHOLE_CLUSTERS: Final = ("eksctl", "nodes")
"""One file of these holds all of a cluster's pools."""
_MAKING_CLUSTERS: Final = (*_WHOLE_CLUSTERS, "terraform")
"""Where some clusters have one of these each, another one is not shared by all."""


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def cluster_of(path: str, names: Collection[str]) -> str | None:
    """The cluster that a path names: as a whole step, or else among its words."""
    *folders, file = path.split("/")
    steps = [*folders, file.partition(".")[0]]
    if exact := [step for step in steps if step in names]:
        return exact[-1]
    within = [name for name in names if _spaced(name) in _spaced(path)]
    if not COMMON.isdisjoint(folders):  # `shared/core-dns` is not for a cluster called `core`.
        within = [name for name in within if any(_spaced(s).endswith(_spaced(name)) for s in steps)]
    longer = [name for name in names if name.startswith(f"{steps[-1]}-")]
    return max(within, key=len, default=longer[0] if len(longer) == 1 else None)


def clusters_of(path: str, names: Collection[str]) -> list[str]:
    """That cluster, or else all whose names begin with a step's, as `prod-eu` with `prod`."""
    if name := cluster_of(path, names):
        return [name]
    stages = filter(ENVIRONMENT.fullmatch, _spaced(path).split())
    groups = tuple(f"{step}-" for step in (*path.split("/")[:-1], *stages))
    return [name for name in names if name.startswith(groups)]


def named_by_pools(
    sets: Sequence[PoolSet], names: Collection[str], deployers: Mapping[PoolSet, str | None]
) -> dict[PoolSet, list[str]]:
    """The clusters of each set: a new one if it fits in none of these, and none if it is shared."""
    owners: dict[PoolSet, str | None] = {}
    groups: dict[PoolSet, list[str]] = {}
    for one in sets:
        by_name = cluster_of(one.cluster.replace(".", "-"), names) if one.cluster else None
        deployer = deployers[one] if deployers[one] in names else None
        by_path = clusters_of(_telling_path(one, names), names)
        if one.among_others or one.cluster in names:
            owners[one] = by_name or "-".join(words(str(one.cluster)))
        elif len(by_path) == 1:
            owners[one] = by_path[0]
        elif by_path and not (deployer or by_name):
            groups[one] = by_path
        else:
            owners[one] = deployer or by_name
    placed = [*groups, *filter(owners.get, owners)]
    sets = [*owners]
    new = _named_by_rivals([*sets, *groups], placed)
    owners |= new
    # Pools that name one cluster are together, wherever they are written.
    for cluster, those in grouped((one.cluster, one) for one in sets).items():
        if cluster and not any(_are_rivals(*pair) for pair in combinations(those, 2)):
            known = [owners[one] for one in sorted(those, key=new.__contains__) if owners[one]]
            owners |= {one: known[0] for one in those if known and (one in new or not owners[one])}
    every = {*names, *filter(None, owners.values())}
    for one, owner in owners.items():
        owner = owner or cluster_of(_telling_path(one, every), every)
        if not owner and len(names) > 1:  # What is for another cluster is not for all of these.
            stages = filter(ENVIRONMENT.fullmatch, _spaced(one.home).split() if placed else ())
            owner = "-".join(words(one.cluster or next(stages, "")))
        groups[one] = [owner] if owner else []
    return groups


def split_by_pools(name: str, sets: Sequence[PoolSet]) -> dict[str, list[PoolSet]]:
    """`prod` is `prod-eu` and `prod-us`, if its pools name `acme-prod-eu` and `acme-prod-us`."""
    said = {one.cluster: words(one.cluster) for one in sets if one.cluster}
    if len(said) < 2:
        return {name: [*sets]}
    usual = set.intersection(*map(set, said.values())) | {*words(name)}
    parts = grouped(
        ("-".join([name, *(word for word in own if word not in usual)]), cluster)
        for cluster, own in said.items()
    )
    return {
        part: [one for one in sets if one.cluster in (None, *clusters)]
        for part, clusters in parts.items()
    }


def _telling_path(one: PoolSet, names: Collection[str]) -> str:
    """`gpu.yaml` is named after its pool, and not after a cluster called `gpu-east`."""
    folder, slash, file = one.paths[-1].rpartition("/")
    stem = file.partition(".")[0]
    after_pool = stem in one.names and not any(_spaced(name) in _spaced(stem) for name in names)
    return folder + slash if after_pool else one.paths[-1]


def _spaced(text: str) -> str:
    """`non-prod` is one word, and does not name `prod`."""
    return re.sub(r"\b(non|pre) ", r"\1", f" {' '.join(words(text))} ")


def _named_by_rivals(sets: Sequence[PoolSet], placed: Collection[PoolSet]) -> dict[PoolSet, str]:
    """Pools that cannot be in one cluster, each under the part of its path that sets it apart."""
    rivals = {one for pair in combinations(sets, 2) if _are_rivals(*pair) for one in pair}
    if any(one.format in _MAKING_CLUSTERS for one in placed):
        rivals.update(one for one in sets if one.format in _MAKING_CLUSTERS)
    steps = {one: one.home.rstrip("/").split("/") for one in sets if one in rivals}
    names = {}
    for one, own in steps.items():
        others = {step for other, theirs in steps.items() if other != one for step in theirs}
        telling = [step for step in own if step not in others] or ["-".join(own)]
        name = telling[-1] if one.format == "terraform" else telling[0]
        names[one] = posixpath.splitext(name)[0].strip(".") or "main"
    return {one: name for one, name in names.items() if one not in placed}


def _are_rivals(one: PoolSet, other: PoolSet) -> bool:
    if one.cluster and other.cluster and one.cluster != other.cluster:
        return True
    if one.format != other.format:
        return False  # A Pool adds to its namesake, and Karpenter has names of its own.
    if (one.format in _WHOLE_CLUSTERS and not one.cluster) or set(one.paths) & set(other.paths):
        return True
    beside = posixpath.dirname(one.home) == posixpath.dirname(other.home)
    return bool(set(one.names) & set(other.names)) and not (
        beside and one.format == NATIVE and len(one.names) == 1
    )
