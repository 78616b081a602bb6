"""The pools that a cluster's own charts and overlays deploy."""

import json

import pytest
import yaml

from tests.support.builders import daemonset, exists, gpu_pool, pool, resource, template
from tests.support.deployers import application, checkout, edited, flux_kustomization, helm_release

TAINTS = "/spec/template/spec/taints"


def node_pool(name="batch", key="batch"):
    spec = {"taints": [{"key": key, "effect": "NoSchedule"}]}
    return resource("karpenter.sh/v1", "NodePool", name, template={"spec": spec})


def patch(key):
    operation = {"op": "replace", "path": TAINTS, "value": [{"key": key, "effect": "NoSchedule"}]}
    return {"target": {"kind": "NodePool"}, "patch": json.dumps([operation])}


def pools(fleet, cluster=0):
    plan = fleet.plan()
    assert plan.clusters, plan.findings
    return {p.name: [taint.key for taint in p.taints] for p in plan.clusters[cluster].pools}


@pytest.fixture
def charted(fleet):
    """Its only pool comes from a chart's values."""
    chart = yaml.dump(node_pool(key="{{ .Values.key }}"))
    fleet.manifests(daemonset()).chart(chart, at="charts/nodes").configure(pools=[])
    return fleet.release({"key": "batch"}, name="nodes")


@pytest.fixture
def based(fleet):
    checkout(fleet).pools(pool()).manifests(daemonset()).write("nodes/base/pool.yaml", node_pool())
    return fleet.write("nodes/base/kustomization.yaml", {"resources": ["pool.yaml"]})


def test_a_cluster_whose_only_pool_is_rendered_is_synced_and_shown(charted):
    assert edited(charted) == ["manifests/system.yaml"]
    assert charted.tolerations() == {"agent": [exists("batch", "NoSchedule")]}
    (shown,) = charted.run("pools", "-o", "json").json["pools"]
    assert (shown["name"], shown["file"]) == ("batch", "charts/nodes/templates/all.yaml")


def test_nothing_is_pruned_while_a_source_that_may_render_pools_fails(charted):
    charted.pools(pool()).configure(pools=["pools/"]).sync()
    charted.write("values/nodes.yaml", "key: [")

    plan = charted.plan(prune=True)

    assert ([finding.code for finding in plan.findings], plan.edits) == (["unreadable"], ())
    shown = charted.run("pools")
    assert shown.code == 0
    assert "may render further pools" in shown.said


@pytest.mark.parametrize("kind", [None, "Nodepool"])
def test_nor_while_a_pool_beside_other_workloads_is_mistyped(fleet, kind):
    fleet.pools(pool()).manifests(daemonset()).write("manifests/nodes.yaml", node_pool()).sync()
    other = daemonset("other", tolerations=[exists("batch")])
    fleet.write("manifests/nodes.yaml", other, node_pool() | {"kind": kind})

    plan = fleet.plan(prune=True)

    assert ([finding.code for finding in plan.findings], plan.edits) == (["unreadable"], ())


def test_only_a_rule_that_ignores_a_pool_leaves_it_out(based):
    based.configure(manifests=["manifests/", "nodes/"])
    for run_on, counts in (("all", True), ("ignore", False)):
        based.configure(rules=[{"match": {"kind": "*o*"}, "runOn": run_on}])
        assert ("batch" in pools(based)) is counts


def test_without_any_pool_the_source_that_failed_is_named(charted):
    result = charted.write("values/nodes.yaml", "key: [").run("check")
    assert result.code == 2
    assert "values/nodes.yaml" in result.said


@pytest.mark.parametrize(
    "path", ["charts/nodes/", "charts/*/templates/*.yaml", "values/nodes.yaml"]
)
def test_a_rendered_pool_that_is_left_out_stays_out(charted, path):
    assert pools(charted.pools(pool()).configure(pools=["pools/", f"!{path}"])) == {"general": []}


def test_a_chart_may_be_listed_under_pools_too_and_a_pool_adds_to_what_it_renders(charted):
    charted.pools(pool("batch", taints=["more:NoSchedule"])).configure(pools=["pools/", "charts/"])
    assert pools(charted) == {"batch": ["batch", "more"]}


@pytest.mark.parametrize("listed", [[], ["nodes/base/pool.yaml"], ["nodes/"]])
def test_the_patched_pool_wins_over_its_listed_file_even_when_renamed(based, listed):
    overlay = {"resources": ["../base"], "namePrefix": "prod-", "patches": [patch("patched")]}
    based.write("nodes/prod/kustomization.yaml", overlay)
    based.configure(pools=["pools/", *listed], manifests=["manifests/", "nodes/"])
    assert pools(based) == {"general": [], "prod-batch": ["patched"]}


@pytest.mark.parametrize(
    "deployer",
    [
        flux_kustomization("nodes", "./nodes/base", patches=[patch("patched")]),
        application("nodes", path="nodes/base", kustomize={"patches": [patch("patched")]}),
        helm_release(
            chart="./charts/nodes", postRenderers=[{"kustomize": {"patches": [patch("patched")]}}]
        ),
    ],
)
def test_the_patches_of_flux_and_argo_cd_count(based, deployer):
    based.chart(yaml.dump(node_pool()), at="charts/nodes").write("manifests/nodes.yaml", deployer)
    assert pools(based.configure(pools=["pools/", "nodes/"]))["batch"] == ["patched"]


