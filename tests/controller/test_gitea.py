"""A pool's way from a branch to the cluster and back to git, through a real Gitea."""

import pytest

from tests.support.builders import DB_TAINT, GPU_TAINT, gpu_pool, pool
from tests.support.controller import until
from tests.support.pushed import DB, GPU, agent

pytestmark = pytest.mark.xdist_group("controller")


def test_a_pool_goes_from_a_branch_to_in_sync_and_again_through_trouble(
    cluster, gitea, git, tmp_path, monkeypatch
):
    def give(**tokens):
        return cluster.secret("git", {"webhookSecret": "shared", **tokens})

    def start_branch(name):
        git.clone.commit_all()
        git.clone.git("checkout", "-qb", name)
        git.clone.git("push", "-q", "origin", name)
        return project.open(name)

    def comment(number):
        assert git.run("diff", "--base=origin/main", "--comment").code == 0
        (only,) = project.comments(number)
        return only

    def merge_the_proposal(tip, style):
        sync.ready(tip)
        (request,) = project.requests()
        assert sync.status["proposal"]["url"] == request["html_url"]
        assert sync.condition("InSync")["status"] == "False"
        merged = project.merge(request["number"], style)
        sync.reaches("Succeeded", appliedRevision=merged, proposal=None)
        until(lambda: sync.condition("InSync")["status"] == "True")
        assert (project.requests(), "poolsync/fleet" in project.branches()) == ([], False)
        git.clone.git("checkout", "-q", "main")
        git.clone.git("pull", "-q", "--ff-only")

    replica = cluster.start(tmp_path / "pod")
    first = git.manifests(agent()).clone.commit_all()
    project, token = gitea.project(git.clone), gitea.token()
    monkeypatch.setenv("POOLSYNC_FORGE", "gitea")
    monkeypatch.setenv("GITEA_TOKEN", gitea.token())
    cluster.plane.add_node("plain")
    cluster.plane.create(agent())
    secret = give(password=token, forgeToken=token)
    # At this interval, only a webhook can bring a commit.
    source = {"secretRef": secret, "forge": {"kind": "gitea"}}
    sync = cluster.pool_sync(project.url, git=source, interval="1h")
    port = until(lambda: replica.logged("started"))[0]["port"]
    target = {"url": f"http://127.0.0.1:{port}/webhook/fleet", "content_type": "json"}
    hook = {"type": "gitea", "active": True, "events": ["push"], "branch_filter": "main"}
    project.call("POST", "/hooks", config=target | {"secret": "shared"}, **hook)
    sync.ready(first)

    git.pools(pool(), gpu_pool("gpus"))
    number = start_branch("add-gpu")
    posted = comment(number)
    git.pools(pool(), gpu_pool("training")).clone.commit_all()
    git.clone.git("push", "-q", "origin", "add-gpu")
    updated = comment(number)
    assert ("`gpus`" in posted["body"], "1 new error" in posted["body"]) == (True, True)
    assert (updated["id"], "`gpus`" in updated["body"]) == (posted["id"], False)

    cluster.plane.add_node("gpu", taints=[GPU_TAINT])
    tip = project.merge(number)
    until(lambda: cluster.tolerated("agent") == [GPU])
    merge_the_proposal(tip, "merge")

    # The branch is protected. The patch does not wait for git.
    project.call("POST", "/branch_protections", rule_name="main")
    sync.change(writeBack="direct")
    git.with_db_pool()
    cluster.plane.add_node("db", taints=[DB_TAINT], labels={"role": "db"})
    tip = project.merge(start_branch("add-db"))
    refusal = sync.reaches("WriteBackFailed", "Stalled", appliedRevision=tip)
    assert ("Set writeBack: branch" in refusal, "protected branch main" in refusal) == (True, True)
    until(lambda: sorted(cluster.tolerated("agent")) == [DB, GPU])

    # The token is revoked, and then replaced under only one of its two keys.
    gitea.revoke(token)
    sync.change(writeBack="branch")
    assert "Check password" in sync.reaches("FetchFailed", "Stalled")
    give(password=(renewed := gitea.token()), forgeToken=token)
    assert "the forgeToken of the Secret git" in sync.reaches("WriteBackFailed", "Stalled")
    assert "poolsync/fleet" not in project.branches()

    # The forge is down, and the controller comes back without being told.
    gitea.stop()
    try:
        give(password=renewed, forgeToken=renewed)
        sync.reaches("FetchFailed", "Reconciling")
        cluster.drop_tolerations("agent")
        until(lambda: sorted(cluster.tolerated("agent")) == [DB, GPU])
    finally:
        gitea.start()
    merge_the_proposal(tip, "squash")

    assert sorted(entry["key"] for entry in git.tolerations()["agent"]) == [DB, GPU]
    assert [request["merged"] for request in project.requests("all")] == [True] * 4
    assert replica.metric("poolsync_webhooks_total", result="refused") == 0
    assert not any(secret in replica.log.read_text() for secret in (token, renewed))
