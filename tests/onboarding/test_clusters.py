import pytest

from gitops.files.root import open_tree
from gitops.onboarding.propose import propose
from tests.support.builders import daemonset, deployment, gpu_pool, pool, template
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


def pools_of(fleet):
    proposal = propose(open_tree(fleet.root))
    found = {s.name: sorted(n for one in s.pools for n in one.names) for s in proposal.sections}
    return {name: pools for name, pools in found.items() if pools}


def clusters(fleet, *folders):
    for folder in folders:
        fleet.write(f"clusters/{folder}/agent.yaml", daemonset())
    return fleet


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
        ("k8s/test k8s/live", "test live"),
        ("k8s/prod k8s/dev k8s/perf k8s/prod-eu", "prod dev perf prod-eu"),
        ("clusters/default clusters/edge", "default edge"),
        ("clusters/home overlays/east overlays/west", "home east west"),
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


def test_an_overlay_stays_a_cluster_when_another_is_built_on_it(fleet):
    overlay(base(fleet), "clusters/common", "base")
    overlay(fleet, "clusters/east", "clusters/common")
    overlay(fleet, "clusters/standby", "clusters/east")
    assert proposed(fleet) == ({name: [f"clusters/{name}/"] for name in ("east", "standby")}, {})


def test_a_group_of_clusters_is_split_without_an_agent_in_common(fleet):
    for path in ("prod/00", "prod/01"):
        fleet.write(f"clusters/{path}/web.yaml", deployment())
    for name in ("dev", "qa"):
        fleet.write(f"clusters/aws/{name}/agent.yaml", daemonset(name))
    assert [*proposed(fleet)[0]] == ["aws-dev", "aws-qa", "prod-00", "prod-01"]


def test_what_is_not_bootstrapped_is_named_from_as_deep_as_what_is(fleet):
    for path in ("prod/00", "prod/01"):
        fleet.write(f"clusters/{path}/flux-system/gotk-sync.yaml", "# Flux fills this in.\n")
    clusters(fleet, "prod", "prod/00", "prod/01", "dev/00", "dev/01")
    listed = proposed(fleet)[0]
    assert [*listed] == ["dev-00", "dev-01", "prod-00", "prod-01"]
    assert listed["prod-01"] == ["clusters/prod/01/", "clusters/prod/agent.yaml"]


def test_a_clusters_deployer_is_listed_though_its_path_is_not_found(fleet):
    own = flux_kustomization("all", "./apps", {"kind": "OCIRepository", "name": "fleet"})
    base(fleet, "k8s/logs").write("k8s/clusters/home/all.yaml", own)
    fleet.write("k8s/more/logs.yaml", flux_kustomization("logs", "./k8s/logs"))
    assert proposed(fleet) == ({None: ["k8s/"]}, {})


def test_what_is_shared_goes_to_no_cluster_by_a_chance_word(fleet):
    clusters(fleet, "core", "gpu-east").write("shared/core-dns.yaml", daemonset("dns"))
    spec = {"sourceRef": {"kind": "GitRepository", "name": "flux-system"}, "git": {}}
    writer = thing("image.toolkit.fluxcd.io/v1", "ImageUpdateAutomation", "images", spec=spec)
    fleet.write("clusters/core/flux.yaml", flux_kustomization("own", "./clusters/core"), writer)
    fleet.write("pools/gpu.yaml", gpu_pool()).write("pools/general.yaml", pool())
    assert proposed(fleet)[0][None] == ["shared/"]
    assert pools_of(fleet) == {None: ["general", "gpu"]}


def test_no_cluster_gets_the_pools_of_another(fleet):
    clusters(fleet, "prod-eu", "prod-us", "dev", "tools")
    for name in ("prod", "dev", "staging", "non-prod"):
        fleet.write(f"pools/{name}/pool.yaml", pool(f"{name}-nodes"))
    fleet.write("tf/ci/main.tf", GROUP % ("a", "builders", "ci"))
    fleet.write("tf/dev/main.tf", GROUP % ("a", "runners", "tools"))
    assert pools_of(fleet) == {
        "dev": ["dev-nodes"],
        "prod-eu": ["prod-nodes"],
        "prod-us": ["prod-nodes"],
        "tools": ["runners"],
    }
    assert proposed(fleet)[1] == dict.fromkeys(
        ("pools/non-prod/", "pools/staging/", "tf/ci"), "NO_WORKLOADS"
    )


