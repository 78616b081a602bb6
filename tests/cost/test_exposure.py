from collections import Counter
from decimal import Decimal
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from gitops.cost.exposure import exposure_of
from gitops.model.coverage import Coverage
from gitops.model.placement import Pod
from gitops.model.plan import ClusterPlan
from gitops.model.pools import Cost, Pool
from gitops.model.workloads import Ref, Role, Workload

NAMES = "abc"
SMALL = st.integers(0, 2)


@settings(deadline=None)
@given(
    st.tuples(*[st.tuples(SMALL, SMALL, st.integers(1, 9))] * len(NAMES)),
    st.lists(st.tuples(st.frozensets(st.sampled_from(NAMES), min_size=1), SMALL), max_size=3),
)
def test_it_is_the_dearest_of_all_ways_to_place_the_pods(shapes, services):
    pools = {
        name: Pool(name, min_size=least, max_size=least + room, cost=Cost(Decimal(price)))
        for name, (least, room, price) in zip(NAMES, shapes, strict=True)
    }
    rows = tuple(
        Coverage(Pod.of(Workload(Ref("", "", ""), Role.SERVICE, replicas=n)), None, None, leaks=to)
        for to, n in services
    )
    filled = [
        {name: min(n, pools[name].max_size - pools[name].min_size) for name, n in pods.items()}
        for pods in map(Counter, product(*(to for to, n in services for _ in range(n))))
    ]

    found = exposure_of([ClusterPlan(None, tuple(pools.values()), rows)])

    assert found.nodes == max(sum(nodes.values()) for nodes in filled)
    assert sum(amount.most for amount in found.monthly.amounts) == max(
        sum(count * pools[name].cost.monthly for name, count in nodes.items()) for nodes in filled
    )
