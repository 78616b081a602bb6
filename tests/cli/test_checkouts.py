"""Checkouts that lack part of their repository, or hold more than it does."""

import io
import shutil
import subprocess
from functools import partial

import pytest
import yaml

from gitops.planner import Options, make_plan
from tests.support.builders import (
    daemonset,
    db_pool,
    exists,
    pool,
    resource,
    template,
)
from tests.support.fleet import Fleet
from tests.support.git import Clone, git_over_http

INIT = "git submodule update --init --recursive"
CHART = {
    "Chart.yaml": "{apiVersion: v2, name: logs, version: 1.0.0}",
    "templates/agent.yaml": template(name="logs"),
}
REMOTE = "https://127.0.0.1:1/charts"


@pytest.fixture(autouse=True)
def _local_submodules(isolated_git, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")


def add_submodule(clone, path, files):
    upstream = Clone.new(clone.path.parent / f"upstream-{path.replace('/', '-')}", files)
    clone.git("submodule", "add", "-q", upstream.path.as_uri(), path)
    clone.commit_all()
    return upstream


def fresh(checkout, *options):
    clone = checkout.clone(checkout.path.parent / "fresh", *options)
    return clone, Fleet(clone.path)


def unreadable(fleet, *command):
    result = fleet.run(*(command or ["check"]), "-o", "json")
    found = [
        (f["file"], f["message"]) for f in result.json["findings"] if f["code"] == "unreadable"
    ]
    assert (result.code == 2) == bool(found), result.said
    return found


def follow(clone, message):
    """Runs the first command that a message advises."""
    subprocess.run(message.split("`")[1], shell=True, cwd=clone.path, check=True)


def push(fleet, monkeypatch, local, theirs):
    line = f"HEAD {local} refs/heads/main {theirs}\n".encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(line)))
    return fleet.run("hook", "run", "--", "origin", "url")


def argo(fleet, checkout):
    source = {"repoURL": REMOTE, "path": "apps", "directory": {"recurse": True}}
    application = resource("argoproj.io/v1alpha1", "Application", "apps", source=source)
    fleet.manifests(application).configure(mirrors={REMOTE: "."})
    return "apps/part"


def flux(fleet, checkout):
    source = {"kind": "GitRepository", "name": "flux-system"}
    api = "kustomize.toolkit.fluxcd.io/v1"
    fleet.manifests(resource(api, "Kustomization", "apps", path="./apps", sourceRef=source))
    return "apps/part"


def kustomize(fleet, checkout):
    fleet.write("overlay/kustomization.yaml", {"resources": ["../part/agent.yaml"]})
    fleet.configure(manifests=["overlay/"])
    return "part"


def terraform(fleet, checkout):
    fleet.write("pools/main.tf", 'module "nodes" { source = "../part" }\n')
    return "part"


def listing(path, **fields):
    return lambda fleet, _: fleet.configure(**fields) and path


def releasing(path, **fields):
    return lambda fleet, _: fleet.chart(template()).release(**fields) and path


AGENT = {"agent.yaml": yaml.dump(daemonset("other"))}
POOL = {"other.yaml": yaml.dump(pool("other"))}
USES = {
    "pools": (listing("pools/part"), POOL),
    "a glob": (listing("teams/a", pools=["pools/", "teams/*/other.yaml"]), POOL),
    "a deep glob": (listing("pools/a/b", pools=["pools/**/*.yaml"]), POOL),
    "manifests": (listing("manifests/part"), AGENT | {"b.yaml": yaml.dump(daemonset("b"))}),
    "prices": (listing("part", prices=["part/p.csv"]), {"p.csv": "instance_type,hourly\nm5,1\n"}),
    "a chart": (releasing("part", chart="part"), CHART),
    "a subchart": (releasing("charts/app/charts/logs"), CHART),
    "values": (releasing("part", values=["part/v.yaml"]), {"v.yaml": "{}"}),
    "Argo CD": (argo, AGENT),
    "Flux": (flux, AGENT),
    "kustomize": (kustomize, AGENT),
    "Terraform": (terraform, {"main.tf": "locals {}\n"}),
}


