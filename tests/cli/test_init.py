import re

import pytest

from tests.support.builders import GPU_TAINT, daemonset, db_pool, gpu_pool, pool, resource, template
from tests.support.deployers import (
    application,
    application_set,
    checkout,
    config_map,
    flux_kustomization,
    flux_source,
    helm_release,
    pod_patch,
)
from tests.support.git import Clone
from tests.support.pool_files import node_pool

NODE_GROUP = """
variable "name" { default = "workers" }
resource "aws_eks_node_group" "this" { node_group_name = var.name }
"""


def started(fleet, *flags):
    result = fleet.run("init", "-o", "json", *flags)
    assert result.code == 0, result.said
    config = fleet.load("poolsync.yaml")
    assert config.pop("severity") == {"unjudged": "error", "unused-rule": "warning"}
    passed_over = {one["path"]: one["code"] for one in result.json["passedOver"]}
    return {k: v for k, v in config.items() if k not in ("apiVersion", "kind")}, passed_over


def gaps(fleet):
    result = fleet.run("diff", "-o", "json")
    assert result.code == 0, result.said
    found = (f for f in result.json["findings"] if f["code"] == "gap")
    return sorted((f["cluster"], f["name"], *f["pools"]) for f in found)


def unconfigured(fleet):
    checkout(fleet)
    (fleet.root / "poolsync.yaml").unlink(missing_ok=True)
    return fleet


def test_it_says_what_it_found_and_diff_then_finds_the_gap(fleet):
    fleet.write("infra/nodes.yaml", pool(), gpu_pool()).write("k8s/logs/agent.yaml", daemonset())
    fleet.write("examples/agent.yaml", daemonset("demo"))
    fleet.write("k8s/draft.yaml", "apiVersion: apps/v1\nkind: DaemonSet\n{{ if x }}\n")
    said = fleet.run("init").said
    assert "infra/ (poolsync): general and gpu" in said
    assert "vendored code: examples/" in said
    assert "add the result under manifests: k8s/draft.yaml" in said
    assert said.endswith("Wrote poolsync.yaml. Next: poolsync diff")
    assert gaps(fleet) == [(None, "agent", "gpu")]


@pytest.mark.parametrize("name", ["poolsync.yaml", "poolsync.yml"])
def test_it_never_overwrites(fleet, name):
    before = fleet.pools(pool()).write(name, "# mine\n").snapshot()
    result = fleet.run("init", "-o", "json")
    assert (result.code, result.json["findings"][0]["file"]) == (2, name)
    assert fleet.snapshot() == before


def test_a_dangling_link_is_not_written_through(fleet):
    (fleet.pools(pool()).root / "poolsync.yaml").symlink_to("elsewhere.yaml")
    assert fleet.run("init").code == 2
    assert not (fleet.root / "elsewhere.yaml").exists()


def test_a_dry_run_and_an_empty_folder_write_nothing(fleet):
    assert fleet.run("init").code == 2
    before = fleet.pools(pool()).snapshot()
    assert "- pools/  # poolsync: general" in fleet.run("init", "--dry-run").out
    assert fleet.snapshot() == before


def test_what_git_ignores_or_lies_outside_is_not_listed(fleet, tmp_path):
    Clone.new(fleet.root)
    fleet.pools(pool()).write(".gitignore", "out/\n").write("out/agent.yaml", daemonset())
    (fleet.root / "away").symlink_to(tmp_path)
    assert started(fleet) == ({"pools": ["pools/"]}, {"away": "unopened"})


def test_overlays_are_clusters_and_their_base_and_patches_are_not_listed(fleet):
    fleet.pools(pool(), gpu_pool()).write("base/agent.yaml", daemonset())
    fleet.write("base/kustomization.yaml", {"resources": ["agent.yaml"]})
    fleet.write("base/retired.yaml", daemonset("retired"))
    for name in ("prod", "test"):
        overlay = {"resources": ["../../base"], "patches": [{"path": "patch.yaml"}]}
        fleet.write(f"overlays/{name}/kustomization.yaml", overlay)
        fleet.write(f"overlays/{name}/patch.yaml", pod_patch(priorityClassName=name))
    config, passed_over = started(fleet)
    assert config == {
        "pools": ["pools/"],
        "clusters": [{"name": n, "manifests": [f"overlays/{n}/"]} for n in ("prod", "test")],
    }
    assert passed_over == {"base/retired.yaml": "undeployed"}
    assert gaps(fleet) == [("prod", "agent", "gpu"), ("test", "agent", "gpu")]


