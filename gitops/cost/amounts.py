"""Sums of money that are known only within bounds, and that never mix currencies."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from gitops.model.grouping import grouped
from gitops.model.plan import ClusterPlan
from gitops.model.pools import Cost, Pool, money


@dataclass(frozen=True, slots=True)
class Amount:
    """A monthly cost, between two bounds. A bound that is not known is None, and never zero."""

    least: Decimal | None = None
    most: Decimal | None = None
    currency: str | None = None
    """None where there is no price."""

    @classmethod
    def of(
        cls, cost: Cost | None, fewest: int | Decimal | None, most: int | Decimal | None
    ) -> "Amount":
        """The price of between `fewest` and `most` nodes."""
        if cost is None:
            return cls()
        if not cost.hourly:  # Free nodes cost nothing, however many there are.
            return cls(Decimal(), Decimal(), cost.currency)
        lowest = Decimal() if fewest == 0 else cost.least_monthly
        return cls(
            None if fewest is None or lowest is None else fewest * lowest,
            None if most is None else most * cost.monthly,
            cost.currency,
        )

    def __str__(self) -> str:
        if self.currency is None:
            return "unknown"
        least, most = (None if x is None else money(x, self.currency) for x in self.bounds)
        if least and most:
            return least if least == most else f"{least} to {most}"
        if most:
            return f"at most {most}" if self.most else most
        return f"at least {least}" if self.least else "no upper bound"

    @property
    def bounds(self) -> tuple[Decimal | None, Decimal | None]:
        return self.least, self.most


def monthly_range(pool: Pool) -> Amount:
    return Amount.of(pool.cost, pool.min_size, pool.max_size)


@dataclass(frozen=True, slots=True)
class Total:
    """A sum of monthly costs, with each currency kept apart."""

    amounts: tuple[Amount, ...] = ()
    """One for each currency."""
    unpriced: int = 0
    """How many of its parts have no price, and so are not in `amounts`."""

    @classmethod
    def of(cls, parts: Iterable[Amount]) -> "Total":
        by_currency = grouped((part.currency, part) for part in parts)
        unpriced = len(by_currency.pop(None, ()))
        return cls(
            tuple(_sum(by_currency[code]) for code in sorted(by_currency, key=str)), unpriced
        )


def total_of(clusters: Iterable[ClusterPlan]) -> Total:
    """Of all their pools."""
    return Total.of(monthly_range(pool) for cluster in clusters for pool in cluster.pools)


def sum_if_known(terms: Sequence[Decimal | None]) -> Decimal | None:
    return None if None in terms else sum(filter(None, terms), Decimal())


def _sum(parts: list[Amount]) -> Amount:
    """The lower bounds that are known still bound the sum. One missing upper bound leaves none."""
    floors = [part.least for part in parts if part.least is not None]
    least = sum(floors, Decimal()) if floors else None
    return Amount(least, sum_if_known([part.most for part in parts]), parts[0].currency)
