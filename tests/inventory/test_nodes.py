from gitops.catalog.catalog import built_in
from gitops.inventory.nodes import group_nodes
from gitops.inventory.provider_defaults import completed
from gitops.model.pools import Gpu
from gitops.model.selectors import Label
from gitops.model.taints import Taint

GKE = "cloud.google.com/gke-nodepool"


def node(name, labels=None, taints=(), capacity=None):
    entries = [
        {"key": t.key, "value": t.value, "effect": t.effect} for t in map(Taint.parse, taints)
    ]
    return {
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
        "spec": {"taints": entries},
        "status": {"capacity": {"cpu": "4", **(capacity or {})}},
    }


def grouped(*nodes):
    return {group.pool.name: group for group in group_nodes(iter(nodes), built_in())}


def test_a_label_names_the_pool():
    assert list(grouped(node("a", {GKE: "web"}))) == ["web"]
    assert list(grouped(node("a", {"agentpool": "x", "karpenter.sh/nodepool": "gpu"}))) == ["gpu"]
    assert list(grouped(node("a", {"team": "web"}))) == ["untainted"]


def test_temporary_and_condition_taints_are_not_the_pools():
    taints = [
        "node.kubernetes.io/os=windows:NoSchedule",
        "node.kubernetes.io/unschedulable:NoSchedule",
        "node.kubernetes.io/disk-pressure:NoSchedule",
        "node.cilium.io/agent-not-ready=true:NoExecute",
        "ToBeDeletedByClusterAutoscaler=1700000000:NoSchedule",
        "eks.amazonaws.com/nodegroup=unschedulable:NoSchedule",
    ]
    group = grouped(node("a", {GKE: "win"}, taints))["win"]
    assert [str(taint) for taint in group.pool.taints] == taints[:1]
    assert (group.pool.provider, group.uneven) == ("gke", {})


def test_a_taint_on_few_nodes_is_uneven_and_not_the_pools():
    nodes = [node(name, {GKE: "web"}) for name in "ab"]
    group = grouped(*nodes, node("c", {GKE: "web"}, ["repair:NoSchedule"]))["web"]
    assert group.pool.taints == ()
    assert group.uneven == {Taint.parse("repair:NoSchedule"): ("c",)}


def test_labels_that_differ_stay_open():
    pool = grouped(
        node("a", {GKE: "web", "zone": "1", "canary": "yes"}), node("b", {GKE: "web", "zone": "2"})
    )["web"].pool
    assert pool.labels == {GKE: "web"}
    assert pool.label("zone") == Label(frozenset("12"))
    assert pool.label("canary") == Label(frozenset(["yes"]), always=False)


def test_nodes_without_such_a_label_are_grouped_by_taints():
    groups = grouped(
        node("a"),
        node("b", taints=["node.kubernetes.io/not-ready:NoExecute"]),
        node("c", taints=["dedicated=db:NoSchedule"]),
        node("d", {"node-role.kubernetes.io/control-plane": ""}),
    )
    assert {name: group.nodes for name, group in groups.items()} == {
        "untainted": ("a", "b"),
        "dedicated-db": ("c",),
        "control-plane": ("d",),
    }


def test_different_pools_never_share_a_name():
    groups = grouped(
        node("a", {"karpenter.sh/nodepool": "default"}),
        node("b", {"eks.amazonaws.com/nodegroup": "default"}),
        node("c", taints=["db:NoSchedule"]),
        node("d", taints=["db:NoExecute"]),
    )
    assert len(groups) == 4
    assert {"karpenter/default", "eks/default"} < groups.keys()


def test_nodes_show_all_that_the_provider_added():
    labels = {GKE: "gpu", "cloud.google.com/gke-spot": "true"}
    group = grouped(node("a", labels, capacity={"nvidia.com/gpu": "2"}))["gpu"]
    pool = completed(group.pool, built_in())
    assert (pool.gpu, pool.capacity, pool.taints) == (Gpu("nvidia", None, 2), "spot", ())
