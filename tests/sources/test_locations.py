"""Other repositories and downloads, served on loopback."""

import os
import time

import pytest
import yaml

from gitops.planner import make_plan
from gitops.render.renderer import default_cache
from tests.support.builders import daemonset
from tests.support.deployers import (
    EDGE,
    GPU,
    application,
    checkout,
    complaint,
    edited,
    flux_kustomization,
    flux_source,
    helm_release,
    kustomized,
)
from tests.support.git import Clone, QuietHandler, git_over_http, isolated_git, serving

__all__ = ["isolated_git"]

AGENT = yaml.dump(daemonset(tolerations=[EDGE]))


@pytest.fixture
def fleet(fleet, isolated_git):
    return checkout(fleet)


@pytest.fixture
def upstream(tmp_path, isolated_git):
    files = {"base/agent.yaml": AGENT, "base/kustomization.yaml": "resources: [agent.yaml]\n"}
    clone = Clone.new(tmp_path / "upstream", files)
    clone.git("tag", "v1.2.0")
    clone.commit({"base/agent.yaml": AGENT.replace("name: agent", "name: newer")})
    clone.git("clone", "--bare", ".", str(tmp_path / "served" / "agents.git"))
    with git_over_http(tmp_path / "served", "s3cret-token") as address:
        yield f"{address}/agents.git".replace("//", "//git:s3cret-token@", 1)


def test_a_remote_base_is_fetched_at_its_ref_and_patched_here(fleet, upstream, tmp_path):
    file = "manifests/kustomization.yaml"
    fleet.write(file, {"resources": [f"{upstream}//base?ref=v1.2.0"]})
    refused = complaint(fleet, "--chart-host", "charts.example.com")
    assert "--chart-host does not allow" in refused
    assert "s3cret" not in refused
    assert fleet.findings() == [("gap", "agent")]
    (tmp_path / "served").rename(tmp_path / "gone")
    assert edited(fleet) == [file]
    fleet.write("manifests/agent.yaml", AGENT).write(
        file, fleet.load(file) | {"resources": ["agent.yaml"]}
    )
    assert kustomized(fleet, "manifests") == {"agent": [EDGE, GPU]}


def test_flux_takes_the_patch_for_another_repository(fleet, upstream):
    source = flux_source("GitRepository", "agents", url=upstream, ref={"semver": "1.x"})
    reference = {"kind": "GitRepository", "name": "agents", "namespace": "system"}
    fleet.write("manifests/source.yaml", source)
    fleet.write("manifests/agents.yaml", flux_kustomization("agents", "./base", reference))
    assert edited(fleet) == ["manifests/agents.yaml"]
    (patch,) = fleet.load("manifests/agents.yaml")["spec"]["patches"]
    assert patch["target"] == {"kind": "DaemonSet", "name": "agent"}


def test_a_folder_of_another_repository_gets_the_place_and_the_snippet(fleet, upstream):
    folder = {"include": "agent.yaml"}
    fleet.write("manifests/app.yaml", application(repoURL=upstream, path="base", directory=folder))
    _, stuck = fleet.plan().findings
    assert (stuck.code, stuck.workload.name) == ("no-path", "newer")
    assert stuck.place.file == "127.0.0.1/agents/base/agent.yaml"
    assert yaml.safe_load(stuck.snippet) == [GPU]
    fleet.write("manifests/app.yaml", application(repoURL=upstream, targetRevision="none"))
    assert "at none could not be fetched" in complaint(fleet)


def agents_of(fleet, upstream, ref):
    source = {"repoURL": upstream, "targetRevision": ref, "directory": {"include": "agent.yaml"}}
    fleet.write("manifests/app.yaml", application(path="base", **source))
    return [name for code, name in fleet.findings() if code in ("gap", "unreadable")]


def test_a_range_that_cannot_be_read_is_reported(fleet, upstream):
    fleet.write("manifests/app.yaml", application(repoURL=upstream, targetRevision=">=1 stable"))
    assert "at >=1 stable could not be fetched: that is not a range of" in complaint(fleet)


def copies():
    return list(default_cache().glob("git/*.git"))


@pytest.mark.parametrize("lost", ["git/*.git/HEAD", "git/*.git/objects/??/*", "git/*[!t]"])
def test_a_damaged_copy_is_fetched_again(fleet, upstream, lost):
    assert agents_of(fleet, upstream, "v1.2.0") == ["agent"]
    for file in list(default_cache().glob(lost)):
        file.unlink()
        file.write_bytes(b"\xff damaged")

        assert agents_of(fleet, upstream, "v1.2.0") == ["agent"]


def test_a_repository_is_read_without_a_cache_to_write_to(fleet, upstream):
    default_cache().write_text("not a folder")

    assert agents_of(fleet, upstream, "v1.2.0") == ["agent"]


@pytest.mark.parametrize(("hours_idle", "kept"), [(2, 1), (0, 2)])
def test_copies_beyond_the_bound_go_unless_in_use(fleet, upstream, monkeypatch, hours_idle, kept):
    monkeypatch.setattr("gitops.repo.fetched.MAX_FETCHED_BYTES", 1)
    agents_of(fleet, upstream, "v1.2.0")
    os.utime(*copies(), (time.time() - hours_idle * 3600,) * 2)

    assert agents_of(fleet, upstream, "main") == ["newer"]

    assert len(copies()) == kept
    assert agents_of(fleet, upstream, "v1.2.0") == ["agent"]


def test_a_file_is_downloaded_and_a_redirect_is_held_to_the_allowed_hosts(fleet):
    class Handler(QuietHandler):
        def do_GET(self):  # noqa: N802
            if self.path == "/agent.yaml":
                return self.answer(200, AGENT.encode())
            moved = f"http://localhost:{self.server.server_port}/agent.yaml"
            return self.answer(302, headers={"Location": moved})

    with serving(Handler) as address:
        fleet.write("manifests/kustomization.yaml", {"resources": [f"{address}/latest.yaml"]})
        assert "is on localhost, which" in complaint(fleet, "--chart-host", "127.0.0.1")
        assert edited(fleet) == ["manifests/kustomization.yaml"]


def test_a_revision_is_read_and_not_the_work_tree(fleet):
    fleet.write("manifests/kustomization.yaml", {"resources": ["release.yaml"]})
    clone = Clone(fleet.root)
    clone.commit({"manifests/release.yaml": yaml.dump(helm_release())})
    clone.git("add", "-A")
    clone.git("commit", "--allow-empty", "-m", "The rest")
    fleet.write("manifests/release.yaml", "not: [yaml")
    plan = make_plan(clone.repository.tree("HEAD"))
    assert [edit.file for edit in plan.edits] == ["manifests/release.yaml"]
