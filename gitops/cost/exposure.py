"""The most that leaks can cost: each pod on a node of its own, on the dearest nodes in reach."""

from collections import Counter, deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Final

from gitops.cost.amounts import Amount, Total
from gitops.model.grouping import grouped
from gitops.model.placement import PoolNames
from gitops.model.plan import ClusterPlan
from gitops.model.pools import Pool, cheapest_first
from gitops.model.workloads import Workload

_ENDLESS: Final = 10**15
"""Stands for a count without a limit. Anything near it is one too."""


@dataclass(frozen=True, slots=True)
class Exposure:
    """The most nodes that leaked pods can keep running, and what those cost."""

    nodes: int | None = 0
    """Above their pools' minimum. None if nothing limits them."""
    monthly: Total = field(default_factory=Total)
    """Upper bounds. Each currency's is for the pods all going to its pools."""


@dataclass(frozen=True, slots=True)
class Leak:
    """A service that can land on dedicated pools that it does not need, and what that can cost."""

    workload: Workload
    pools: tuple[str, ...]
    exposure: Exposure
    """If it were the only leak."""


def leaks_of(cluster: ClusterPlan) -> list[Leak]:
    pools = {pool.name: pool for pool in cluster.pools}

    @cache
    def alone(names: PoolNames, pods: int) -> Exposure:
        return _exposure({names: pods}, pools)

    rows = sorted((row for row in cluster.coverage if row.leaks), key=lambda row: row.workload.ref)
    return [
        Leak(row.workload, tuple(sorted(row.leaks)), alone(row.leaks, _pods(row.workload)))
        for row in rows
    ]


def exposure_of(clusters: Iterable[ClusterPlan]) -> Exposure:
    """Of all their leaks together. A node counts once, and so does a pod."""
    parts = []
    for cluster in clusters:
        pods: Counter[PoolNames] = Counter()
        for row in cluster.coverage:
            if row.leaks:
                pods[row.leaks] += _pods(row.workload)
        parts.append(_exposure(pods, {pool.name: pool for pool in cluster.pools}))
    counts = [part.nodes for part in parts if part.nodes is not None]
    amounts = Total.of(amount for part in parts for amount in part.monthly.amounts).amounts
    unpriced = sum(part.monthly.unpriced for part in parts)
    return Exposure(sum(counts) if len(counts) == len(parts) else None, Total(amounts, unpriced))


def _pods(workload: Workload) -> int:
    return _ENDLESS if workload.replicas is None else workload.replicas


def _room(pool: Pool) -> int:
    return _ENDLESS if pool.max_size is None else max(0, pool.max_size - (pool.min_size or 0))


def _limited(count: int) -> int | None:
    return count if count < _ENDLESS // 2 else None


def _exposure(pods: Mapping[PoolNames, int], pools: Mapping[str, Pool]) -> Exposure:
    """`pods` holds how many there are for each set of pools that they can land on."""
    names = {name for reach, count in pods.items() if count for name in reach}
    reached = sorted((pools[name] for name in names), key=cheapest_first, reverse=True)
    counted = (pool for pool in reached if pool.cost or _room(pool))
    by_currency = grouped((pool.cost.currency if pool.cost else None, pool) for pool in counted)
    amounts = (
        Amount.of(pool.cost, None, _limited(nodes))
        for those in by_currency.values()
        for pool, nodes in zip(those, _PodFlow(pods).fill(those), strict=True)
    )
    return Exposure(_limited(sum(_PodFlow(pods).fill(reached))), Total.of(amounts))


class _PodFlow:
    """A maximum flow from pods to nodes.

    Pods move between pools to make room, and no pool's count of nodes ever falls. So filling
    the dearest pool first gives the highest price of any placement.
    """

    def __init__(self, pods: Mapping[PoolNames, int]) -> None:
        self._free = {reach: count for reach, count in pods.items() if count}
        self._placed: dict[PoolNames, Counter[str]] = {reach: Counter() for reach in self._free}

    def fill(self, pools: Sequence[Pool]) -> list[int]:
        """How many nodes of each get a pod."""
        filled = []
        for pool in pools:
            nodes = 0
            while self._free and nodes < _room(pool):
                if not (more := self._place(pool.name, _room(pool) - nodes)):
                    break
                nodes += more
            filled.append(nodes)
        return filled

    def _place(self, pool: str, wanted: int) -> int:
        # For each pool found: the pods that would leave it, and the pool that they would go to.
        moves: dict[str, tuple[PoolNames, str] | None] = {pool: None}
        waiting, unseen = deque([pool]), list(self._placed)
        while waiting:
            here = waiting.popleft()
            for reach in (reach for reach in unseen if here in reach):
                if reach in self._free:
                    return self._move(reach, here, moves, wanted)
                for other, count in self._placed[reach].items():
                    if count and other not in moves:
                        moves[other] = reach, here
                        waiting.append(other)
            unseen = [reach for reach in unseen if here not in reach]
        return 0

    def _move(
        self,
        newcomers: PoolNames,
        pool: str,
        moves: Mapping[str, tuple[PoolNames, str] | None],
        wanted: int,
    ) -> int:
        chain, here = [], pool
        while move := moves[here]:
            chain.append((here, *move))
            here = move[1]
        count = min(wanted, self._free[newcomers], *(self._placed[r][at] for at, r, _ in chain))
        for origin, reach, target in chain:
            self._placed[reach][origin] -= count
            self._placed[reach][target] += count
        self._placed[newcomers][pool] += count
        self._free[newcomers] -= count
        if not self._free[newcomers]:
            del self._free[newcomers]
        return count
