import pytest

from gitops.live.assignment import read_node
from gitops.live.audit import audit
from tests.support.builders import (
    DB_TAINT,
    GPU_TAINT,
    daemonset,
    db_pool,
    deployment,
    exists,
    gpu_pool,
    pool,
)
from tests.support.snapshots import against, codes, node, snapshot

AGENT = daemonset(tolerations=[exists("nvidia.com/gpu"), exists("dedicated")])


@pytest.fixture
def fleet(fleet):
    return fleet.pools(pool(), gpu_pool(), db_pool()).manifests(AGENT)


def test_a_heartbeat_or_a_cordon_is_no_change():
    beating = node("a", "gpu", GPU_TAINT, "node.kubernetes.io/unschedulable:NoSchedule")
    beating["metadata"]["resourceVersion"] = "2"
    beating["status"] = {"conditions": [{"type": "Ready"}], "capacity": {"memory": "1Ki"}}
    assert read_node(beating) == read_node(node("a", "gpu", GPU_TAINT))
    assert read_node(beating) != read_node(node("a", "gpu"))


@pytest.mark.parametrize(
    ("live", "home"),
    [
        (node("a", "gpu", GPU_TAINT), "gpu"),
        (node("a"), "general"),
        (node("a", None, GPU_TAINT), "gpu"),
        (node("a", "db-2031", DB_TAINT, labels={"role": "db"}), "db"),
        (node("a", "general", "node.cilium.io/agent-not-ready:NoExecute"), "general"),
    ],
)
def test_a_node_finds_its_pool_by_name_labels_or_taints(fleet, live, home):
    plan = against(fleet, AGENT, live)
    assert (plan.live.nodes, plan.findings) == ({home: 1}, ())


@pytest.mark.parametrize(
    ("live", "said"),
    [
        (node("a", "general", "x=1:NoSchedule"), "taint x=1:NoSchedule. agent cannot start there"),
        (node("a", "gpu"), f"has no taint {GPU_TAINT}"),
        (node("a", None, labels={"role": "db"}), f"has no taint {DB_TAINT}"),
        (node("a", "db", DB_TAINT, labels={"role": "web"}), "label role=web in place of db"),
    ],
)
def test_nodes_that_differ_from_their_pool(fleet, live, said):
    (finding,) = against(fleet, AGENT, live).findings
    assert (finding.code, finding.place.file) == ("pool-drift", "pools/pools.yaml")
    assert said in finding.message


def test_a_missing_label_matters_only_if_something_selects_it(fleet):
    bare, picky = node("a", "db", DB_TAINT), deployment(nodeSelector={"role": "db"})
    assert against(fleet, bare).findings == ()
    assert "no label role=db" in against(fleet, bare, picky).findings[0].message


@pytest.mark.parametrize("live", [node("a", "batch"), node("a", None, "batch=true:NoSchedule")])
def test_an_unknown_pool_comes_with_the_file_that_declares_it(fleet, live):
    (finding,) = against(fleet, AGENT, live).findings
    assert (finding.code, finding.pools) == ("unknown-pool", ("batch",))
    fleet.write("pools/batch.yaml", finding.snippet)
    assert against(fleet, AGENT, live).live.nodes == {"batch": 1}


def test_the_control_plane_and_virtual_nodes_need_no_pool(fleet):
    master = node("a", None, "node-role.kubernetes.io/control-plane:NoSchedule")
    fargate = node("b", None, "eks.amazonaws.com/compute-type=fargate:NoSchedule")
    assert against(fleet, AGENT, master, fargate).findings == ()


def test_an_audit_does_not_blame_a_service_for_a_pool_that_has_no_nodes():
    running = {"status": {"replicas": 1}}
    waiting = deployment("model", requests="nvidia.com/gpu") | running
    elsewhere = deployment("batch", nodeSelector={"role": "batch"}) | running
    blocked = deployment("db", nodeSelector={"role": "db"}) | running
    nodes = node("a", "general"), node("b", "db", DB_TAINT, labels={"role": "db"})
    plan = audit(snapshot(*nodes, waiting, elsewhere, blocked))
    assert codes(plan.findings) == [("unschedulable", "db")]


def test_an_audit_knows_which_pool_a_pinned_daemonset_is_on():
    nodes = node("a", "general"), node("b", "db", DB_TAINT)
    pinned = (daemonset(host, nodeSelector={"kubernetes.io/hostname": host}) for host in "ab")
    assert codes(audit(snapshot(*nodes, *pinned)).findings) == [("gap", "b")]


def test_an_agent_that_git_says_is_blocked_is_so_in_the_cluster(fleet):
    labelled = {"nvidia.com/gpu.present": "true"}
    plugin = daemonset("plugin", nodeSelector=labelled, tolerations=[exists()])
    fleet.manifests(plugin, daemonset("nfd-worker"))
    (seen,) = against(fleet, plugin, node("a", "gpu", GPU_TAINT)).live.sightings
    assert seen.coverage.outlook("gpu") == "blocked"
