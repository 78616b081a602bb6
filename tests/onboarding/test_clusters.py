import pytest

from gitops.files.root import open_tree
from gitops.onboarding.propose import propose
from tests.support.builders import daemonset, gpu_pool, pool, template
from tests.support.deployers import (
    URL,
    application,
    application_set,
    flux_kustomization,
    helm_release,
    pod_patch,
    thing,
)

GROUP = 'resource "aws_eks_node_group" "%s" {\nnode_group_name = "%s"\ncluster_name = "%s"\n}\n'
SCALING_GROUP = """resource "aws_autoscaling_group" "a" {
  name = "workers"
  tag {
    key   = "%s"
    value = "owned"
  }
}
"""
APPLICATIONS = """apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: a}
spec:
  destination: {name: in-cluster, namespace: system}
  source:
    repoURL: %s
    path: %s
"""


def proposed(fleet):
    """What each cluster lists as manifests and values, and why each other path is passed over."""
    proposal = propose(open_tree(fleet.root))
    listed = {
        one.name: [e.path for e in one.manifests] + [f for r in one.releases for f in r.values]
        for one in proposal.sections
        if one.name or one.deploys
    }
    return listed, {path: why.name for path, why in proposal.passed_over.items()}


def overlay(fleet, folder, *resources, **more):
    up = "../" * (folder.count("/") + 1)
    body = {"resources": [up + path for path in resources], **more}
    return fleet.write(f"{folder}/kustomization.yaml", body)


def base(fleet, folder="base"):
    fleet.write(f"{folder}/agent.yaml", daemonset())
    return fleet.write(f"{folder}/kustomization.yaml", {"resources": ["agent.yaml"]})


def helmfile(**more):
    return {**more, "releases": [{"name": "agent", "chart": "acme/agent"}]}


def test_each_bootstrap_path_is_a_cluster_and_a_patch_is_no_entry_point(fleet):
    base(fleet, "apps/logs").write(
        "sync/all.yaml",
        flux_kustomization("flux-system", "./clusters/${env}/${number}"),
        flux_kustomization("logs", "./apps/logs"),
    )
    defaults = flux_kustomization("any", "")
    fleet.write("sync/defaults.yaml", defaults).write("sync/old.yaml", pod_patch(hostPID=True))
    paths = ("prod/00", "prod/01", "test/00")
    for number, path in enumerate(paths):
        own = flux_kustomization("flux-system", f"./clusters/{path}", source={})
        fleet.write(f"sync/{number}.yaml", own)
        patches = [{"path": f"../../../sync/{name}.yaml"} for name in (number, "defaults")]
        overlay(fleet, f"clusters/{path}", "sync/all.yaml", patches=patches)
    fleet.write("retired/app.yaml", helm_release())
    assert proposed(fleet) == (
        {path.replace("/", "-"): [f"clusters/{path}/"] for path in paths},
        {"retired/app.yaml": "UNDEPLOYED", "sync/old.yaml": "PATCH"},
    )


def test_bootstrap_paths_need_no_folder_called_clusters(fleet):
    instance = {"sync": {"url": URL, "path": "./sites/west/flux"}}
    fleet.write("sites/east/flux/flux-system/gotk-sync.yaml", "# Flux fills this in.\n")
    fleet.write("flux.yaml", thing("fluxcd.controlplane.io/v1", "FluxInstance", "f", spec=instance))
    for name in ("east", "west"):
        fleet.write(f"sites/{name}/flux/app.yaml", helm_release())
    assert proposed(fleet)[0] == {name: [f"sites/{name}/flux/"] for name in ("east", "west")}


