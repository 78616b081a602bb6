"""What the agents take of each node of a pool, before any service runs there."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from gitops.cost.amounts import Amount
from gitops.model.coverage import Coverage
from gitops.model.pools import Pool
from gitops.model.resources import ResourceList
from gitops.model.workloads import Role


@dataclass(frozen=True, slots=True)
class Load:
    """The agents on a node of one pool, and the CPU and memory that they request of it."""

    pool: Pool
    agents: tuple[Coverage, ...]
    """Those that run there, or will once their gap is closed."""

    def on_every_node(self, agent: Coverage) -> bool:
        return self.pool.name in agent.reach.certain

    @property
    def counted(self) -> list[tuple[Coverage, ResourceList]]:
        """Agents that depend on the node may exclude each other, so they are not added up."""
        certain = (agent for agent in self.agents if self.on_every_node(agent))
        return [(agent, needs) for agent in certain if (needs := agent.pod.requests) is not None]

    @property
    def requests(self) -> ResourceList:
        return sum((needs for _, needs in self.counted), ResourceList())

    @property
    def complete(self) -> bool:
        """If not, `requests` is a lower bound."""
        return len(self.counted) == len(self.agents)

    @property
    def fits(self) -> bool | None:
        if (share := self.share(self.requests)) is None:
            return None
        return False if share > 1 else True if self.complete else None

    def share(self, requests: ResourceList | None) -> Decimal | None:
        node = self.pool.allocatable
        return requests.share_of(node) if requests and node else None

    def monthly(self, requests: ResourceList | None) -> Amount:
        """That share of one node's price."""
        share = self.share(requests)
        return Amount() if share is None else Amount.of(self.pool.cost, share, share)


def loads_of(pools: Iterable[Pool], coverage: Iterable[Coverage]) -> Iterator[Load]:
    agents = [row for row in coverage if row.workload.role is Role.AGENT]
    agents.sort(key=lambda row: row.workload.ref)
    for pool in pools:
        there = tuple(row for row in agents if pool.name in row.reached or pool.name in row.gaps)
        if there and not pool.virtual:
            yield Load(pool, there)