def test_leaving_out_a_patch_does_not_leave_out_its_pool(based):
    based.write(
        "nodes/prod/kustomization.yaml", {"resources": ["../base"], "patches": [patch("a")]}
    )
    based.configure(pools=["pools/", "!nodes/prod/"], manifests=["nodes/prod/"])
    assert pools(based)["batch"] == ["a"]
    assert "batch" not in pools(based.configure(pools=["pools/", "!nodes/base/"]))


def test_a_saved_render_gives_way_with_a_warning(based):
    based.write("pools/saved.yaml", node_pool(key="old")).configure(
        manifests=["manifests/", "nodes/"]
    )
    assert pools(based)["batch"] == ["batch"]
    assert ("pool-drift", None) in based.findings()


def test_the_pools_of_other_clusters_do_not_become_this_ones(based):
    machines = resource("cluster.x-k8s.io/v1beta1", "MachineDeployment", "workers", clusterName="b")
    remote = flux_kustomization("nodes", "./nodes/base", kubeConfig={"secretRef": {"name": "edge"}})
    based.write("manifests/others.yaml", machines, remote)

    assert pools(based) == {"general": []}
    assert [found for found in based.findings() if found[0] != "unjudged"] == []
    assert "batch" in pools(based.configure(destinations=["edge"]))


def test_each_cluster_has_the_pools_that_are_sent_to_it(based):
    based.write("manifests/nodes.yaml", application("nodes", path="nodes/base", to="prod"))
    based.write("manifests/lab.yaml", node_pool("lab"))
    based.configure(clusters=[{"name": "prod"}, {"name": "lab", "pools": ["manifests/lab.yaml"]}])
    assert [[*pools(based, n)] for n in (0, 1)] == [["batch", "general"], ["general", "lab"]]


@pytest.mark.parametrize("shared", [True, False])
def test_a_kustomization_that_all_share_gives_a_pool_to_those_that_list_it(based, shared):
    based.write("nodes/lab/kustomization.yaml", {"resources": ["../base"]})
    prod = {"name": "prod", "pools": ["nodes/base/pool.yaml"], "manifests": ["nodes/base/"]}
    lab = {"name": "lab", "manifests": ["nodes/base/" if shared else "nodes/lab/"]}
    based.configure(clusters=[prod, lab])
    assert ["batch" in pools(based, n) for n in (0, 1)] == [True, not shared]


def test_an_old_provisioner_does_not_replace_the_listed_node_pool_of_its_name(based):
    old = resource("karpenter.sh/v1alpha5", "Provisioner", "batch", taints=[])
    based.write("manifests/old.yaml", old)
    based.configure(pools=["nodes/base/pool.yaml"], manifests=["manifests/", "nodes/"])
    assert pools(based) == {"batch": ["batch"]}
    assert ("unjudged", "batch") in based.findings()


def test_a_listed_pool_keeps_its_name_beside_a_deployed_one_of_another_maker(based):
    group = {"name": "batch", "taints": [{"key": "group", "effect": "NoSchedule"}]}
    eksctl = resource("eksctl.io/v1alpha5", "ClusterConfig", "prod")
    based.pools(eksctl | {"managedNodeGroups": [group]}, pool("batch", taints=["more:NoSchedule"]))
    based.configure(manifests=["manifests/", "nodes/"])
    assert pools(based) == {"batch": ["group", "more"], "karpenter/batch": ["batch"]}


def test_two_forms_of_one_pool_are_unjudged(based):
    for name in ("lab", "prod"):
        overlay = {"resources": ["../base"], "patches": [patch(name)]}
        based.write(f"nodes/{name}/kustomization.yaml", overlay)
    assert ("unjudged", "batch") in based.configure(manifests=["manifests/", "nodes/"]).findings()


def test_a_pool_of_a_kind_without_a_reader_is_unjudged_until_a_pool_describes_it(based):
    based.write("manifests/nodes.yaml", resource("deckhouse.io/v1", "NodeGroup", "spot"))
    assert based.findings() == [("unjudged", "spot")]
    assert based.pools(pool(), pool("spot")).findings() == []


def test_a_rendered_pool_whose_taints_are_not_known_is_unreadable(based):
    based.write("nodes/base/pool.yaml", node_pool(key="${team}")).configure(manifests=["nodes/"])
    assert based.findings() == [("unreadable", None)]
    assert pools(based.configure(variables={"team": "ml"}))["batch"] == ["ml"]


def test_a_deployed_machine_set_is_a_pool(based):
    machine = {"spec": {"taints": [{"key": "infra", "effect": "NoSchedule"}]}}
    machines = resource("machine.openshift.io/v1beta1", "MachineSet", "infra", template=machine)
    assert pools(based.write("manifests/nodes.yaml", machines))["infra"] == ["infra"]


def test_init_lists_the_chart_that_renders_the_only_pools(fleet):
    fleet.chart(yaml.dump(node_pool()), at="charts/nodes").write("apps/ds.yaml", daemonset())
    assert fleet.run("init").code == 0
    assert fleet.findings() == [("gap", "agent")]


def test_no_edit_changes_a_pool_whose_taints_come_from_the_same_value(fleet):
    nodes = yaml.dump(node_pool()).partition("      taints:")[0]
    nodes += "      taints: {{ toJson .Values.tolerations }}\n"
    fleet.pools(pool(), gpu_pool()).chart(nodes, template())
    plan = fleet.release({"tolerations": [{"key": "batch", "effect": "NoSchedule"}]}).plan()

    assert not plan.edits
    assert "NodePool batch would change" in plan.findings[-1].message