def test_pools_that_name_different_clusters_are_never_in_one(fleet):
    names = ("prod-eu", "prod-us", "dev", "dev-dr")
    groups = (GROUP % (f"g{n}", name, f"acme-{name}") for n, name in enumerate(names))
    clusters(fleet, "prod", "dev").write("tf/main.tf", "".join(groups))
    assert pools_of(fleet) == {name: [name] for name in names[:3]}
    assert proposed(fleet) == (
        {name: [f"clusters/{name.partition('-')[0]}/"] for name in names[:3]},
        {"tf": "NO_WORKLOADS"},
    )


@pytest.mark.parametrize(
    "release",
    [
        'resource "helm_release" "a" {\nprovider = helm.east\nchart = "./charts/app"\n}\n',
        'module "a" {\nsource = "./addons"\nproviders = {\naws = aws\nhelm = helm.east\n}\n}\n',
    ],
)
def test_a_root_module_that_deploys_to_several_clusters_is_listed_for_none(fleet, release):
    if "addons" in release:
        fleet.write("addons/main.tf", 'resource "helm_release" "a" { chart = "./charts/app" }')
    pools = GROUP % ("a", "main", "east") + GROUP % ("b", "main", "west")
    assert fleet.chart(template()).write("main.tf", pools + release).run("init").code == 0
    assert "*.tf is not judged" in fleet.read("poolsync.yaml")
    assert not any("manifests" in one for one in fleet.load("poolsync.yaml")["clusters"])


@pytest.mark.parametrize(
    ("folders", "environments", "expected"),
    [
        ("k8s", "default prod", {"default": "default", "prod": "prod"}),
        ("k8s", "prod prod-eu", {"prod": "prod", "prod-eu": "prod-eu"}),
        ("clusters/a clusters/b", "x y", {"a-x": "x", "a-y": "y", "b-x": "x", "b-y": "y"}),
    ],
)
def test_no_environment_of_a_helmfile_is_dropped(fleet, folders, environments, expected):
    for folder in folders.split():
        declared = {name: {} for name in environments.split()}
        fleet.write(f"{folder}/helmfile.yaml", helmfile(environments=declared))
    found = propose(open_tree(fleet.root)).clusters
    assert {one.name: one.settings["helmfile"]["environment"] for one in found} == expected


def test_a_chart_that_a_helmfile_template_installs_is_no_release_besides(fleet):
    text = "releases:\n{{ if true }}\n  - name: app\n    chart: charts/app\n{{ end }}\n"
    fleet.chart(template()).write("helmfile.yaml.gotmpl", text)
    assert proposed(fleet) == ({None: ["helmfile.yaml.gotmpl"]}, {})


def test_clusters_that_folders_name_get_their_destinations(fleet):
    for name in ("prod", "dev"):
        fleet.write(f"envs/{name}/pool.yaml", pool())
    fleet.write("argo/all.yaml", *(application(name, to=f"eks-{name}") for name in ("prod", "dev")))
    found = propose(open_tree(fleet.root)).clusters
    assert {one.name: one.settings for one in found} == {
        name: {"destinations": [f"eks-{name}"]} for name in ("prod", "dev")
    }


def test_values_files_name_regions_and_a_stages_file_comes_first(fleet):
    files = {name: f"charts/app/values-{name}.yaml" for name in ("prod-eu", "prod-us", "dev")}
    for file in files.values():
        fleet.write(file, {"replicas": 1})
    assert proposed(fleet.chart(template())) == ({n: [f] for n, f in files.items()}, {})
    clusters(fleet, *files).write("charts/app/values-prod.yaml", {"replicas": 2})
    assert proposed(fleet)[0]["prod-eu"][1:] == ["charts/app/values-prod.yaml", files["prod-eu"]]
