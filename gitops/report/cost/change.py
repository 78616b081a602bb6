"""What a change does to the monthly bill, for the terminal, Markdown and JSON."""

from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal

from gitops.cost.amounts import Amount, monthly_range, sum_if_known
from gitops.model.pools import Pool, money
from gitops.model.wording import counted, listed
from gitops.planner.compare.comparison import Comparison, PoolChange
from gitops.report.accepting import Quote
from gitops.report.causes import ClusterRow, gathered
from gitops.report.cost.bill import exposure_words
from gitops.report.cost.data import cents, exposure_data
from gitops.report.data import Data

_Bounds = tuple[Decimal | None, ...]
"""The lower bound and the upper."""


def cost_summary(comparison: Comparison) -> str:
    """Figures alone, so it needs no quoting. Empty if no pool changes in price or size."""
    shifts, unpriced = _shifts(comparison)
    parts = [_shift_words(currency, bounds) for currency, bounds in shifts.items()]
    if unpriced:
        parts.append(f"unknown for {counted(len(unpriced), 'pool')} without a price")
    return f"Monthly cost: {'; '.join(parts)}." if parts else ""


def cost_lines(comparison: Comparison, quote: Quote = str, verbose: bool = False) -> Iterator[str]:
    def prices(change: PoolChange) -> str:
        before, after = (
            monthly_range(pool) if pool else "nothing" for pool in (change.before, change.after)
        )
        return f"{after} (was {before})"

    repriced = (
        ClusterRow(one, one.cluster, prices(one), one.name) for one in _repriced(comparison)
    )
    for same, where in gathered(repriced, quote, verbose):
        names = listed(dict.fromkeys(quote(change.name) for change in same))
        yield f"{names}{where}: {'each ' * (len(same) > 1)}{prices(same[0])}."
    then, now = comparison.exposure
    if then != now:
        yield f"Leaks can hold {exposure_words(now)} (was {exposure_words(then)})."


def cost_change_data(comparison: Comparison) -> Data:
    shifts, unpriced = _shifts(comparison)
    before, after = map(exposure_data, comparison.exposure)
    return {
        "monthly": [
            {"currency": currency, "lowerBound": cents(least), "upperBound": cents(most)}
            for currency, (least, most) in shifts.items()
        ],
        "unpriced": [{"cluster": change.cluster, "name": change.name} for change in unpriced],
        "exposure": {"before": before, "after": after},
    }


def _repriced(comparison: Comparison) -> list[PoolChange]:
    def basis(pool: Pool | None) -> object:
        if pool is None:
            return None
        machines = pool.instance_types, pool.instance_families, pool.capacities, pool.max_price
        return pool.min_size, pool.max_size, pool.cost or machines

    # Against a base that could not be judged, the whole bill would seem new.
    changes = comparison.pools if comparison.base_judged else ()
    return [change for change in changes if basis(change.before) != basis(change.after)]


def _shifts(comparison: Comparison) -> tuple[dict[str, _Bounds], list[PoolChange]]:
    """How each currency's bounds move, and the pools that lack a price on either side."""
    terms: dict[str, list[_Bounds]] = defaultdict(list)
    unpriced = []
    for change in _repriced(comparison):
        sides = [(sign, p) for sign, p in ((-1, change.before), (1, change.after)) if p]
        if not all(pool.cost for _, pool in sides):
            unpriced.append(change)
            continue
        for sign, pool in sides:
            amount = monthly_range(pool)
            terms[str(amount.currency)].append(_signed(sign, amount, change))
    sums = {code: tuple(map(sum_if_known, zip(*terms[code], strict=True))) for code in terms}
    return dict(sorted(sums.items())), unpriced


def _signed(sign: int, amount: Amount, change: PoolChange) -> _Bounds:
    """A bound that is unknown on both sides has not moved, if its size and price have not."""
    before, after = change.before, change.after
    least, most = (None if bound is None else sign * bound for bound in amount.bounds)
    if before and after and before.cost == after.cost:
        least = Decimal() if before.min_size == after.min_size else least
        most = Decimal() if before.max_size == after.max_size else most
    return least, most


def _shift_words(currency: str, bounds: _Bounds) -> str:
    def signed(amount: Decimal | None) -> str:
        if amount is None:
            return "an unknown change"
        sign = "+" if amount > 0 else "-"
        return f"{sign}{money(abs(amount), currency)}" if amount else "no change"

    least, most = map(signed, bounds)
    where = "" if any(bounds) else f" in {currency}"
    if least == most:
        return least + where
    return f"{least}{where} at the lower bound, {most} at the upper"
