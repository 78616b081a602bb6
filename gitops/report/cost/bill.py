"""What a plan costs, gathered once for text, JSON, CSV and the page."""

from collections.abc import Iterator
from dataclasses import dataclass

from gitops.cost.amounts import Amount, Total, total_of
from gitops.cost.exposure import Exposure, Leak, exposure_of, leaks_of
from gitops.cost.loads import Load, loads_of
from gitops.live.amend import as_running
from gitops.model.live import IdleNode, Live
from gitops.model.plan import ClusterPlan, Plan
from gitops.model.pools import Pool
from gitops.model.wording import counted, listed


@dataclass(frozen=True, slots=True)
class IdleCost:
    """The nodes of a dedicated pool that run only agents and leaked services, and their cost."""

    pool: Pool
    size: int
    nodes: tuple[IdleNode, ...]

    @property
    def spare(self) -> int:
        """Those that could go without taking the pool below its minimum."""
        return min(len(self.nodes), max(0, self.size - (self.pool.min_size or 0)))

    @property
    def monthly(self) -> Amount:
        return Amount.of(self.pool.cost, self.spare, self.spare)


@dataclass(frozen=True, slots=True)
class Bill:
    """The costs of one cluster: its pools, leaks, agents and idle nodes."""

    cluster: ClusterPlan
    total: Total
    leaks: list[Leak]
    exposure: Exposure
    loads: list[Load]
    idling: list[IdleCost] | None
    """None unless the cluster's pods were read."""


def bills(plan: Plan) -> list[Bill]:
    clusters = [as_running(c, plan.live) if plan.live else c for c in plan.clusters]
    return [
        Bill(
            cluster,
            total_of([cluster]),
            leaks_of(cluster),
            exposure_of([cluster]),
            list(loads_of(cluster.pools, cluster.coverage)),
            list(_idling(cluster, plan.live)) if plan.live and plan.live.idle is not None else None,
        )
        for cluster in clusters
    ]


def total_words(total: Total, period: str = "") -> str:
    """A sum that leaves pools out says so."""
    several = len(total.amounts) > 1
    parts = [
        f"{one} in {one.currency}" if several and one.most is None and not one.least else str(one)
        for one in total.amounts
    ]
    known = listed(parts, len(parts))
    known += period if known else ""
    if not total.unpriced:
        return known or "nothing"
    unknown = f"{counted(total.unpriced, 'pool')} without a price"
    return f"{known}, plus {unknown}" if known else f"an unknown amount ({unknown})"


def exposure_words(exposure: Exposure) -> str:
    if exposure.nodes == 0:
        return "no node above the minimum"
    if exposure.nodes is None and all(one.most is None for one in exposure.monthly.amounts):
        return "any number of nodes, for want of a replica count or a maximum size"
    nodes = "any number of nodes"
    if exposure.nodes is not None:
        nodes = f"at most {counted(exposure.nodes, 'node')}"
    return f"{nodes}, for {total_words(exposure.monthly, ' a month')}"


def size_words(pool: Pool) -> str:
    least, most = pool.min_size, pool.max_size
    if most is None:
        return "unknown" if least is None else f"{least:,} or more"
    if least is None:
        return f"at most {most:,}"
    return f"{most:,}" if least == most else f"{least:,} to {most:,}"


def _idling(cluster: ClusterPlan, live: Live) -> Iterator[IdleCost]:
    for pool in cluster.pools:
        if nodes := tuple(node for node in live.idle or () if node.pool == pool.name):
            yield IdleCost(pool, live.nodes.get(pool.name, len(nodes)), nodes)