@pytest.mark.parametrize("use", USES)
def test_an_absent_submodule_is_one_finding_which_its_command_ends(fleet, checkout, use):
    configure, files = USES[use]
    add_submodule(checkout, path := configure(fleet, checkout), files)
    clone, copy = fresh(checkout)
    ((file, message),) = unreadable(copy)
    assert (file, INIT in message) == (path, True)
    follow(clone, message)
    assert unreadable(copy) == []


@pytest.mark.parametrize("command", [["sync", "--prune"], ["sync", "--prune", "--commit"]])
def test_so_is_a_clone_that_was_added_without_gitmodules(fleet, checkout, command):
    Clone.new(checkout.path / "pools/part", POOL)
    checkout.commit_all()
    ((file, message),) = unreadable(fresh(checkout)[1], *command)
    assert file == "pools/part"
    assert ".gitmodules does not say where it comes from" in message


@pytest.mark.parametrize("use", ["a glob", "manifests", "a subchart", "Flux", "Terraform"])
def test_so_is_what_a_sparse_checkout_leaves_out(fleet, checkout, use):
    configure, files = USES[use]
    path = configure(fleet, checkout)
    checkout.write({f"{path}/{name}": text for name, text in files.items()})
    checkout.commit_all()
    checkout.git("sparse-checkout", "set", "--no-cone", "/*", f"!/{path}/")
    ((file, message),) = unreadable(fleet)
    assert f"{path}/".startswith(f"{file}/")
    assert f"`git sparse-checkout add {file}`, or `git sparse-checkout disable`" in message


@pytest.mark.parametrize("index", ["--sparse-index", "--no-sparse-index"])
def test_a_cone_ends_with_its_command_and_a_commit_needs_none(fleet, checkout, index):
    checkout.commit({"pools/data/db.yaml": yaml.dump(db_pool()), "pools/own/README.md": "-"})
    checkout.git("sparse-checkout", "set", "--cone", index, "manifests", "pools/own")
    ((_, message),) = unreadable(fleet)
    assert unreadable(fleet, "check", "--base", "main") == [("pools/data", message)]
    assert fleet.run("sync", "--commit").code == 0
    assert fleet.tolerations() == {"agent": [exists("dedicated", "NoSchedule")]}
    follow(checkout, message)
    assert fleet.run("check").code == 0


def test_what_nothing_reads_is_not_missed(fleet, checkout):
    checkout.commit({"pools/docs/README.md": "-", "web/a.yaml": "-"})
    add_submodule(checkout, "theme", {"a.yaml": "-"})
    add_submodule(checkout, "pools/.hidden", {"a.yaml": "-"})
    clone, copy = fresh(checkout)
    clone.git("sparse-checkout", "set", "--no-cone", "/*", "!/web/", "!/pools/docs/")
    for command in (["check"], ["check", "--base", "main"], ["sync", "--commit"]):
        assert copy.run(*command).code == 0


@pytest.mark.parametrize(
    ("pattern", "whole"),
    [
        ("pools/part", True),
        ("./pools/part/", True),
        ("pools/p*t", True),
        ("pools/part/**", True),
        ("**/part/**/*.yaml", True),
        ("pools/part/other.yaml", False),
        ("pools/part/*.yaml", False),
        ("**/test.yaml", False),
    ],
)
def test_what_is_left_out_whole_is_not_missed(fleet, checkout, pattern, whole):
    fleet.configure(pools=["pools/", f"!{pattern}"])
    add_submodule(checkout, "pools/part", POOL)
    add_submodule(checkout, "theme", {"a.yaml": "-"})
    _, copy = fresh(checkout)
    for command in (["check"], ["sync", "--commit"]):
        assert [file for file, _ in unreadable(copy, *command)] == ["pools/part"] * (not whole)


