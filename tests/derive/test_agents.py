import pytest
import yaml

from tests.support.builders import (
    GPU_TAINT,
    affinity,
    daemonset,
    db_pool,
    deployment,
    equal,
    exists,
    gpu_pool,
    pool,
    resource,
)

CILIUM = "node.cilium.io/agent-not-ready"


def synced(fleet, agent, *pools, code=0, **settings):
    fleet.pools(pool(), *pools).manifests(agent).configure(**settings).sync(code=code)
    return fleet.tolerations()[agent["metadata"]["name"]]


def rule(run_on, **match):
    return [{"match": match, "runOn": run_on}]


def test_an_agent_gets_one_sorted_entry_for_each_key_and_effect(fleet):
    ci = pool("ci", taints=["dedicated=ci:NoSchedule", "a:NoExecute"])

    assert synced(fleet, daemonset(), gpu_pool(), db_pool(), ci) == [
        exists("a", "NoExecute"),
        exists("dedicated", "NoSchedule"),
        exists("nvidia.com/gpu", "NoSchedule"),
    ]


def test_one_finding_names_all_the_pools_that_it_misses(fleet):
    (finding,) = fleet.pools(gpu_pool(), db_pool()).manifests(daemonset()).plan().findings

    assert (finding.code, finding.pools, finding.fixable) == ("gap", ("db", "gpu"), True)


@pytest.mark.parametrize(
    "exempt",
    [
        pool("soft", taints=["a:PreferNoSchedule"]),
        pool("starting", startupTaints=["karpenter.sh/unregistered:NoExecute"]),
        pool("fargate", taints=["eks.amazonaws.com/compute-type=fargate:NoSchedule"]),
        pool("virtual", taints=["virtual-kubelet.io/provider=azure:NoSchedule"]),
        pool("windows", os="windows", taints=["os=windows:NoSchedule"]),
        pool("masters", taints=["node-role.kubernetes.io/control-plane:NoSchedule"]),
        pool("leaving", taints=["phaseout:NoSchedule", "a:NoSchedule"]),
        pool("cordoned", taints=["node.kubernetes.io/unschedulable:NoSchedule"]),
    ],
    ids=lambda exempt: exempt["metadata"]["name"],
)
def test_some_pools_ask_for_nothing(fleet, exempt):
    fleet.pools(pool(), exempt).manifests(daemonset()).configure(ignoreTaints=["phaseout"])

    assert fleet.findings() == []


def test_a_windows_pool_counts_for_an_agent_that_selects_it(fleet):
    agent = daemonset(nodeSelector={"kubernetes.io/os": "windows"})
    windows = pool("win", os="windows", taints=["os=windows:NoSchedule"])

    assert synced(fleet, agent, windows, db_pool()) == [exists("os", "NoSchedule")]


def test_a_control_plane_pool_counts_once_a_rule_names_it(fleet):
    key = "node-role.kubernetes.io/control-plane"
    masters = pool("masters", taints=[f"{key}:NoSchedule"])

    assert synced(fleet, daemonset(), masters, rules=rule("all")) == []
    assert synced(fleet, daemonset(), masters, rules=rule({"pools": ["*"]})) == [
        exists(key, "NoSchedule")
    ]


def test_an_architecture_waits_for_a_selector_or_a_rule(fleet):
    arm = pool("arm", provider="gke", arch="arm64")
    entry = exists("kubernetes.io/arch", "NoSchedule")
    both = affinity([("kubernetes.io/arch", "In", "amd64", "arm64")])

    assert synced(fleet, daemonset(), arm) == []
    assert fleet.findings() == [("undecided", "agent")]
    assert synced(fleet, daemonset(affinity=both), arm) == [entry]
    assert synced(fleet, daemonset(), arm, rules=rule("all")) == [entry]


def test_an_ingress_keeps_its_pools_and_the_rule_that_it_suggests_works(fleet):
    assert synced(fleet, daemonset("ingress-nginx-controller"), db_pool()) == []
    (finding,) = fleet.plan().findings
    assert (finding.code, finding.pools) == ("undecided", ("db",))

    fleet.write("poolsync.yaml", fleet.read("poolsync.yaml") + finding.snippet)

    assert fleet.findings() == []


