from gitops.derive.admission import grants
from gitops.derive.context import ClusterContext
from tests.support.builders import GPU_TAINT, db_pool, gpu_pool, pool

GPU = "nvidia.com/gpu=*:NoSchedule"
RESEARCH = "team=research:NoSchedule"
OPENING = {"vendor": "nvidia", "opens": ["team"]}


def granted(fleet, *pools, **context):
    (cluster,) = fleet.pools(*pools).plan().clusters
    found = grants(ClusterContext(None, cluster.pools, **context))
    return {str(grant.entry): grant.resources[0] for grant in found}


def test_a_request_earns_its_own_key_and_what_the_pool_opens_but_no_tenants_taint(fleet):
    pools = (
        pool(),
        db_pool(),
        gpu_pool(taints=[GPU_TAINT, RESEARCH, "soft=a:PreferNoSchedule"], gpu=OPENING),
        gpu_pool("other", taints=["nvidia.com/gpu=true:NoSchedule", "team=ads:NoSchedule"]),
        pool("fpga", taints=["example.com/fpga:NoExecute", "node-role.kubernetes.io/x:NoSchedule"]),
    )
    assert granted(fleet, *pools) == {
        GPU: "nvidia.com/gpu",
        RESEARCH: "nvidia.com/gpu",
        "example.com/fpga=*:NoExecute": "example.com/fpga",
    }


def test_a_taint_that_one_pool_opens_is_withheld_if_it_alone_guards_another(fleet):
    opened = gpu_pool(taints=[GPU_TAINT, RESEARCH], gpu=OPENING)
    guarded = gpu_pool("private", taints=[GPU_TAINT, RESEARCH])
    locked = gpu_pool("private", taints=[GPU_TAINT, RESEARCH, "owner=a:NoSchedule"])

    assert set(granted(fleet, opened, guarded)) == {GPU}
    assert set(granted(fleet, opened, locked)) == {GPU, RESEARCH}


def test_a_pool_with_an_ignored_taint_asks_for_nothing(fleet):
    leaving = gpu_pool(taints=[GPU_TAINT, "phaseout:NoSchedule"])
    assert granted(fleet, leaving, ignore_taints=frozenset(["phaseout"])) == {}