def test_a_submodule_within_a_submodule(fleet, checkout):
    inner = Clone.new(checkout.path.parent / "inner", POOL)
    outer = add_submodule(checkout, "pools/part", {"README.md": "-"})
    Clone(checkout.path / "pools/part").git("submodule", "add", "-q", inner.path.as_uri(), "in")
    Clone(checkout.path / "pools/part").commit_all()
    outer.git("pull", "-q", str(checkout.path / "pools/part"))
    checkout.commit_all()
    clone, copy = fresh(checkout)
    clone.git("submodule", "update", "--init")
    for command in (["check"], ["sync", "--commit"]):
        assert [file for file, _ in unreadable(copy, *command)] == ["pools/part/in"]


def test_an_archive_of_the_repository_lacks_its_submodules_too(fleet, checkout):
    add_submodule(checkout, "pools/part", POOL)
    clone, copy = fresh(checkout)
    shutil.rmtree(clone.path / ".git")
    assert [file for file, _ in unreadable(copy)] == ["pools/part"]
    assert copy.run("pools").code == 2


@pytest.mark.parametrize("flags", [[], ["--commit"]])
def test_prune_keeps_the_entry_for_an_absent_pool(fleet, checkout, flags):
    add_submodule(checkout, "pools/part", {"db.yaml": yaml.dump(db_pool())})
    assert fleet.run("sync", "--commit").code == 0
    clone, copy = fresh(checkout)
    before = clone.state()
    assert (copy.run("sync", "--prune", *flags).code, clone.state()) == (2, before)


def test_nothing_is_removed_while_an_unseen_workload_may_need_it(fleet, checkout):
    fleet.pools(pool(), db_pool()).run("sync")
    web = daemonset("web", tolerations=[exists()]) | {"kind": "Deployment"}
    fleet.pools(pool(), db_pool("tenant", taints=["a=b:NoSchedule"], dedicated=True))
    fleet.write("manifests/web.yaml", web).write("more/a.yaml", daemonset("a"))
    fleet.configure(manifests=["manifests/", "more/"])
    checkout.commit_all()
    whole = fleet.run("diff", "--prune", "-o", "json").json
    checkout.git("sparse-checkout", "set", "manifests", "pools")

    result = fleet.run("sync", "--prune", "-o", "json")

    assert {"stale", "leak"} <= {finding["code"] for finding in whole["findings"]}
    assert "stale" not in {finding["code"] for finding in result.json["findings"]}
    assert fleet.tolerations("manifests/web.yaml") == {"web": [exists()]}
    assert [entry["key"] for entry in fleet.tolerations()["agent"]] == ["dedicated", "a"]


def test_neither_the_hook_nor_a_base_excuses_one(fleet, checkout, monkeypatch):
    add_submodule(checkout, "manifests/part", AGENT)
    clone, copy = fresh(checkout)
    base, head = clone.head(), clone.commit({"pools/db.yaml": yaml.dump(db_pool())})
    for result in (copy.run("check", "--base", base), push(copy, monkeypatch, head, base)):
        assert (result.code, INIT in result.said) == (2, True)


def test_a_submodule_is_judged_at_the_commit_that_each_side_pins(fleet, checkout, monkeypatch):
    upstream = add_submodule(checkout, "pools/part", POOL)
    base = checkout.head()
    upstream.commit({"db.yaml": yaml.dump(db_pool())})
    checkout.git("submodule", "update", "--remote")
    head = checkout.commit_all()
    assert fleet.run("check", "--base", base).code == 1
    checkout.git("checkout", "-q", "--recurse-submodules", base)
    assert push(fleet, monkeypatch, head, base).code == 1


def test_a_pinned_commit_that_git_lacks_is_named(fleet, checkout):
    fleet.pools(pool(), db_pool())
    upstream = add_submodule(checkout, "manifests/part", AGENT)
    base = checkout.head()
    upstream.commit({"README.md": "-"})
    checkout.git("submodule", "update", "--remote")
    checkout.commit_all()
    clone, copy = fresh(checkout, "--recurse-submodules", "--shallow-submodules")
    result = copy.run("check", "--base", base, "-o", "json")
    (warning,) = (f for f in result.json["findings"] if f["code"] == "unreadable")
    assert (result.code, result.json["base"]["fixed"]) == (1, [])
    follow(clone, warning["message"])
    assert copy.run("check", "--base", base).code == 0