def test_a_flux_tree_is_entered_at_its_top(fleet):
    unconfigured(fleet)
    fleet.write("clusters/prod/sync.yaml", flux_kustomization("flux-system", "./clusters/prod"))
    fleet.write("clusters/prod/apps.yaml", flux_kustomization("apps", "./apps/used"))
    fleet.write("apps/used/app.yaml", helm_release())
    fleet.write("apps/unused/app.yaml", helm_release("old"))
    config, passed_over = started(fleet)
    assert config == {"pools": ["pools/"], "manifests": ["clusters/prod/"]}
    assert passed_over == {"apps/unused/app.yaml": "undeployed"}
    assert gaps(fleet) == [(None, "agent", "gpu")]


def test_a_release_brings_the_sources_in_other_folders(fleet):
    fleet.pools(pool()).write("releases/app.yaml", helm_release())
    fleet.write("sources/charts.yaml", flux_source("HelmRepository", "charts"))
    assert started(fleet)[0]["manifests"] == ["releases/", "sources/"]


def test_objects_that_run_nothing_are_not_listed(fleet):
    fleet.pools(pool()).write("grafana/board.yaml", config_map("board", text="containers: 3"))
    fleet.write("gpu/policy.yaml", resource("nvidia.com/v1", "ClusterPolicy", "gpu"))
    assert started(fleet)[0]["manifests"] == ["gpu/"]


def test_a_layer_that_is_common_to_unknown_releases_makes_none(fleet):
    fleet.pools(pool()).chart(template("Deployment")).chart(template(), at="charts/logs")
    fleet.write("clusters/east/app-common.values.yaml", {"a": 1})
    fleet.write("clusters/west/logs.values.yaml", {"a": 1})
    config, passed_over = started(fleet)
    assert [r["name"] for c in config["clusters"] for r in c["releases"]] == ["logs"]
    assert passed_over["clusters/east/app-common.values.yaml"] == "lone-values"


def test_a_path_in_another_repository_hides_nothing_here(fleet):
    unconfigured(fleet).write("deploy/agent.yaml", daemonset())
    fleet.write("argo/ours.yaml", application_set([], application(path="charts/{{name}}")))
    fleet.write("argo/theirs.yaml", application(repoURL="https://example.com/x", path="deploy"))
    assert started(fleet)[0] == {"pools": ["pools/"], "manifests": ["argo/", "deploy/"]}


def test_pools_that_only_one_cluster_deploys_are_its_own(fleet):
    for name, folder in (("east", "a"), ("west", "b")):
        fleet.write(f"clusters/{name}/nodes.yaml", flux_kustomization("nodes", f"./nodes/{folder}"))
        fleet.write(f"nodes/{folder}/pool.yaml", node_pool(folder))
    clusters = started(fleet)[0]["clusters"]
    assert {c["name"]: c["pools"] for c in clusters} == {"east": ["nodes/a/"], "west": ["nodes/b/"]}


def test_pools_of_one_name_are_two_clusters_and_values_follow_them(fleet):
    fleet.write("east/pools.yaml", pool(), gpu_pool()).write("west/pools.yaml", pool(), db_pool())
    fleet.chart(template())
    for name in ("app", "app-east", "app-west", "app-canary"):
        fleet.write(f"values/{name}.yaml", {"level": name})
    config, passed_over = started(fleet)
    assert [cluster["releases"][0]["values"] for cluster in config["clusters"]] == [
        ["values/app.yaml", f"values/app-{name}.yaml"] for name in ("east", "west")
    ]
    assert passed_over == {"values/app-canary.yaml": "lone-values"}
    assert gaps(fleet) == [("east", "agent", "gpu"), ("west", "agent", "db")]


def test_a_chart_without_values_is_listed_only_if_it_has_an_agent(fleet):
    fleet.pools(pool()).chart(template()).chart(template("Deployment"), at="charts/web")
    config, passed_over = started(fleet)
    assert config["releases"] == [
        {"name": "app", "chart": "charts/app", "values": ["charts/app/values.yaml"]}
    ]
    assert passed_over == {"charts/web/": "lone-chart"}


def test_each_variable_file_of_a_root_module_is_a_cluster(fleet):
    fleet.write("modules/group/main.tf", NODE_GROUP).write("k8s/agent.yaml", daemonset())
    call = 'variable "name" {}\nmodule "g" {\n source = "../modules/group"\n name = var.name\n}\n'
    fleet.write("tf/main.tf", call)
    for name in ("lab", "prod"):
        fleet.write(f"tf/vars/{name}.tfvars", f'name = "{name}-workers"\n')
    assert started(fleet)[0]["clusters"] == [
        {"name": name, "pools": ["tf/*.tf", f"tf/vars/{name}.tfvars"]} for name in ("lab", "prod")
    ]
    assert "prod-workers" in fleet.run("pools", "--cluster", "prod").out


