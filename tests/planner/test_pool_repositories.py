"""Pools in another repository, served by git's own backend."""

import io
import socket
from types import SimpleNamespace

import pytest
import yaml

from gitops.controller.failures import StalledError
from gitops.controller.git_source import GitSource
from gitops.controller.settings import ControllerSettings
from gitops.controller.spec import FleetLocation
from gitops.controller.status import pools_data
from gitops.repo.credentials import Credentials
from gitops.repo.errors import RemoteUnreachableError
from gitops.repo.signatures import Signers
from tests.support.builders import daemonset, db_pool, exists, gpu_pool, pool, resource
from tests.support.deployers import flux_source
from tests.support.fleet import Fleet
from tests.support.git import Clone, git_over_http, isolated_git
from tests.support.pool_files import read_files
from tests.support.pushed import SshKey

__all__ = ["isolated_git"]

GROUP = """
variable "cluster" {}
variable "name" {}
resource "aws_eks_node_group" "this" {
  cluster_name    = var.cluster
  node_group_name = var.name
  taint {
    key    = var.name
    effect = "NO_SCHEDULE"
  }
}
"""
ROOT = """
resource "aws_eks_cluster" "a" { name = "prod" }
resource "aws_eks_cluster" "b" { name = "staging-eks" }
module "a" {
  source  = "../modules/group"
  cluster = aws_eks_cluster.a.id
  name    = "db"
}
module "b" {
  source  = "../modules/group"
  cluster = aws_eks_cluster.b.name
  name    = "ci"
}
module "users" { source = "../.shared/users" }
"""


@pytest.fixture
def infra(tmp_path):
    clone = Clone.new(tmp_path / "infra", {"pools/general.yaml": yaml.dump(pool())})
    clone.publish(tmp_path / "served" / "infra.git")
    with git_over_http(tmp_path / "served", "hunter2") as site:
        bare = f"{site}/infra.git"
        url = bare.replace("://", "://me:hunter2@")
        yield SimpleNamespace(clone=clone, site=site, bare=bare, url=url)


@pytest.fixture
def ours(tmp_path, infra):
    fleet = Fleet(tmp_path / "ours").manifests(daemonset())
    fleet.configure(pools=[{"git": infra.url, "ref": "main", "path": "pools/"}])
    fleet.clone = Clone.new(fleet.root)
    fleet.clone.commit_all()
    return fleet


def test_a_push_there_counts_at_once_and_every_report_names_it(ours, infra, tmp_path):
    assert ours.run("check").code == 0
    commit = infra.clone.push({"pools/db.yaml": yaml.dump(db_pool())})
    named = f"127.0.0.1/infra at main ({commit[:10]})"
    for command in (["check"], ["check", "-o", "markdown"], ["pools"], ["matrix"]):
        said = ours.run(*command).said
        assert named in said
        assert "hunter2" not in said
    data = ours.run("pools", "-o", "json").json
    assert data["poolRepositories"][0]["commit"] == commit
    assert data["pools"][0]["file"] == "127.0.0.1/infra/pools/db.yaml"
    assert ours.run("check", "--base", "HEAD").code == 0
    assert ours.run("sync", "--commit").code == 0
    assert named in ours.clone.git("log", "-1", "--format=%B")

    (tmp_path / "served" / "infra.git").rename(tmp_path / "gone")
    assert ours.run("check").code == 2
    ours.configure(pools=[{"git": infra.url, "ref": commit}])
    assert ours.run("check").code == 0


def test_what_it_lacks_is_unreadable_though_there_are_other_pools(ours, infra):
    ours.pools(pool("own"))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for entry, flags, cause in [
            ({"ref": "nope"}, [], "it has no such branch or tag"),
            ({"path": "pool"}, [], "has no pool. Did you mean pools?"),
            ({"path": "../manifests"}, [], "is outside the repository"),
            ({"path": "*.tf"}, [], "matches no file"),
            ({}, ["--chart-host", "example.com"], "--chart-host does not allow"),
            ({"git": str(infra.clone.path)}, [], "is not a URL"),
            ({}, ["--mirror", f"{infra.bare}=poolsync.yaml"], "it is a file"),
            ({"branch": "main"}, [], 'key "branch" is not known in pools[1]'),
            (
                {"git": f"http://127.0.0.1:{silent.getsockname()[1]}/x"},
                ["--timeout", "0.3"],
                "did not finish",
            ),
        ]:
            result = ours.configure(pools=["pools/", {"git": infra.url, **entry}]).run(
                "check", *flags
            )
            assert (result.code, cause in result.said) == (2, True), result.said
            assert "unreadable poolsync.yaml:" in result.said