def test_the_base_and_the_hook_fetch_a_pinned_commit_that_git_lacks(
    fleet, checkout, tmp_path, monkeypatch
):
    fleet.pools(pool(), db_pool())
    upstream = add_submodule(checkout, "manifests/part", AGENT)
    checkout.git("submodule", "set-url", "manifests/part", f"../{upstream.path.name}")
    base = checkout.commit_all()
    upstream.commit({"README.md": "-"})
    checkout.git("submodule", "update", "--remote")
    head = checkout.commit_all()
    _, copy = fresh(checkout, "--recurse-submodules", "--shallow-submodules")
    with git_over_http(upstream.path.parent, "") as site:
        Clone(copy.root).git("remote", "set-url", "origin", f"{site}/fleet")
        assert copy.run("check", "--base", base, "--chart-host", "example.com").code == 1
        assert copy.run("check", "--base", base).code == 0
        assert push(copy, monkeypatch, head, base).code == 0


def test_a_push_fetches_a_commit_that_only_the_remotes_tip_pins(fleet, checkout, tmp_path):
    upstream = add_submodule(checkout, "pools/part", POOL)
    origin = checkout.publish(tmp_path / "origin.git")
    clone, copy = fresh(origin, "--recurse-submodules")
    upstream.commit({"db.yaml": yaml.dump(db_pool())})
    checkout.git("submodule", "update", "--remote")
    with git_over_http(upstream.path.parent, "") as site:
        checkout.git("submodule", "set-url", "pools/part", f"{site}/{upstream.path.name}")
        checkout.commit_all()
        checkout.git("push", "-q")
        clone.git("config", "fetch.recurseSubmodules", "no")
        assert copy.run("sync", "--push", "--chart-host", "example.com").code == 2
        assert copy.run("sync", "--push").code == 0
    assert origin.changed("main") == ["manifests/system.yaml"]


def test_a_commit_leaves_a_submodule_to_plain_sync_and_takes_the_rest(fleet, checkout, monkeypatch):
    add_submodule(checkout, "chart", CHART)
    add_submodule(checkout, "manifests/part", AGENT)
    base, part = checkout.head(), Clone(checkout.path / "manifests/part")
    fleet.pools(pool(), db_pool()).release(name="logs", chart="chart")
    checkout.commit_all()
    way_out = "manifests/part/agent.yaml is in a submodule. Run `poolsync sync`, commit it there"

    result = fleet.run("sync", "--commit")
    assert (result.code, way_out in result.said) == (1, True)
    assert checkout.changed("HEAD") == ["manifests/system.yaml", "values/logs.yaml"]
    assert part.git("status", "--porcelain") == ""

    assert "fixed" not in fleet.run("check", "--base", "HEAD").said
    assert "Edit manifests/part/agent.yaml" in fleet.run("diff").said
    assert fleet.run("sync").code == 0
    refused = push(fleet, monkeypatch, checkout.head(), base)
    assert (refused.code, way_out in refused.said) == (1, True)
    part.commit_all()
    assert push(fleet, monkeypatch, checkout.commit_all(), base).code == 0
    assert fleet.run("sync", "--commit").code == 0


def fetched_by_argo(url, branch="main", **source):
    source = {"repoURL": url, "path": "apps", "targetRevision": branch} | source
    return [resource("argoproj.io/v1alpha1", "Application", "apps", source=source)]


def fetched_by_flux(url, branch="main"):
    source = {"kind": "GitRepository", "name": "other"}
    api = "kustomize.toolkit.fluxcd.io/v1"
    spec = {"url": url, "ref": {"branch": branch}, "recurseSubmodules": True}
    return [
        resource("source.toolkit.fluxcd.io/v1", "GitRepository", "other", **spec),
        resource(api, "Kustomization", "apps", path="./apps", sourceRef=source),
    ]