def test_what_an_artifact_is_copied_from_is_deployed(fleet):
    copy = {"from": "@repo/apps/**", "to": "@artifact/"}
    spec = {"artifacts": [{"name": "apps", "copy": [copy]}]}
    source = {"kind": "ExternalArtifact", "name": "apps"}
    base(fleet, "apps/logs").write(
        "flux/all.yaml",
        thing("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "a", spec=spec),
        flux_kustomization("logs", "./logs", source),
    )
    assert proposed(fleet) == ({None: ["flux/"]}, {})


@pytest.mark.parametrize(
    ("folders", "names"),
    [
        ("east west", "east west"),
        ("k8s/logs-east k8s/logs-west", "east west"),
        ("logs/prod logs/test", "prod test"),
        ("overlays/prod/eu overlays/prod/us overlays/lab", "prod-eu prod-us lab"),
        ("clusters/eu/test clusters/eu/live", "eu-test eu-live"),
    ],
)
def test_overlays_of_one_base_are_clusters_at_any_depth(fleet, folders, names):
    for folder in folders.split():
        overlay(fleet, folder, "base")
    expected = {n: [f"{f}/"] for n, f in zip(names.split(), folders.split(), strict=True)}
    assert proposed(base(fleet)) == (expected, {})


def test_a_base_that_is_installed_under_two_names_makes_no_clusters(fleet):
    for name in ("a", "b"):
        overlay(fleet, f"teams/{name}", "base", namespace=name)
    assert proposed(base(fleet)) == ({None: ["teams/"]}, {})


def test_a_variant_and_an_unused_base_are_for_no_cluster(fleet):
    for name in ("east", "west", "north"):
        overlay(fleet, f"logs/overlays/{name}", "logs/base")
    for name in ("ha", "small"):
        overlay(fleet, f"db/overlays/{name}", "db/base")
    fleet.write("logs/overlays/new/kustomization.yaml", {"resources": []})
    listed, passed_over = proposed(base(base(base(fleet, "logs/base"), "db/base"), "dns/base"))
    assert listed == {n: [f"logs/overlays/{n}/"] for n in ("east", "west", "north", "new")}
    assert passed_over == {
        "db/overlays/ha/kustomization.yaml": "NO_CLUSTER",
        "db/overlays/small/kustomization.yaml": "NO_CLUSTER",
        "dns/base/kustomization.yaml": "UNDEPLOYED",
    }


@pytest.mark.parametrize("folder", ["clusters", "apps"])
def test_root_applications_that_deploy_the_same_are_clusters(fleet, folder):
    for name in ("east", "west"):
        fleet.write(f"argo/root-{name}.yaml", application(name, path=f"{folder}/{name}"))
        fleet.write(f"{folder}/{name}/logs.yaml", application("logs"))
    assert proposed(fleet)[0] == {name: [f"argo/root-{name}.yaml"] for name in ("east", "west")}


def test_root_applications_that_deploy_different_things_are_one_cluster(fleet):
    for name in ("infra", "web"):
        fleet.write(f"argo/{name}.yaml", application(name, path=name))
        fleet.write(f"{name}/app.yaml", application(f"{name}-app"))
    assert proposed(fleet.chart(template())) == ({None: ["argo/"]}, {})


def test_the_destinations_of_one_argo_cd_are_clusters(fleet):
    secret = thing("v1", "Secret", "w", stringData={"name": "west", "server": "https://w.test"})
    secret["metadata"]["labels"] = {"argocd.argoproj.io/secret-type": "cluster"}
    asking = application_set([{"clusters": {}}], application(path="{{metadata.annotations.at}}"))
    fleet.write("argo/apps.yaml", application(to="east"), asking)
    assert propose(open_tree(fleet.root)).unanswered["metadata"] == {"annotations": {"at": ""}}
    proposal = propose(open_tree(fleet.write("registered/west.yaml", secret).root))
    assert [entry.path for entry in proposal.shared.manifests] == ["argo/", "registered/"]
    assert proposal.unanswered is None
    assert {one.name: one.settings["destinations"] for one in proposal.clusters} == {
        "east": ["east"],
        "in-cluster": ["in-cluster", "https://kubernetes.default.svc"],
        "west": ["west", "https://w.test"],
    }


@pytest.mark.parametrize("parameter", [".cluster", "path.basename"])
def test_a_generator_names_destinations(fleet, parameter):
    elements = [{"cluster": name, "tier": "a"} for name in ("east", "west")]
    folders = [{"path": "sites/*"}, {"path": "sites/old", "exclude": True}]
    generators = [{"list": {"elements": elements}}, {"git": {"directories": folders}}]
    for name in ("east", "west", "old"):
        fleet.write(f"sites/{name}/deep/values.yaml", {"a": 1})
    fleet.write(
        "argo/all.yaml", application_set(generators, application(to=f"{{{{{parameter}}}}}"))
    )
    assert proposed(fleet)[0] == {None: ["argo/"], "east": [], "west": []}


def test_a_chart_of_applications_is_the_root_with_each_clusters_values(fleet):
    fleet.chart(APPLICATIONS % (URL, "charts/apps"), at="charts/seed")
    fleet.chart(APPLICATIONS % (URL, "charts/{{ .Values.app }}"), at="charts/apps")
    fleet.chart(template(), at="charts/logs").chart(template("Deployment"), at="charts/web")
    for name in ("east", "west"):
        fleet.write(f"charts/apps/values-{name}.yaml", {"app": "logs"})
    assert proposed(fleet) == (
        {name: [f"charts/apps/values-{name}.yaml"] for name in ("east", "west")},
        {"charts/seed/": "LONE_CHART", "charts/web/": "LONE_CHART"},
    )


@pytest.mark.parametrize("file", ["clusters/%s.yaml", "helmfile-%s.yaml", "%s/helmfile.yaml"])
def test_each_clusters_helmfile_is_a_cluster(fleet, file):
    for name in ("east", "west"):
        fleet.write(file % name, helmfile())
    listed = proposed(fleet)[0]
    assert [*listed] == ["east", "west"]
    assert all((file % name).startswith(*listed[name]) for name in listed)


def test_each_environment_of_a_helmfile_is_a_cluster(fleet):
    fleet.write("helmfile.yaml", helmfile(bases=["envs.yaml"]))
    fleet.write("envs.yaml", {"environments": {"default": {}, "east": {}, "west": {}}})
    assert fleet.run("init").code == 0
    assert fleet.load("poolsync.yaml")["clusters"] == [
        {"name": name, "helmfile": {"environment": name}, "manifests": ["helmfile.yaml"]}
        for name in ("east", "west")
    ]


def test_pools_group_by_the_cluster_that_they_name(fleet):
    fleet.write("both/main.tf", GROUP % ("a", "main", "east") + GROUP % ("b", "main", "west"))
    fleet.write("more/main.tf", GROUP % ("a", "extra", "west"))
    fleet.write("own/main.tf", SCALING_GROUP % "kubernetes.io/cluster/north")
    fleet.write("web/main.tf", SCALING_GROUP % "team").write("k8s/agent.yaml", daemonset())
    assert fleet.run("init").code == 0
    pools = fleet.run("pools", "-o", "json").json["pools"]
    assert sorted((one["cluster"], one["name"]) for one in pools) == [
        ("east", "main"),
        ("own", "workers"),
        ("west", "extra"),
        ("west", "main"),
    ]


def test_whatever_holds_an_agent_and_is_left_out_is_listed(fleet):
    base(fleet, "examples/used").write("examples/other.yaml", daemonset())
    overlay(fleet, "k8s", "examples/used").write("docs/agent.yaml", daemonset())
    fleet.write("roles/agent.yaml.j2", "kind: DaemonSet\n").write("tests/pool.yaml", pool())
    fleet.write("config/ingress.yaml", {"kind": "DaemonSet"})
    passed_over = fleet.run("init", "-o", "json").json["passedOver"]
    assert {one["path"]: one["agent"] for one in passed_over} == {
        "docs/": True,
        "examples/other.yaml": True,
        "roles/agent.yaml.j2": True,
        "tests/": False,
    }


def test_a_starter_fails_until_one_line_names_the_pools(fleet):
    for name in ("east", "west"):
        fleet.write(f"clusters/{name}/agent.yaml", daemonset())
    said = fleet.run("init").said
    assert all(way in said for way in ("{git: URL", "init --live --cluster east", "Pool file"))
    assert fleet.run("check").code == 2
    with (fleet.write("pools.yaml", pool(), gpu_pool()).root / "poolsync.yaml").open("a") as file:
        file.write("pools: [pools.yaml]\n")
    assert fleet.findings() == [("gap", "agent")] * 2
