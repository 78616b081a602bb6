"""Tells which cluster a path, or a set of pools, belongs to."""

import posixpath
import re
from collections.abc import Collection, Mapping, Sequence
from itertools import combinations
from typing import Final

from gitops.model.grouping import grouped
from gitops.model.pools import NATIVE
from gitops.onboarding.proposal import PoolSet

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
    longer = [name for name in names if name.startswith(f"{steps[-1]}-")]
    return max(within, key=len, default=longer[0] if len(longer) == 1 else None)


def clusters_of(path: str, names: Collection[str]) -> list[str]:
    """That cluster, or else all whose names begin with a folder's, as `prod-eu` with `prod`."""
    if name := cluster_of(path, names):
        return [name]
    return [name for name in names if name.startswith(tuple(f"{s}-" for s in path.split("/")[:-1]))]


def named_by_pools(
    sets: Sequence[PoolSet], names: Collection[str], deployers: Mapping[PoolSet, str | None]
) -> dict[PoolSet, str | None]:
    """The cluster of each set, which is a new one if its pools fit in none of those known."""
    owners: dict[PoolSet, str | None] = {}
    for one in sets:
        by_name = cluster_of(one.cluster.replace(".", "-"), names) if one.cluster else None
        by_path = cluster_of(one.paths[-1], names) or deployers[one]
        if one.among_others:
            owners[one] = by_name or "-".join(words(str(one.cluster)))
        else:
            owners[one] = by_path or by_name
    new = _named_by_rivals(sets, [one for one in sets if owners[one]])
    owners |= new
    # Pools that name one cluster are together, wherever they are written.
    for cluster, those in grouped((one.cluster, one) for one in sets).items():
        if cluster and not any(_are_rivals(*pair) for pair in combinations(those, 2)):
            known = [owners[one] for one in sorted(those, key=new.__contains__) if owners[one]]
            owners |= {one: known[0] for one in those if known and (one in new or not owners[one])}
    every = {*names, *filter(None, owners.values())}
    return {one: owner or cluster_of(one.home, every) for one, owner in owners.items()}


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "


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