@pytest.mark.parametrize(
    ("deployers", "path", "beside", "inside"),
    [
        (partial(fetched_by_argo, directory={"recurse": True}), "apps/part", {}, AGENT),
        (
            fetched_by_argo,
            "apps/charts/part",
            {"Chart.yaml": CHART["Chart.yaml"].replace("logs", "all")},
            CHART,
        ),
        (fetched_by_argo, "apps/in", {"kustomization.yaml": "resources: [in/agent.yaml]"}, AGENT),
        (fetched_by_flux, "apps/part", {}, AGENT),
    ],
)
def test_one_in_a_fetched_repository_is_fetched_or_unreadable(
    fleet, checkout, deployers, path, beside, inside
):
    files = {f"apps/{name}": text for name, text in beside.items()}
    other = Clone.new(checkout.path.parent / "other", files | {"README.md": "-"})
    upstream = add_submodule(other, path, inside)
    with git_over_http(other.path.parent, "") as site:
        fleet.pools(pool(), db_pool()).manifests(*deployers(f"{site}/other"))
        # Its URL is a file:// one, which would read this machine.
        ((_, message),) = unreadable(fleet)
        assert f"could not be fetched from {upstream.path.as_uri()}" in message
        other.git("submodule", "set-url", path, f"../{upstream.path.name}")
        other.commit_all()
        other.git("branch", "-m", "next")
        fleet.manifests(*deployers(f"{site}/other", "next"))
        gaps = [f.workload.name for f in fleet.plan().findings if f.code == "gap"]
    assert ("logs" if inside is CHART else "other") in gaps


def test_so_is_one_in_the_pools_repository(fleet, checkout):
    infra = Clone.new(checkout.path.parent / "infra", POOL)
    upstream = add_submodule(infra, "part", {"db.yaml": yaml.dump(db_pool())})
    with git_over_http(infra.path.parent, "") as site:
        infra.git("submodule", "set-url", "part", f"{site}/{upstream.path.name}")
        infra.commit_all()
        fleet.configure(pools=[{"git": f"{site}/infra".replace("127.0.0.1", "localhost")}])
        ((file, message),) = unreadable(fleet, "check", "--chart-host", "localhost")
        assert (file.endswith("/infra/part"), "Add --chart-host" in message) == (True, True)
        fleet.sync()
    assert fleet.tolerations() == {"agent": [exists("dedicated", "NoSchedule")]}


@pytest.mark.parametrize("use", ["manifests", "Argo CD", "Flux"])
def test_the_rest_of_its_folder_is_judged(fleet, checkout, use):
    path = USES[use][0](fleet, checkout)
    fleet.pools(pool(), db_pool()).write(path.replace("part", "beside.yaml"), daemonset("beside"))
    add_submodule(checkout, path, AGENT)
    found = fresh(checkout)[1].run("check", "-o", "json").json["findings"]
    assert [f["file"] for f in found if f["code"] == "unreadable"] == [path]
    assert any(f["code"] == "gap" and "beside" in f["message"] + f["file"] for f in found)


@pytest.mark.parametrize("change", [["mv", "pools/part", "pools/moved"], ["rm", "pools/part"]])
def test_the_base_keeps_a_submodule_that_the_change_moves(fleet, checkout, change):
    fleet.pools(pool(), db_pool())
    add_submodule(checkout, "pools/part", POOL)
    checkout.git(*change)
    assert fleet.run("check", "--base", "main").code == 0


def test_a_repository_whose_submodules_are_not_fetched_names_them(fleet, checkout, tmp_path):
    add_submodule(checkout, "manifests/part", AGENT)
    bare = checkout.repository.bare(checkout.publish(tmp_path / "origin.git").path)
    plan = make_plan(bare.tree("main"), Options(prune=True))
    (finding,) = plan.findings
    assert (plan.complete, finding.place.file) == (False, "manifests/part")
    assert "fetches none" in finding.message


