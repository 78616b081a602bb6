"""Pools whose nodes are too small for their agents."""

from collections.abc import Iterable, Iterator

from gitops.cost.loads import loads_of
from gitops.model.coverage import Coverage
from gitops.model.findings import Code, Finding, Severity
from gitops.model.pools import Pool
from gitops.model.wording import listed


def no_room(pools: Iterable[Pool], coverage: Iterable[Coverage]) -> Iterator[Finding]:
    for load in loads_of((pool for pool in pools if pool.allocatable), coverage):
        if load.fits is not False:
            continue
        pool = load.pool
        largest = sorted(load.counted, key=lambda pair: -(load.share(pair[1]) or 0))
        names = listed(agent.workload.ref.name for agent, needs in largest[:3] if load.share(needs))
        message = (
            f"The agents of pool {pool.name} request {'' if load.complete else 'at least '}"
            f"{load.requests}, and a node has {pool.allocatable}, so some cannot start. "
            f"Lower the largest requests ({names}), or use larger nodes."
        )
        yield Finding(Code.NO_ROOM, Severity.WARNING, message, pools=(pool.name,), place=pool.place)