def test_a_cluster_without_pools_is_listed_and_one_without_workloads_is_named(fleet):
    for name in ("east", "west"):
        fleet.write(f"clusters/{name}/agent.yaml", daemonset())
    fleet.write("tf/east/main.tf", NODE_GROUP).write("tf/tools/main.tf", NODE_GROUP)
    fleet.write("eksctl/west.jsonnet", "{}")
    config, passed_over = started(fleet)
    assert config["clusters"] == [
        {"name": "east", "pools": ["tf/east/*.tf"], "manifests": ["clusters/east/"]},
        {"name": "west", "manifests": ["clusters/west/"]},
    ]
    assert passed_over == {
        "eksctl/west.jsonnet": "program",
        "tf/tools": "no-workloads",
    }


def test_an_application_that_terraform_fills_in_becomes_a_release(fleet):
    source = {"repoURL": "https://charts.example.com", "chart": "app", "targetRevision": "1.10"}
    fleet.pools(pool()).write("tf/apps/app.yaml", application(**source, helm={"values": "${v}\n"}))
    fleet.write("tf/values/logs.yaml", "region: ${region}\n")
    fleet.write(
        "tf/app.tf",
        'locals { app = templatefile("${path.module}/apps/app.yaml", '
        '{ v = file("${path.module}/values/logs.yaml") }) }',
    )
    config, _ = started(fleet)
    assert "manifests" not in config
    assert config["releases"] == [
        {"name": "app", "namespace": "system", "chart": "app", "repo": source["repoURL"]}
        | {"version": "1.10", "values": ["tf/values/logs.yaml"]}
    ]


@pytest.fixture
def nodes(stage):
    stage.node("general-1", "general")
    stage.node("gpu-1", "gpu", GPU_TAINT, resources={"nvidia.com/gpu": 8})
    stage.node("gpu-2", "gpu", GPU_TAINT, resources={"nvidia.com/gpu": 8})


def test_live_drafts_pools_that_the_nodes_agree_with(fleet, nodes):
    fleet.write("k8s/agent.yaml", daemonset())
    assert started(fleet, "--live")[0] == {"pools": ["pools/"], "manifests": ["k8s/"]}
    spec = fleet.load("pools/gpu.yaml")["spec"]
    assert (spec["taints"], spec["gpu"]) == ([GPU_TAINT], {"vendor": "nvidia", "count": 8})
    assert gaps(fleet) == [(None, "agent", "gpu")]
    codes = {f["code"] for f in fleet.run("check", "--live", "-o", "json").json["findings"]}
    assert "gap" in codes
    assert not codes & {"pool-drift", "unknown-pool", "unreadable"}


def test_without_workloads_in_git_the_next_step_judges_the_clusters(fleet, nodes):
    command = fleet.run("init", "--live", "--context", "test", "-o", "json").json["next"]

    assert command == "poolsync check --live --context test"
    assert "Context test: 3 nodes" in fleet.run(*command.split()[1:]).said


def test_live_drafts_the_pools_of_each_cluster_of_a_starter(fleet, nodes):
    for name in ("east", "west"):
        fleet.write(f"clusters/{name}/agent.yaml", daemonset())
    command = re.search(r"`poolsync (init --live.*)`", fleet.run("init").out)[1].split()
    assert "east and west" in fleet.run("init", "--live").said
    result = fleet.run(*command, "-o", "json").json
    assert result["written"] == ["pools/east/general.yaml", "pools/east/gpu.yaml"]
    assert "Add the line `pools: [pools/east/]` in cluster east of" in result["advice"]


def test_live_drafts_no_pool_that_a_chart_renders(fleet, nodes):
    fleet.chart(node_pool("gpu"), at="charts/nodes").write("k8s/agent.yaml", daemonset())

    written = fleet.run("init", "--live", "-o", "json").json["written"]

    assert written == ["poolsync.yaml", "pools/general.yaml"]
    assert fleet.run("init", "--live", "-o", "json").json["written"] == []


def test_live_drafts_only_what_git_lacks_and_overwrites_nothing(fleet, nodes):
    fleet.pools(pool()).manifests(daemonset()).write("pools/gpu.yaml", db_pool())
    before = fleet.snapshot()
    assert "pools/gpu.yaml: this exists already" in fleet.run("init", "--live").said
    assert fleet.snapshot() == before
    (fleet.root / "pools/gpu.yaml").unlink()
    assert fleet.run("init", "--live", "-o", "json").json["written"] == ["pools/gpu.yaml"]
    assert fleet.snapshot()["poolsync.yaml"] == before["poolsync.yaml"]
