"""One workload against every pool of its cluster: where it belongs, and where it gets."""

from dataclasses import dataclass
from enum import StrEnum

from gitops.model.placement import Pod, PoolNames, Reach
from gitops.model.rules import Rule, RunOn
from gitops.model.workloads import Role, Workload


class Cell(StrEnum):
    RUNS = "runs"
    MAYBE = "maybe"
    """It runs there if a label or resource that the pool cannot decide turns out right."""
    GAP = "gap"
    LEAK = "leak"
    UNDECIDED = "undecided"
    BLOCKED = "blocked"
    """It would run there, but waits for a labeller that does not."""
    TAINTED = "tainted"
    """A taint keeps it off, as it should."""
    UNSELECTED = "unselected"
    """Its selector, or a resource that it requests, keeps it off."""


@dataclass(frozen=True, slots=True)
class Policy:
    run_on: RunOn
    clears: tuple[str, ...] = ()
    rule: Rule | None = None
    """The rule that matched."""

    @property
    def ruled(self) -> bool:
        """Whether `run_on` is its owner's word and not a default."""
        return self.rule is not None and self.rule.run_on is not None


@dataclass(frozen=True, slots=True)
class Coverage:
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

    @property
    def workload(self) -> Workload:
        return self.pod.workload

    @property
    def reached(self) -> PoolNames:
        """A time limit leaves an agent uncovered, but lets a service land."""
        return self.reach.stays if self.workload.role is Role.AGENT else self.reach.lands

    def outlook(self, pool: str) -> Cell:
        """Its cell, with the labellers taken into account."""
        cell = self.cell(pool)
        return Cell.BLOCKED if pool in self.blocked and cell in (Cell.RUNS, Cell.MAYBE) else cell

    def cell(self, pool: str) -> Cell:
        """By its own selector and tolerations, so never `BLOCKED`. JSON gives this."""
        for names, cell in (
            (self.gaps, Cell.GAP),
            (self.leaks, Cell.LEAK),
            (self.undecided, Cell.UNDECIDED),
        ):
            if pool in names:
                return cell
        if pool in self.reached:
            return Cell.RUNS if pool in self.reach.certain else Cell.MAYBE
        return Cell.TAINTED if pool in self.reach.equipped else Cell.UNSELECTED