def test_a_path_that_has_lost_its_pools_is_unjudged(ours, infra):
    infra.clone.push({"pools/general.yaml": "kind: Notes\n"})
    ours.pools(pool()).configure(pools=["pools/", {"git": infra.url, "path": "pools"}])
    (finding,) = ours.plan().findings
    assert finding.message.startswith("There is no pool in pools of 127.0.0.1/infra.")


def test_each_cluster_takes_the_pools_that_name_it(ours, infra):
    infra.clone.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},.shared")
    infra.clone.git("commit", "-qm", "Share modules")
    infra.clone.push({"eks/main.tf": ROOT, "modules/group/main.tf": GROUP})
    clusters, paths = [{"name": "prod"}, {"name": "staging"}], ["eks", "pools"]
    ours.configure(pools=[{"git": infra.url, "path": paths}], clusters=clusters)
    (finding,) = ours.plan().findings
    assert "the pools are for prod and staging-eks, and none is for staging" in finding.message
    assert finding.message.endswith("poolsOf: staging-eks")

    clusters[1]["poolsOf"] = "staging-*"
    plan = ours.configure().plan()
    assert [[p.name for p in c.pools] for c in plan.clusters] == [
        ["db", "general"],
        ["ci", "general"],
    ]
    assert plan.complete
    doubts = [f for f in plan.findings if f.code == "unjudged"]
    assert [(f.cluster, f.place.file) for f in doubts] == [
        (name, "127.0.0.1/infra/.shared") for name in ("prod", "staging")
    ]
    assert '"!.shared"' in doubts[0].message
    paths.append("!.shared")
    assert {f.code for f in ours.configure().plan().findings} == {"gap"}


@pytest.mark.parametrize(
    ("named", "prod", "pools", "said"),
    [
        (["prod-eks", "${NAME}"], {}, ["a", "b"], None),
        (["prod-eks", "dev-eks", "${NAME}"], {}, None, "poolsOf: prod-eks"),
        (["prod-eks", "${NAME}"], {"poolsOf": "prd-eks"}, None, "none is for prd-eks"),
        (["dev"], {}, None, "none is for prod. List this cluster's own"),
        (["ci", "dev-eks"], {}, None, "poolsOf: ci"),
        (["prod", "prod-green", "preprod"], {}, ["a"], "poolsOf: [prod, prod-green]"),
        (["prod", "prod-green"], {"poolsOf": "prod"}, ["a"], None),
        (["prod", "dev"], {"poolsOf": []}, ["a"], None),
        (["prod", "dev"], {"pools": "b.yaml"}, ["a", "b"], None),
        (["prod", "dev"], {"pools": "class.yaml"}, ["a", "b"], "uses the node pool b"),
    ],
)
def test_no_pool_is_lost_or_borrowed_in_silence(fleet, tmp_path, named, prod, pools, said):
    url, there = "https://git.example.com/infra", Fleet(tmp_path / "infra")
    for name, cluster in zip("abc", named, strict=False):
        config = resource("eksctl.io/v1alpha5", "ClusterConfig", cluster)
        there.write(f"{name}.yaml", config | {"managedNodeGroups": [{"name": name}]})
    using = resource("cloud.google.com/v1", "ComputeClass", "x", priorities=[{"nodepools": ["b"]}])
    fleet.manifests(daemonset(tolerations=[exists()])).write("class.yaml", using)
    clusters = [{"name": "prod", **prod}, {"name": "dev"}]
    fleet.write("b.yaml", pool("b")).configure(pools=[{"git": url}], clusters=clusters)

    plan = fleet.plan(cluster="prod", mirrors={url: there.root})
    assert [[p.name for p in c.pools] for c in plan.clusters] == ([pools] if pools else [])
    messages = [f.message for f in plan.findings if f.code in ("unjudged", "unreadable")]
    assert [said in message for message in messages] == ([True] if said else [])


def test_pools_that_only_a_default_switches_off_are_unjudged(fleet, tmp_path):
    url, there = "https://git.example.com/infra", Fleet(tmp_path / "infra")
    code = """
        variable "stage" { default = "test" }
        variable "name" { default = "db" }
        locals { real = var.stage != "test" }
        resource "aws_eks_node_group" "a" { node_group_name = "general" }
        resource "aws_eks_node_group" "b" {
          count           = local.real ? 1 : 0
          node_group_name = var.name
        }
        """
    fleet.manifests(daemonset()).configure(pools=[{"git": url}])
    assert not fleet.plan(mirrors={url: there.write("main.tf", code).root}).findings

    there.write("token.tf", 'variable "token" {}')
    [finding] = fleet.plan(mirrors={url: there.root}).findings
    assert (finding.code, str(finding.place)) == ("unjudged", "git.example.com/infra/main.tf:2")
    assert "the default of stage, and" in finding.message

    fleet.write("prod.tfvars", 'stage = "prod"').configure(pools=[{"git": url}, "prod.tfvars"])
    plan = fleet.plan(mirrors={url: there.root})
    assert ([pool.name for pool in plan.clusters[0].pools], plan.findings) == (
        ["db", "general"],
        (),
    )


