"""`sync --pull-request` and `diff --comment`, against a real Gitea."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import yaml

from gitops.apply.write_back import CommitTarget, keep_request
from gitops.planner import Options, make_plan
from gitops.repo.branches import RemoteBranch
from gitops.repo.forges.connect import connect
from gitops.repo.remote import Remote
from tests.support.builders import db_pool, gpu_pool
from tests.support.gitea import BOT

pytestmark = pytest.mark.xdist_group("controller")

BRANCH = "poolsync/sync-main"
WORKFLOW = {"on": ["pull_request"], "jobs": {"a": {"runs-on": "any", "steps": [{"run": "true"}]}}}


@pytest.fixture
def token(gitea, monkeypatch):
    monkeypatch.setenv("POOLSYNC_FORGE", "gitea")
    monkeypatch.setenv("GITEA_TOKEN", token := gitea.token())
    return token


@pytest.fixture
def project(gitea, checkout):
    """Its agent misses a GPU pool."""
    checkout.commit({"pools/gpu.yaml": yaml.dump(gpu_pool())})
    return gitea.project(checkout)


def test_one_request_is_opened_updated_and_closed(fleet, checkout, project, token, monkeypatch):
    def propose(*flags):
        return fleet.run("sync", "--pull-request", *flags)

    for wrong, message in (("", "Set GITEA_TOKEN"), ("stale-token", "wrong or has expired")):
        monkeypatch.setenv("GITEA_TOKEN", wrong)
        refused = propose()
        assert (refused.code, message in refused.said, project.branches()) == (2, True, ["main"])
        assert "stale-token" not in refused.said
    monkeypatch.setenv("GITEA_TOKEN", token)

    before, opened = checkout.state(), propose()
    (request,) = project.requests()
    assert (opened.code, checkout.state()) == (0, before)
    assert opened.out.endswith(f"{request['html_url']}\nIn sync: 1 workload on 2 pools.\n")
    assert (request["head"]["ref"], request["base"]["ref"]) == (BRANCH, "main")
    assert "`DaemonSet system/agent` gains `gpu`." in request["body"]
    assert "already has" in propose().said

    checkout.push({"pools/db.yaml": yaml.dump(db_pool())})
    project.call("POST", "/branch_protections", rule_name="poolsync/*", enable_push=True)
    said = propose().said
    assert "no protection rule may cover it. remote: error: branch poolsync/sync-main is" in said
    project.call("DELETE", "/branch_protections/poolsync%2F*")
    updated = propose("-o", "json").json["git"]
    (request,) = project.requests()
    assert (updated["commit"], updated["request"]["number"]) == (request["head"]["sha"], 1)
    assert request["title"] == "Tolerate pools db and gpu"

    checkout.push({"manifests/broken.yaml": "a: ["})
    assert (propose().code, len(project.requests())) == (2, 1)

    checkout.write({"manifests/broken.yaml": None})
    fleet.sync()
    checkout.commit_all("Do it by hand")
    checkout.git("push", "-q")
    assert "Closed:" in propose().said
    assert (project.requests(), project.branches()) == ([], ["main"])


def test_races_leave_no_second_request(checkout, gitea, project, token, monkeypatch):
    remote = Remote(checkout.repository)
    forge = connect(project.url, token, kind="gitea")

    def propose(meanwhile):
        def planner(tree):
            meanwhile()
            return make_plan(tree, Options())

        branches = RemoteBranch(remote, BRANCH), RemoteBranch(remote, "main")
        return keep_request(CommitTarget(remote.repository, "", planner), *branches, forge)

    # A fork has a request from a branch of the same name.
    fork = gitea.call("POST", f"/repos/{project.name}/forks", BOT)["full_name"]
    gitea.call("POST", f"/repos/{fork}/contents/notes", BOT, content="YQ==", new_branch=BRANCH)
    between = {"head": f"{BOT}:{BRANCH}", "base": "main"}
    gitea.call("POST", f"/repos/{project.name}/pulls", BOT, title="Theirs", **between)
    ours = propose(lambda: None).request
    assert [one["title"] for one in project.requests()] == ["Theirs", "Tolerate pool gpu"]

    # Gitea looks for a double long before it stores a request.
    forge.close_request(BRANCH, "main")
    both, send = threading.Barrier(2, timeout=60), requests.request

    def together(method, url, **options):
        if method == "POST":
            both.wait()
        return send(method, url, **options)

    with monkeypatch.context() as patch, ThreadPoolExecutor() as runs:
        patch.setattr(requests, "request", together)
        list(runs.map(lambda _: forge.keep_request(BRANCH, "main", ours.title, ""), range(2)))
    theirs, request = project.requests()
    stale = forge.find_request(BRANCH, "main")

    # The request is merged while a run plans.
    merges, so_far = [request["number"]], len(project.requests("all"))
    assert propose(lambda: merges and project.merge(merges.pop())).deleted
    assert [one["number"] for one in project.requests()] == [theirs["number"]]
    assert len(project.requests("all")) == so_far

    # Or between the look and the close, as when the merge's own webhook woke the run.
    monkeypatch.setattr(type(forge), "find_request", lambda *_: stale)
    assert forge.close_request(BRANCH, "main") == stale


def test_one_comment_follows_the_change(fleet, checkout, gitea, token, monkeypatch, tmp_path):
    def comment():
        return fleet.run("diff", "--base", "origin/main", "--comment")

    project = gitea.project(checkout)
    checkout.git("checkout", "-qb", "topic")
    start = checkout.push({".gitea/workflows/check.yml": yaml.dump(WORKFLOW)})
    assert "topic has no open request" in comment().said
    number = project.open("topic")
    assert (comment().code, project.comments(number)) == (0, [])

    checkout.commit({"pools/db.yaml": yaml.dump(db_pool())})
    assert "Adds db" in comment().out
    (kept,) = project.comments(number)
    assert (kept["user"]["login"], "poolsync: 1 new error" in kept["body"]) == (BOT, True)
    copy = project.call("POST", f"/issues/{number}/comments", body=kept["body"])

    checkout.git("reset", "-q", "--hard", start)
    comment()
    ours, theirs = project.comments(number)
    assert (ours["id"], "No new errors" in ours["body"], theirs) == (kept["id"], True, copy)

    # A token that may not ask who it is could not find its comment again.
    monkeypatch.setenv("GITEA_TOKEN", gitea.token(["write:repository", "write:issue"]))
    assert "with the scopes" in comment().said

    # In a job, all follows from the runner's variables.
    checkout.git("checkout", "-q", "--detach")
    checkout.commit({"pools/db.yaml": yaml.dump(db_pool())})
    monkeypatch.delenv("POOLSYNC_FORGE")
    for name, value in (gitea.job(project) | {"GITHUB_STEP_SUMMARY": tmp_path / "md"}).items():
        monkeypatch.setenv(name, str(value))
    denied = comment()
    assert (denied.code, "poolsync: 1 new error" in denied.err) == (0, True)
    monkeypatch.delenv("GITEA_TOKEN")
    assert [comment().code, comment().code] == [0, 0]
    authors = [one["user"]["login"] for one in project.comments(number)]
    assert authors == [BOT, "platform", "gitea-actions"]
