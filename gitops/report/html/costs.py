"""The page's costs. A total always comes with the price of a node, which findings quote."""

from collections import Counter
from collections.abc import Iterable

from gitops.cost.amounts import Amount, monthly_range
from gitops.cost.exposure import Leak
from gitops.model.grouping import grouped
from gitops.model.pools import Pool, money
from gitops.model.wording import listed, pools_named
from gitops.report.cost.bill import Bill, exposure_words, size_words, total_words
from gitops.report.cost.data import cents
from gitops.report.data import Data


def costs(bill: Bill) -> Data:
    """What has no price has no bar."""
    pools = {pool.name: pool for pool in bill.cluster.pools}
    leaks = []
    namesakes = Counter(leak.workload.ref.name for leak in bill.leaks)
    for leak in bill.leaks:
        ref, nodes = leak.workload.ref, leak.exposure.nodes
        name = ref.name if namesakes[ref.name] == 1 else str(ref)
        count = "any number" if nodes is None else f"at most {nodes:,}"
        reached = [pools[name] for name in leak.pools]
        # Each currency has a bar, but the count is of all its nodes.
        count += " in all" * (len({pool.cost and pool.cost.currency for pool in reached}) > 1)
        leaks += [_bar(name, count, reached, amount) for amount in leak.exposure.monthly.amounts]
    unpriced = [name for name, pool in pools.items() if not pool.cost]
    return {
        "pools": [
            _bar(pool.name, size_words(pool), [pool], monthly_range(pool))
            for pool in pools.values()
            if pool.cost
        ],
        "unpriced": pools_named(unpriced, 12) if unpriced else None,
        "total": total_words(bill.total),
        "leaks": leaks,
        "exposure": exposure_words(bill.exposure) if bill.leaks else None,
    }


def node_price(pool: Pool) -> str:
    """By the month. Empty if it has none."""
    return listed(_dearest([pool]).values())


def leak_cost(leak: Leak) -> Data:
    words = f"On {pools_named(leak.pools)}, this leak can hold {exposure_words(leak.exposure)}."
    return {"pools": [*leak.pools], "words": words}


def _dearest(pools: Iterable[Pool]) -> dict[str | None, str]:
    """The monthly price of one of their nodes, in each currency."""
    prices: dict[str | None, str] = {}
    for code, those in grouped((p.cost.currency, p.cost) for p in pools if p.cost).items():
        most = max(cost.monthly for cost in those)
        exact = all(cost.least_monthly == most for cost in those)
        prices[code] = f"{'' if exact else 'up to '}{money(most, code)}"
    return prices


def _bar(name: str, nodes: str, pools: Iterable[Pool], amount: Amount) -> Data:
    least, most = map(cents, amount.bounds)
    detail = f"nodes: {nodes}, {_dearest(pools)[amount.currency]} each"
    about = {"name": name, "detail": detail, "words": str(amount)}
    return about | {"least": least, "most": most, "currency": amount.currency}