def test_in_the_pools_repository_only_what_the_change_brings_fails(ours, infra, monkeypatch):
    base = infra.clone.push({"pools/db.yaml": yaml.dump(db_pool())})
    there, flags = Fleet(infra.clone.path), ["-C", "../ours", "--mirror", f"{infra.bare}=."]
    assert there.run("check", *flags).code == 1
    assert there.run("check", *flags, "--base", "origin/main").code == 0

    infra.clone.write({"pools/gpu.yaml": yaml.dump(gpu_pool())})
    result = there.run("check", *flags, "--base", "origin/main")
    assert (result.code, "with uncommitted changes" in result.said) == (1, True)
    side_by_side = ["-C", "ours", "--mirror", f"{infra.bare}=infra", "--base", base]
    assert Fleet(ours.root.parent).run("check", *side_by_side).code == 1
    misspelt = there.run("check", *flags[:3], f"{infra.site}/other=.", "--base", "origin/main")
    assert (misspelt.code, "the fleet reads nothing from" in misspelt.said) == (2, True)

    line = f"HEAD {infra.clone.commit_all()} refs/heads/main {base}\n".encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(line)))
    pushed = there.run("hook", "run", *flags, "--", "origin", "url")
    assert (pushed.code, "refuses the push" in pushed.said) == (1, True)


def test_a_mirror_may_have_an_equals_sign_in_its_password(ours, infra):
    url = infra.url.replace("hunter2", "hunter=2=")
    ours.configure(pools=[{"git": infra.url, "path": "!pools/general.yaml"}])
    infra.clone.write({"db.yaml": yaml.dump(db_pool())})
    for given, code in ((f"{url}=../infra", 1), (f"{url}=nowhere", 2), (url, 2)):
        result = ours.run("check", "--mirror", given)
        assert (result.code, "hunter" in result.said) == (code, False)


def test_a_mirror_serves_any_repository_and_is_never_written(fleet, tmp_path):
    url = "https://git.example.com/agents"
    other = Fleet(tmp_path / "agents").write("base/agent.yaml", daemonset())
    source = flux_source("GitRepository", "agents", url=url)
    reference = {"kind": "GitRepository", **source["metadata"]}
    sync = resource(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        "agents",
        path="base",
        sourceRef=reference,
    )
    fleet.pools(pool(), db_pool()).manifests(source, sync)
    before = other.snapshot()
    assert fleet.findings(mirrors={url: other.root}) == [("gap", "agent")]
    fleet.run("sync", "--mirror", f"{url}.git={other.root}")
    assert other.snapshot() == before
    spare = fleet.plan(mirrors={url: other.root, f"{url}-2": other.root})
    assert spare.unused_mirrors == {f"{url}-2"}


def test_an_empty_file_is_worth_a_warning_only_if_it_is_named(tmp_path):
    files = {"a.yaml": yaml.dump(pool()), "b.yaml": "---\n# Soon.\n"}
    assert read_files(tmp_path, files).findings == []
    assert (
        "b.yaml: This file is listed under pools, and is empty"
        in read_files(tmp_path, {}, files).finding
    )


def test_the_controller_follows_it_with_the_fleets_password_and_keys(ours, infra, tmp_path):
    def planned():
        tip = source.branch().existing_tip()
        source.keep_only([tip])
        return source.plan(tip)

    key = SshKey(tmp_path / "key")
    ours.configure(pools=[{"git": infra.bare}]).clone.git(*key.signing, "commit", "-qam", "Move")
    ours.clone.publish(tmp_path / "served" / "ours.git")
    settings = ControllerSettings("ns", insecure_git=True)
    source = GitSource(
        FleetLocation(f"{infra.site}/ours.git"), tmp_path / "cache", settings, lambda: None
    )
    source.credentials = Credentials("hunter2")
    first = planned()
    assert (first.edits, planned() is first) == ((), True)
    commit = infra.clone.push({"pools/db.yaml": yaml.dump(db_pool())})
    assert len((plan := planned()).edits) == 1
    assert pools_data(plan) == [{"url": infra.bare, "ref": "HEAD", "revision": commit}]

    source.trust_only(Signers.read({"key": key.public}))
    with pytest.raises(StalledError, match=f"{commit[:10]} of {infra.bare} is not signed"):
        planned()
    source.trust_only(None)
    with git_over_http(tmp_path / "served", "hunter2") as elsewhere:
        ours.configure(pools=[{"git": f"{elsewhere}/infra.git"}]).clone.commit_all()
        ours.clone.git("push", "-q")
        with pytest.raises(RemoteUnreachableError, match="could not read Username"):
            planned()