def test_an_accelerator_agent_goes_to_its_vendors_pools_only(fleet):
    amd = gpu_pool("amd", gpu={"vendor": "amd"}, taints=["amd.com/gpu:NoSchedule"])
    agent = daemonset("metrics", image="nvcr.io/nvidia/k8s/dcgm-exporter:4@sha256:00")

    assert synced(fleet, agent, gpu_pool(), amd, db_pool()) == [
        exists("nvidia.com/gpu", "NoSchedule")
    ]


def test_the_entry_is_equal_where_exists_would_open_another_pool(fleet):
    gpu = gpu_pool(taints=["dedicated=gpu:NoSchedule", "spot:NoSchedule"])
    others = pool("ci", taints=["dedicated=ci:NoSchedule"]), pool("x", taints=["spot=1:NoExecute"])

    assert synced(fleet, daemonset("dcgm-exporter"), gpu, *others) == [
        equal("dedicated", "gpu"),
        exists("spot", "NoSchedule"),
    ]


def test_maybe_counts_as_admitted_and_an_unknown_label_as_absent(fleet):
    zonal = daemonset(nodeSelector={"topology.kubernetes.io/zone": "a"})

    assert synced(fleet, zonal, db_pool()) == [exists("dedicated", "NoSchedule")]
    assert synced(fleet, daemonset(nodeSelector={"zone": "a"}), db_pool()) == []
    assert fleet.findings() == [("no-pool", "agent")]


@pytest.mark.parametrize(
    "idle",
    [
        daemonset(nodeSelector={"kubernetes.io/os": "windows"}),
        daemonset(nodeSelector={"nvidia.com/gpu.present": "true"}),
        daemonset("neuron-monitor", nodeSelector={"accelerator": "neuron"}),
    ],
)
def test_an_agent_for_hardware_that_the_fleet_lacks_is_quiet(fleet, idle):
    assert fleet.pools(pool(), db_pool()).manifests(idle).findings() == []


def test_a_permanent_entry_goes_before_a_timed_one_and_is_not_a_repeat(fleet):
    timed, late = exists(None, "NoExecute", 300), exists("db", "NoExecute")
    agent = daemonset(tolerations=[exists("mine"), timed, late])

    assert synced(fleet, agent, pool("db", taints=["db=x:NoExecute"])) == [
        exists("mine"),
        equal("db", "x", "NoExecute"),
        timed,
        late,
    ]


def test_the_agent_that_clears_a_startup_taint_tolerates_all_of_that_pool(fleet):
    starting = db_pool(startupTaints=[f"{CILIUM}:NoExecute", "warming:NoSchedule"])
    rules = [{"match": {"name": "warmer"}, "clears": ["warming"]}]
    fleet.pools(starting).manifests(daemonset("cilium"), daemonset("warmer"), daemonset("logs"))

    fleet.configure(rules=rules).sync()

    lasting = exists("dedicated", "NoSchedule")
    everything = [lasting, exists(CILIUM, "NoExecute"), exists("warming", "NoSchedule")]
    assert fleet.tolerations() == {"cilium": everything, "warmer": everything, "logs": [lasting]}
    assert fleet.findings() == []


def test_a_startup_taint_that_nothing_clears_is_a_warning(fleet):
    fleet.pools(pool(startupTaints=["warming:NoSchedule"])).manifests(daemonset())

    (finding,) = fleet.plan().findings

    assert (finding.code, finding.place.file) == ("startup-taint", "pools/pools.yaml")
    assert "clears: [warming]" in finding.message


def test_a_runtime_class_helps_a_service_and_comes_too_late_for_a_daemonset(fleet):
    sandbox = resource("node.k8s.io/v1", "RuntimeClass", "sandbox")
    sandbox["scheduling"] = {"nodeSelector": {"role": "db"}, "tolerations": [exists("dedicated")]}
    fleet.pools(pool(), db_pool(), gpu_pool())
    fleet.manifests(
        sandbox, daemonset(runtimeClassName="sandbox"), deployment(runtimeClassName="sandbox")
    )

    (finding,) = fleet.plan().findings

    assert (finding.workload.name, finding.pools) == ("agent", ("db",))


