"""One workload against every pool of its cluster: where it belongs, and where it gets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from gitops.model.placement import Pod, PoolNames, Reach
from gitops.model.pools import Pool
from gitops.model.rules import Rule, RunOn
from gitops.model.taints import Taint, Toleration, endures, first_matches
from gitops.model.workloads import LoadBalancer, Role, Workload


class Cell(StrEnum):
    """How one workload stands with one pool: a cell of the matrix."""

    RUNS = "runs"
    MAYBE = "maybe"
    """It runs there if a label or resource that the pool cannot decide turns out right."""
    GAP = "gap"
    LEAK = "leak"
    UNDECIDED = "undecided"
    BLOCKED = "blocked"
    """It would run there, but waits for a labeller that does not."""
    UNCOVERED = "uncovered"
    """Its selector keeps it off, and the pool has no other agent that does its job."""
    MISPLACED = "misplaced"
    """An agent lands there, and cannot run or has no job."""
    TAINTED = "tainted"
    """A taint keeps it off, as it should."""
    UNSELECTED = "unselected"
    """Its selector, or a resource that it requests, keeps it off."""
    ACCEPTED = "accepted"
    """Something is amiss there, and the config accepts that or switches it off."""


class Exemption(Enum):
    """A reason why a workload is not expected on a pool, even if its selector admits it."""

    VIRTUAL = auto()
    NOT_NAMED = auto()
    CONTROL_PLANE = auto()
    WINDOWS = auto()
    NO_ACCELERATOR = auto()
    NAMESPACE = auto()


class Misfit(Enum):
    """A reason why an agent must keep off a pool: it cannot run there, or has no job."""

    VIRTUAL = auto()
    OS = auto()
    ACCELERATOR = auto()
    NAMESPACE = auto()


Misplacement = Mapping[Misfit, PoolNames]


@dataclass(frozen=True, slots=True)
class Policy:
    """Where a workload should run and what it clears, by its rule, the catalogue or its role."""

    run_on: RunOn
    clears: tuple[str, ...] = ()
    rule: Rule | None = None
    """The rule that matched."""
    load_balancer: LoadBalancer | None = None
    """One that selects it. That makes it ingress, unless a rule or the catalogue knows better."""

    @property
    def ruled(self) -> bool:
        """Whether `run_on` is its owner's word and not a default."""
        return self.rule is not None and self.rule.run_on is not None

    def starts(self, pool: Pool) -> bool:
        """Whether the pool's new nodes wait for this workload to remove a startup taint."""
        return any(taint.key in self.clears for taint in pool.startup_taints)


@dataclass(frozen=True, slots=True)
class Coverage:
    """The pools that one workload belongs on, reaches, misses and leaks onto."""

    pod: Pod
    policy: Policy
    reach: Reach
    belongs: PoolNames = frozenset()
    """The pools that it is meant for. For a service without a home, those that would be one."""
    gaps: PoolNames = frozenset()
    leaks: PoolNames = frozenset()
    undecided: PoolNames = frozenset()
    blocked: PoolNames = frozenset()
    """The pools on which it waits for a label that nothing sets."""
    accepted: PoolNames = frozenset()
    """The pools whose finding the config waives. Such a leak still costs, and stays in `leaks`."""
    exempt: tuple[tuple[Exemption, PoolNames], ...] = ()
    """The pools that each reason rules out. A pool's first reason is the one to give."""
    uncovered: PoolNames = frozenset()
    misplaced: PoolNames = frozenset()
    """The pools that an agent lands on, though it cannot run there or has no job."""
    withheld: PoolNames = frozenset()
    """The gaps that get no entry, because it would misplace the agent."""

    @property
    def workload(self) -> Workload:
        return self.pod.workload

    @property
    def _must_stay(self) -> bool:
        """A time limit leaves an agent uncovered, but lets a service land."""
        return self.workload.role is Role.AGENT

    @property
    def reached(self) -> PoolNames:
        return self.reach.stays if self._must_stay else self.reach.lands

    @property
    def idle(self) -> bool:
        """Whether it has no running pod, going by the declared pools."""
        if self.workload.role is Role.AGENT:
            return not (self.reach.stays or self.reach.lands - self.misplaced)
        # Fargate takes a pod by its profile, whatever the pod tolerates.
        virtual = self.exempt_as(Exemption.VIRTUAL)
        return self.workload.replicas == 0 or not (self.reached or virtual & self.reach.equipped)

    def unmet(self, entries: Iterable[Toleration], taints: Iterable[Taint]) -> frozenset[Taint]:
        """The taints that would keep it off if it had these entries."""
        every = frozenset(taints)
        first = first_matches(entries, every)
        return every.difference(t for t in first if not self._must_stay or endures([first[t]], t))

    def taints_met_on(self, pool: Pool) -> tuple[Taint, ...]:
        """Startup taints block only the workload that a new node waits for."""
        if not self.policy.starts(pool):
            return pool.hard_taints
        return (*pool.hard_taints, *(taint for taint in pool.startup_taints if taint.hard))

    def exempt_as(self, why: Exemption) -> PoolNames:
        return dict(self.exempt).get(why, frozenset())

    def not_exempt(self, pools: PoolNames) -> PoolNames:
        return pools.difference(*(names for _, names in self.exempt))

    def outlook(self, pool: str) -> Cell:
        """Its cell, with the other agents taken into account."""
        cell = self.cell(pool)
        if pool in self.uncovered and cell in (Cell.UNSELECTED, Cell.MAYBE):
            return Cell.UNCOVERED
        return Cell.BLOCKED if pool in self.blocked and cell in (Cell.RUNS, Cell.MAYBE) else cell

    def cell(self, pool: str) -> Cell:
        """By its own selector and tolerations, never `BLOCKED` or `UNCOVERED`. JSON gives this."""
        for names, cell in (
            (self.gaps, Cell.GAP),
            (self.accepted, Cell.ACCEPTED),
            (self.leaks, Cell.LEAK),
            (self.undecided, Cell.UNDECIDED),
            (self.misplaced, Cell.MISPLACED),
        ):
            if pool in names:
                return cell
        if pool in self.reached:
            return Cell.RUNS if pool in self.reach.certain else Cell.MAYBE
        return Cell.TAINTED if pool in self.reach.equipped else Cell.UNSELECTED
