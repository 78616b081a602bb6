"""Tells from the layout whether there are several clusters, and which one a path belongs to."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import combinations, pairwise
from typing import Final

from gitops.model.pools import NATIVE
from gitops.onboarding.proposal import PoolSet
from gitops.onboarding.scan import CLUSTER_FOLDERS

_COMMON: Final = ("base", "bases", "common", "shared", "components", "global", "all")
_WHOLE_CLUSTERS: Final = ("eksctl", "nodes")
"""One file of these holds all of a cluster's pools."""
_MAKING_CLUSTERS: Final = (*_WHOLE_CLUSTERS, "terraform")
"""Where some clusters have one of these each, another one is not shared by all."""


def words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", text.lower())


def named_by_folders(paths: Iterable[str]) -> list[str]:
    """The folders under `clusters/` or the like, if there are several."""
    pairs = {pair for path in paths for pair in pairwise(path.split("/")[:-1])}
    for marker in CLUSTER_FOLDERS:
        names = {name for parent, name in pairs if parent == marker and name not in _COMMON}
        if len(names) > 1:
            return sorted(names)
    return []


def cluster_of(path: str, names: Collection[str]) -> str | None:
    """The cluster that a path names: as a whole step, or else among a step's words."""
    *folders, file = path.split("/")
    steps = [*folders, file.partition(".")[0]]
    if exact := [step for step in steps if step in names]:
        return exact[-1]
    spaced = [f" {' '.join(words(step))} " for step in (*folders, file)]
    within = [n for n in names if any(f" {' '.join(words(n))} " in step for step in spaced)]
    longer = [name for name in names if name.startswith(f"{steps[-1]}-")]
    return max(within, key=len, default=longer[0] if len(longer) == 1 else None)


def named_by_rivals(sets: Sequence[PoolSet], placed: Collection[PoolSet]) -> dict[PoolSet, str]:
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
    if one.format != other.format:
        return False  # A Pool adds to its namesake, and Karpenter has names of its own.
    if one.format in _WHOLE_CLUSTERS or set(one.paths) & set(other.paths):
        return True
    beside = posixpath.dirname(one.home) == posixpath.dirname(other.home)
    return bool(set(one.names) & set(other.names)) and not (
        beside and one.format == NATIVE and len(one.names) == 1
    )