def test_a_labeller_follows_the_agents_that_wait_for_it(fleet):
    plugin = daemonset("plugin", nodeSelector={"nvidia.com/gpu.present": "true"})
    fleet.pools(pool(), gpu_pool(), db_pool()).manifests(plugin, daemonset("nfd-worker"))

    fleet.configure(rules=rule({"pools": ["general"]}, name="nfd-worker")).sync()
    assert fleet.findings() == [("blocked", "plugin")]

    fleet.configure(rules=rule("keep", name="nfd-worker")).sync()
    assert fleet.tolerations()["nfd-worker"] == [exists("nvidia.com/gpu", "NoSchedule")]


def test_a_rule_cannot_overrule_a_selector(fleet):
    agent = daemonset(nodeSelector={"role": "db"})
    assert synced(fleet, agent, db_pool(), gpu_pool(), rules=rule({"pools": ["gpu"]}), code=1) == []

    (finding,) = fleet.plan().findings

    assert (finding.code, finding.pools, finding.fixable) == ("gap", ("gpu",), False)


def test_a_rule_that_matches_no_pool_is_reported(fleet):
    fleet.pools(pool()).manifests(daemonset()).configure(rules=rule({"pools": ["egde"]}))

    assert fleet.findings() == [("no-pool", "agent")]


def test_the_first_matching_rule_wins(fleet):
    rules = [*rule("ignore", kind="daemonset", namespace="sys*"), *rule("all")]

    assert synced(fleet, daemonset(), pool("x", taints=[GPU_TAINT]), rules=rules) == []


def test_a_list_that_the_api_server_refuses_is_left_to_its_owner(fleet):
    wrong = {"key": "dedicated", "operator": "Exists", "effect": "NO_SCHEDULE"}

    assert synced(fleet, daemonset(tolerations=[wrong]), db_pool(), code=1) == [wrong]
    assert fleet.findings() == [("invalid", "agent"), ("gap", "agent")]


def test_an_agent_that_selects_only_the_control_plane_and_misses_it_is_undecided(fleet):
    key = "node-role.kubernetes.io/control-plane"
    masters = pool("masters", labels={key: ""}, taints=[f"{key}:NoSchedule"])

    assert synced(fleet, daemonset(nodeSelector={key: ""}), masters) == []
    assert fleet.findings() == [("undecided", "agent")]


def test_an_entry_for_another_pool_does_not_open_an_ignored_one(fleet):
    old = pool("old", taints=["dedicated=old:NoSchedule", "retiring:PreferNoSchedule"])

    assert synced(fleet, daemonset(), db_pool(), old, ignoreTaints=["retiring"]) == [
        equal("dedicated", "db")
    ]


def test_an_agent_that_a_rule_keeps_off_dedicated_pools_leaks_and_still_loses_none(fleet):
    agent = daemonset(tolerations=[exists()])

    assert synced(fleet, agent, gpu_pool(), rules=rule("general"), code=1) == [exists()]
    assert fleet.findings() == [("leak", "agent")]


def test_a_misspelled_pool_among_others_in_a_rule_is_reported(fleet):
    rules = rule({"pools": ["general", "gpuu", "edge-*"]})
    fleet.pools(pool(), gpu_pool()).manifests(daemonset()).configure(rules=rules)

    (finding,) = fleet.plan().findings

    assert finding.message == 'Its rule names "gpuu", which is no pool. Did you mean gpu?'


def test_a_suggested_rule_with_long_names_fits_the_terminal(fleet):
    name = "ingress-nginx-controller-for-internal-traffic"
    fleet.pools(pool(), db_pool()).manifests(daemonset(name))

    (finding,) = fleet.plan().findings

    assert max(map(len, fleet.run("check").out.splitlines())) <= 80
    assert fleet.configure(**yaml.safe_load(finding.snippet)).findings() == []
