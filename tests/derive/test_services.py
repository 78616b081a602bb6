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

GPU = "nvidia.com/gpu"


def synced(fleet, service, *pools, code=0, **settings):
    fleet.pools(*pools).manifests(service).configure(**settings).sync(code=code)
    return fleet.tolerations()[service["metadata"]["name"]]


def test_one_home_is_enough(fleet):
    assert fleet.pools(pool(), db_pool(), gpu_pool()).manifests(deployment()).findings() == []


def test_a_request_opens_its_resource_key_and_the_pools_opens(fleet):
    gpu = gpu_pool(
        taints=[GPU_TAINT, "sku=gpu:NoSchedule"], gpu={"vendor": "nvidia", "opens": ["sku"]}
    )

    assert synced(fleet, deployment(requests=GPU), pool(), gpu) == [
        exists(GPU, "NoSchedule"),
        equal("sku", "gpu"),
    ]


def test_a_slice_of_a_gpu_opens_the_vendors_taint(fleet):
    service = deployment(requests="nvidia.com/mig-1g.5gb")

    assert synced(fleet, service, pool(), gpu_pool()) == [exists(GPU, "NoSchedule")]


@pytest.mark.parametrize(
    ("providers", "setting", "needed"),
    [
        (("eks", "eks"), None, False),
        (("eks", None), None, True),
        (("eks", "eks"), False, True),
        ((None, None), True, False),
    ],
)
def test_the_api_server_may_add_the_resources_entry_itself(fleet, providers, setting, needed):
    pools = pool(provider=providers[0]), gpu_pool(provider=providers[1])

    entries = synced(fleet, deployment(requests=GPU), *pools, extendedResourceToleration=setting)

    assert bool(entries) is needed


def test_a_tenants_pool_takes_a_rule_and_the_finding_gives_it(fleet):
    dear = gpu_pool("a", taints=[GPU_TAINT, "team=a:NoSchedule"])
    cheap = gpu_pool("b", taints=[GPU_TAINT, "team=b:NoSchedule"], cost={"hourly": 1})
    assert synced(fleet, deployment(requests=GPU), pool(), dear, cheap, code=1) == []
    (finding,) = fleet.plan().findings
    assert (finding.code, finding.pools, finding.fixable) == ("unschedulable", ("b", "a"), False)

    fleet.write("poolsync.yaml", fleet.read("poolsync.yaml") + finding.snippet).sync()

    assert fleet.tolerations()["web"] == [exists(GPU, "NoSchedule"), equal("team", "b")]


def test_a_selector_that_picks_a_pool_out_opens_it(fleet):
    spot = db_pool("db-spot", taints=[DB_TAINT, "spot:NoSchedule"])

    assert synced(fleet, deployment(nodeSelector={"role": "db"}), pool(), spot, db_pool()) == [
        equal("dedicated", "db")
    ]


@pytest.mark.parametrize(
    ("selector", "pools"),
    [
        ({}, [db_pool()]),
        ({"topology.kubernetes.io/zone": "a"}, [db_pool()]),
        ({"kubernetes.io/os": "linux"}, [db_pool(), pool("win", os="windows")]),
        ({"role": "db"}, [db_pool(), db_pool("replicas")]),
        ({"role": "db"}, [pool(), db_pool(), db_pool("theirs", taints=["team=x:NoSchedule"])]),
    ],
    ids=["no selector", "only a zone", "only the system", "every pool", "two tenants"],
)
def test_a_selector_that_picks_nothing_out_opens_nothing(fleet, selector, pools):
    assert synced(fleet, deployment(nodeSelector=selector), *pools, code=1) == []
    assert fleet.findings() == [("unschedulable", "web")]


def test_a_selector_that_admits_no_pool_is_only_a_warning(fleet):
    service = deployment(requests=GPU, nodeSelector={"pool": "elsewhere"})

    assert fleet.pools(pool(), gpu_pool()).manifests(service).findings() == [("no-pool", "web")]


def test_a_catalogued_resource_must_exist_and_an_unknown_one_may(fleet):
    services = (
        deployment("amd", requests="amd.com/gpu"),
        deployment("odd", requests="example.com/x"),
    )

    assert fleet.pools(pool(), gpu_pool()).manifests(*services).findings() == [
        ("unschedulable", "amd")
    ]


def test_the_operator_that_clears_a_startup_taint_tolerates_it_on_one_home(fleet):
    taint = "node.cilium.io/agent-not-ready=true:NoExecute"
    pools = pool("a", startupTaints=[taint]), pool("b", startupTaints=[taint, "x:NoSchedule"])

    assert synced(fleet, deployment("cilium-operator"), *pools) == [
        equal("node.cilium.io/agent-not-ready", "true", "NoExecute")
    ]


def test_gke_adds_the_arm_entry_to_a_service_that_selects_arm(fleet):
    service = deployment(nodeSelector={"kubernetes.io/arch": "arm64"})

    assert (
        synced(fleet, service, pool(arch="amd64"), pool("arm", provider="gke", arch="arm64")) == []
    )


def test_a_selector_that_only_rules_out_some_other_pool_opens_no_tenants_gpus(fleet):
    service = deployment(requests=GPU, nodeSelector={"kubernetes.io/arch": "amd64"})
    theirs = gpu_pool(taints=[GPU_TAINT, "team=research:NoSchedule"])

    assert synced(fleet, service, pool(), pool("arm", arch="arm64"), theirs, code=1) == []


def test_a_windows_pool_is_not_suggested_to_a_service_that_does_not_select_it(fleet):
    windows = pool("win", os="windows", taints=["os=windows:NoSchedule"], cost={"hourly": 0.1})

    (finding,) = fleet.pools(db_pool(), windows).manifests(deployment()).plan().findings

    assert finding.pools == ("db",)
