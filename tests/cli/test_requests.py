"""`sync --pull-request` and `diff --comment`, against a bare remote and a local forge."""

import pytest
import yaml

from tests.support.builders import db_pool, gpu_pool
from tests.support.forge import PROJECT, TOKEN, LocalGitHub, LocalGitLab

on_github = pytest.mark.parametrize("forge", [LocalGitHub], indirect=True)
BRANCH = "poolsync/sync-main"


@pytest.fixture(params=[LocalGitHub, LocalGitLab])
def forge(request, monkeypatch):
    with request.param().running() as server:
        monkeypatch.setenv("POOLSYNC_FORGE", server.kind)
        monkeypatch.setenv(f"{server.kind.upper()}_TOKEN", TOKEN)
        yield server


@pytest.fixture
def origin(checkout, forge, tmp_path):
    """By its URL it is on the forge."""
    origin, url = checkout.publish(tmp_path / "origin.git"), f"{forge.site}/{PROJECT}.git"
    checkout.git("remote", "set-url", "origin", url)
    checkout.git("config", f"url.{origin.path}.insteadOf", url)
    checkout.push({"pools/gpu.yaml": yaml.dump(gpu_pool())})
    return origin


def test_one_request_is_opened_updated_and_closed(fleet, checkout, origin, forge):
    before = checkout.state()
    opened = fleet.run("sync", "--pull-request")
    assert (opened.code, checkout.state()) == (0, before)
    assert f"Open: {forge.site}/{PROJECT}" in opened.said
    assert opened.out.endswith("/1\nIn sync: 1 workload on 2 pools.\n")
    (request,) = forge.requests
    assert (request["branch"], request["base"]) == (BRANCH, "main")
    assert "`DaemonSet system/agent` gains `gpu`." in request["body"]
    assert "already has" in fleet.run("sync", "--pull-request").said
    assert len(forge.writes) == 1

    checkout.push({"pools/db.yaml": yaml.dump(db_pool())})
    updated = fleet.run("sync", "--pull-request", "-o", "json").json["git"]
    assert (updated["commit"], updated["request"]["number"]) == (origin.head(BRANCH), 1)
    assert request["title"] == "Tolerate pools db and gpu"

    fleet.sync()
    checkout.commit_all("Do it by hand")
    checkout.git("push", "-q")
    assert "Closed:" in fleet.run("sync", "--pull-request").said
    assert ([one["open"] for one in forge.requests], origin.branches()) == ([False], ["main"])


@on_github
def test_a_request_stays_open_while_the_fleet_cannot_be_read(fleet, checkout, origin, forge):
    fleet.run("sync", "--pull-request")
    checkout.push({"manifests/system.yaml": "a: ["})
    assert fleet.run("sync", "--pull-request").code == 2
    assert (forge.requests[0]["open"], BRANCH in origin.branches()) == (True, True)


@on_github
@pytest.mark.parametrize(("token", "message"), [("", "Set GITHUB_TOKEN"), ("stale-token", "401")])
def test_without_a_good_token_nothing_is_pushed(fleet, origin, monkeypatch, token, message):
    monkeypatch.setenv("GITHUB_TOKEN", token)
    result = fleet.run("sync", "--pull-request")
    assert (result.code, message in result.said, origin.branches()) == (2, True, ["main"])
    assert "stale-token" not in result.said


def test_one_comment_follows_the_change(fleet, checkout, origin, forge):
    def comment():
        return fleet.run("diff", "--base", "origin/main", "--comment")

    checkout.git("checkout", "-qb", "topic")
    assert "topic has no open request" in comment().said
    forge.add_request("other")
    forge.add_request("topic")
    assert (comment().code, forge.comments) == (0, [])

    checkout.commit({"pools/db.yaml": yaml.dump(db_pool())})
    assert "Adds db" in comment().out
    (kept,) = forge.comments
    assert (kept["on"], "poolsync: 1 new error" in kept["body"]) == (2, True)

    checkout.git("reset", "-q", "--hard", "origin/main")
    comment()
    assert (forge.comments, "No new errors" in kept["body"]) == ([kept], True)