def mirrored(fleet, checkout):
    checkout.write({f"vendor/logs/{name}": text for name, text in CHART.items()})
    fleet.release(name="logs", chart="logs", repo=REMOTE, version="1.0.0").configure(
        mirrors={"*": "vendor"}
    )
    return "vendor/"


def cloned(fleet, checkout):
    Clone.new(checkout.path / "vendor/clone", {f"charts/logs/{n}": t for n, t in CHART.items()})
    (checkout.path / "vendor/logs").symlink_to("clone/charts/logs")
    fleet.release(name="logs", chart="logs", repo=REMOTE, version="1.0.0").configure(
        mirrors={"logs": "vendor/logs"}
    )
    return "vendor"


def built(fleet, checkout, repository=REMOTE):
    checkout.write({f"logs/{name}": text for name, text in CHART.items()})
    dependency = {"name": "logs", "version": "1.0.0", "repository": repository}
    fleet.chart(dependencies=[dependency]).release()
    package = ["helm", "package", "logs", "-d", "charts/app/charts"]
    subprocess.run(package, cwd=checkout.path, check=True, capture_output=True)
    return "*.tgz"


@pytest.mark.parametrize("copy", [mirrored, cloned, built])
def test_an_ignored_copy_is_taken_from_the_work_tree(fleet, checkout, monkeypatch, copy):
    fleet.configure(manifests=[]).write(".gitignore", copy(fleet, checkout))
    base, head = checkout.commit_all(), checkout.commit({"pools/db.yaml": yaml.dump(db_pool())})
    assert push(fleet, monkeypatch, head, base).code == 1
    assert (fleet.run("check", "--base", base).code, fleet.run("check", "--base", head).code) == (
        1,
        0,
    )
    assert fleet.run("sync", "--commit").code == 0
    assert [file.partition("/")[0] for file in checkout.changed()] == ["values"]
    assert fleet.run("check").code == 0


def test_no_other_ignored_or_untracked_file_is_taken(fleet, checkout):
    mirrored(fleet.write(".gitignore", "db.yaml"), checkout)
    fleet.configure(mirrors={REMOTE + "/fleet": ".", "*": "vendor"})
    checkout.commit(
        {name: fleet.read(name) for name in (".gitignore", "poolsync.yaml", "values/logs.yaml")}
    )
    fleet.write("pools/db.yaml", db_pool())
    result = fleet.run("sync", "--commit", "--chart-host", "none", "-o", "json")
    (finding,) = result.json["findings"]
    assert "--chart-host does not allow" in finding["message"]


def test_an_ignored_file_is_never_committed_or_edited(fleet, checkout):
    fleet.write("vendor/agent.yaml", daemonset("copied")).write(".gitignore", "vendor")
    fleet.pools(pool(), db_pool())
    fleet.configure(manifests=["manifests/", "vendor/"], mirrors={REMOTE: "vendor"})
    checkout.commit_all()
    before = fleet.read("vendor/agent.yaml")
    result = fleet.run("sync", "--commit")
    assert (result.code, "git ignores vendor/agent.yaml" in result.said) == (1, True)
    assert (checkout.changed(), fleet.read("vendor/agent.yaml")) == (
        ["manifests/system.yaml"],
        before,
    )


@pytest.mark.parametrize("repository", [REMOTE, "file://../../logs"])
def test_a_built_dependency_hides_no_change_from_the_base(fleet, checkout, repository):
    fleet.pools(pool(), db_pool()).configure(manifests=[])
    fleet.write(".gitignore", built(fleet, checkout, repository))
    checkout.write({"logs/templates/agent.yaml": template("Deployment", "logs")})
    if repository == REMOTE:
        fleet.write(
            "charts/app/Chart.yaml", fleet.read("charts/app/Chart.yaml").replace("1.0.0", "0.9.0")
        )
    checkout.commit_all()
    built(fleet.configure(releases=[]), checkout, repository)
    assert fleet.run("check", "--base", "main", "--chart-host", "none").code == 1
