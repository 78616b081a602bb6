import pytest

from tests.support.builders import (
    DB_TAINT,
    GPU_TAINT,
    db_pool,
    deployment,
    equal,
    exists,
    gpu_pool,
    pool,
)

CUSTOMARY = [
    exists("CriticalAddonsOnly"),
    exists("node-role.kubernetes.io/control-plane", "NoSchedule"),
    exists("node.cloudprovider.kubernetes.io/uninitialized", "NoSchedule"),
    exists("node.kubernetes.io/network-unavailable", "NoSchedule"),
    exists("node.kubernetes.io/not-ready", "NoSchedule"),
]


def narrowed(fleet, *pools, entries=None, name="web", code=0, **pod):
    service = deployment(name, tolerations=entries or [exists()], **pod)
    fleet.pools(*pools).manifests(service).sync(code=code)
    return fleet.tolerations()[name]


def beyond_custom(entries):
    return [entry for entry in entries if entry not in CUSTOMARY]


def test_a_leak_names_the_monthly_price_of_the_node(fleet):
    fleet.pools(pool(), gpu_pool()).manifests(deployment(tolerations=[exists()]))

    (finding,) = fleet.plan().findings

    assert (finding.code, finding.severity, finding.pools) == ("leak", "error", ("gpu",))
    assert "$19,856 a month" in finding.message


def test_a_keyless_entry_is_replaced_in_place_and_unmarked(fleet):
    entries = [exists("first"), exists(), exists("last")]

    assert narrowed(fleet, pool(), gpu_pool(), entries=entries) == [
        exists("first"),
        *CUSTOMARY,
        exists("last"),
    ]
    assert "# poolsync" not in fleet.read("manifests/system.yaml")


def test_it_keeps_its_other_pools_and_gets_past_startup_taints(fleet):
    starting = pool(startupTaints=["karpenter.sh/unregistered:NoExecute"])

    assert beyond_custom(
        narrowed(fleet, starting, db_pool(), gpu_pool(), name="cilium-operator")
    ) == [
        exists("dedicated", "NoSchedule"),
        exists("karpenter.sh/unregistered"),
        exists("node.cilium.io/agent-not-ready"),
    ]


def test_no_replacement_reopens_the_pool(fleet):
    gpu = gpu_pool(taints=["dedicated=gpu:NoSchedule"])
    system = pool("big", taints=["CriticalAddonsOnly:NoSchedule"], dedicated=True)

    assert narrowed(fleet, pool(), db_pool(), gpu, system) == [
        equal("dedicated", "db"),
        *CUSTOMARY[1:],
    ]


def test_replacements_allow_no_more_than_the_old_entry(fleet):
    gpu = gpu_pool(taints=["nvidia.com/gpu:NoExecute"])
    others = pool("x", taints=["x:NoExecute"]), db_pool()

    assert narrowed(fleet, pool(), gpu, *others, entries=[exists(None, "NoExecute", 300)]) == [
        exists("CriticalAddonsOnly", "NoExecute", 300),
        exists("x", "NoExecute", 300),
    ]


def test_a_keyless_entry_that_opens_nothing_stays(fleet):
    harmless = exists(None, "NoExecute", 300)

    entries = narrowed(fleet, pool(), gpu_pool(), entries=[harmless, exists(None, "NoSchedule")])

    assert [entry for entry in entries if "key" not in entry] == [harmless]


def test_a_home_that_is_only_maybe_justifies_no_removal(fleet):
    zonal = {"topology.kubernetes.io/zone": "a"}

    assert narrowed(fleet, pool(), gpu_pool(), nodeSelector=zonal, code=1) == [exists()]
    assert narrowed(fleet, pool(labels=zonal), gpu_pool(), nodeSelector=zonal) == CUSTOMARY


def test_pools_with_the_same_taints_cannot_be_told_apart(fleet):
    assert narrowed(fleet, db_pool(), gpu_pool(taints=[DB_TAINT]), code=1) == [exists()]
    assert "a taint of its own" in fleet.plan().findings[0].message


def test_a_leak_through_named_entries_is_a_warning(fleet):
    entries = [exists("nvidia.com/gpu")]

    assert narrowed(fleet, pool(), gpu_pool(), entries=entries) == entries
    assert [(f.code, f.severity) for f in fleet.plan().findings] == [("leak", "warning")]


@pytest.mark.parametrize(
    "pod", [{"requests": "nvidia.com/gpu"}, {"nodeSelector": {"nvidia.com/gpu.present": "true"}}]
)
def test_a_service_that_wants_the_pool_does_not_leak(fleet, pod):
    fleet.pools(pool(), gpu_pool()).manifests(
        deployment(tolerations=[exists("nvidia.com/gpu")], **pod)
    )

    assert fleet.findings() == []


def test_a_rule_excuses_only_the_pools_that_it_names(fleet):
    fleet.configure(rules=[{"match": {}, "runOn": {"pools": ["a"]}}])
    other = gpu_pool("b", taints=[GPU_TAINT, "team=b:NoSchedule"])

    entries = narrowed(fleet, pool(), gpu_pool("a"), other)

    assert beyond_custom(entries) == [exists("nvidia.com/gpu", "NoSchedule")]


def test_an_untainted_dedicated_pool_is_blamed_and_not_its_guests(fleet):
    fleet.pools(pool(), gpu_pool(taints=[])).manifests(deployment())

    assert fleet.findings() == [("untainted", None)]


@pytest.mark.parametrize(
    ("entry", "warned"),
    [
        (exists(), True),
        (exists(None, "NoSchedule"), True),
        (exists(None, "NoExecute"), True),
        (exists(None, "NoExecute", 300), False),
    ],
)
def test_a_keyless_entry_that_defeats_drain_or_failover_is_a_warning(fleet, entry, warned):
    fleet.pools(pool()).manifests(deployment(tolerations=[entry]))

    assert fleet.findings() == [("wildcard", "web")] * warned
