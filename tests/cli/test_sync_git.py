"""`sync --commit`, `--push` and `--branch`, and the hook, with real git and bare remotes."""

import os
import shutil
import signal
import subprocess
import threading

import pytest
import yaml

from tests.support.builders import GPU_TAINT, daemonset, db_pool, gpu_pool, pool, template
from tests.support.fleet import Fleet
from tests.support.git import Clone, QuietHandler, git_over_http, serving

OURS = "Tolerate pool gpu"


@pytest.fixture
def origin(checkout, tmp_path):
    return checkout.publish(tmp_path / "origin.git")


def add_gpu_pool(clone):
    return clone.commit({"pools/gpu.yaml": yaml.dump(gpu_pool())}, "Add gpu")


def test_a_push_that_adds_an_uncovered_pool_is_refused_until_sync_commits(fleet, checkout, origin):
    assert fleet.run("hook", "install").code == 0
    add_gpu_pool(checkout)
    fleet.sync()  # The work tree is right now, and the commit is not.
    refused = checkout.attempt("push")
    assert refused.returncode != 0
    assert "Next: poolsync sync --commit" in refused.stderr
    assert origin.subjects() == ["Start the fleet"]

    assert fleet.run("sync", "--commit").code == 0
    fleet.write("pools/draft.yaml", "not: [yaml")  # And now the other way round.
    checkout.git("push")
    assert origin.subjects() == [OURS, "Add gpu", "Start the fleet"]


def test_the_push_of_our_own_commit_triggers_no_further_commit(checkout, origin, tmp_path):
    """The remote does what a CI job on every push would: clone, and sync."""
    job = f"""
        unset GIT_DIR; cd "$(mktemp -d {tmp_path}/job.XXXXXX)" && git clone -q {origin.path} .
        poolsync sync --push > said
    """
    origin.hook("post-receive", job)
    add_gpu_pool(checkout)
    checkout.git("push")
    assert origin.subjects() == [OURS, "Add gpu", "Start the fleet"]
    said = sorted("Nothing to commit" in path.read_text() for path in tmp_path.glob("job.*/said"))
    assert said == [False, True]


def test_eight_racing_writers_lose_no_commit_and_end_in_sync(fleet, checkout, origin, tmp_path):
    clones = [origin.clone(tmp_path / f"writer{n}") for n in range(8)]
    # Nobody's first push goes out until all have planned, so seven of them must lose.
    gate = f'touch "{tmp_path}/ready.${{PWD##*/}}"\n'
    gate += f'until [ "$(ls {tmp_path}/ready.* | wc -l)" -eq 8 ]; do sleep 0.3; done'
    for n, clone in enumerate(clones):
        added = pool(f"p{n}", taints=[f"team{n}:NoSchedule"])
        clone.commit({f"pools/p{n}.yaml": yaml.dump(added)}, f"Add p{n}")
        clone.hook("pre-push", gate)
    writers = [
        subprocess.Popen(["poolsync", "sync", "--commit", "--push"], cwd=clone.path)
        for clone in clones
    ]
    assert [writer.wait(600) for writer in writers] == [0] * 8
    pairs = [(f"Add p{n}", f"Tolerate pool p{n}") for n in range(8)]
    assert sorted(origin.subjects()[:-1]) == sorted(subject for pair in pairs for subject in pair)
    for clone in clones:
        origin.git("merge-base", "--is-ancestor", clone.head(), "main")
        assert clone.git("status", "-s") == ""
    checkout.git("pull", "-q")
    assert sorted(entry["key"] for entry in fleet.tolerations()["agent"]) == [
        f"team{n}" for n in range(8)
    ]
    assert fleet.run("check", "--strict").code == 0


@pytest.mark.parametrize("flag", ["--commit", "--push"])
def test_the_loser_of_two_runs_in_one_work_tree_plans_again(checkout, origin, tmp_path, flag):
    add_gpu_pool(checkout)
    # Neither goes on until both have made their commit.
    (gate := tmp_path / "bin/git").parent.mkdir()
    gate.write_text(
        f'#!/bin/sh\n{shutil.which("git")} "$@" || exit\n[ "$1" = commit-tree ] || exit 0\n'
        f'touch "{tmp_path}/ready.$PPID"\n'
        f'until [ "$(ls {tmp_path}/ready.* | wc -l)" -eq 2 ]; do sleep 0.05; done\n'
    )
    gate.chmod(0o755)
    env = os.environ | {"PATH": f"{gate.parent}:{os.environ['PATH']}"}
    runs = [
        subprocess.Popen(
            ["poolsync", "sync", flag],
            cwd=checkout.path,
            env=env | {"GIT_AUTHOR_DATE": f"2024-01-0{day}T00:00:00Z"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for day in (1, 2)
    ]
    said = [run.communicate(timeout=600)[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], said
    assert sorted(text.startswith("Nothing to commit.") for text in said) == [False, True]
    assert checkout.subjects() == [OURS, "Add gpu", "Start the fleet"]
    assert checkout.git("status", "-s") == ""
    assert (origin.head() == checkout.head()) == (flag == "--push")


@pytest.mark.parametrize(
    ("flag", "after"),
    [
        ("--commit", "commit-tree"),
        ("--commit", "read-tree -m"),
        ("--commit", "update-ref"),
        ("--push", "commit-tree"),
        ("--push", "push"),
        ("--push", "read-tree -m"),
    ],
)
def test_a_killed_run_is_healed_by_the_next(fleet, checkout, origin, tmp_path, flag, after):
    add_gpu_pool(checkout)
    checkout.write({"notes": "staged"})
    checkout.git("add", "notes")
    (killer := tmp_path / "bin/git").parent.mkdir()
    killer.write_text(
        f'#!/bin/sh\n{shutil.which("git")} "$@"; status=$?\n'
        f'case "$*" in "{after} "*) kill -KILL $PPID;; esac\nexit $status\n'
    )
    killer.chmod(0o755)
    env = os.environ | {"PATH": f"{killer.parent}:{os.environ['PATH']}"}
    killed = subprocess.run(["poolsync", "sync", flag], cwd=fleet.root, env=env)
    assert killed.returncode == -signal.SIGKILL

    assert fleet.run("sync", "--push").code == 0
    assert origin.subjects() == [OURS, "Add gpu", "Start the fleet"]
    assert (checkout.head(), checkout.git("status", "-s")) == (origin.head(), "A  notes")


def test_the_message_says_which_pool_caused_which_change(tmp_path):
    fleet = Fleet(tmp_path / "repository/infra")
    fleet.pools(pool(), gpu_pool(), db_pool()).chart(template()).release("tolerations: []\n")
    clone = Clone.new(tmp_path / "repository")
    clone.commit_all()
    result = fleet.run("sync", "--commit", "-o", "json")
    assert (result.code, result.json["git"]["commit"]) == (0, clone.head())
    assert clone.changed() == ["infra/values/app.yaml"]
    assert clone.git("log", "-1", "--format=%B").splitlines()[:6] == [
        "Tolerate pools db and gpu",
        "",
        "In infra/values/app.yaml, tolerations:",
        "- add dedicated=*:NoSchedule, for pool db",
        "- add nvidia.com/gpu=*:NoSchedule, for pool gpu",
        "- DaemonSet system/agent gains pools db and gpu",
    ]
    assert len(fleet.rendered()["agent"]) == 2
    assert "Nothing to commit" in fleet.run("sync", "--commit").out


def test_an_uncommitted_pool_is_left_out_and_named(fleet, checkout):
    fleet.write("pools/gpu.yaml", gpu_pool())
    before = checkout.state()
    assert "without your changes to pools/gpu.yaml" in fleet.run("sync", "--commit").said
    assert checkout.state() == before


def test_with_unreadable_pools_nothing_goes_out(fleet, checkout, origin):
    checkout.commit({"pools/bad.yaml": "a: ["})
    assert fleet.run("sync", "--push").code == 2
    assert origin.subjects() == ["Start the fleet"]


def test_a_branch_that_follows_main_is_not_pushed_to_main(fleet, checkout, origin):
    checkout.git("checkout", "-qb", "topic", "origin/main")
    add_gpu_pool(checkout)
    assert fleet.run("sync", "--push").code == 0
    assert (origin.subjects("main")[0], origin.subjects("topic")[0]) == ("Start the fleet", OURS)


def test_a_shallow_detached_runner_keeps_a_branch(checkout, origin, tmp_path):
    for job, added in enumerate([gpu_pool(), db_pool()]):
        checkout.push({f"pools/{job}.yaml": yaml.dump(added)})
        runner = origin.clone(tmp_path / f"job{job}", "--depth=1")
        runner.git("checkout", "-q", "--detach")
        before = runner.state()
        result = Fleet(runner.path).run("sync", "--commit", "--push", "--branch", "fix")
        assert result.code == 0, result.said
        assert (origin.head("fix~"), runner.state()) == (origin.head("main"), before)
    assert origin.subjects("fix")[0] == "Tolerate pools db and gpu"


@pytest.mark.parametrize("command", [["sync", "--commit"], ["check", "--base=main"]])
def test_no_repository_and_no_commits(fleet, command):
    before = fleet.pools(pool(), gpu_pool()).manifests(daemonset()).snapshot()
    result = fleet.run(*command)
    assert (result.code, "not in a git repository" in result.said) == (2, True)
    Clone.new(fleet.root)
    result = fleet.run(*command)
    assert (result.code, "no commits yet" in result.said) == (2, True)
    assert fleet.snapshot() == before


def refusal(fleet, checkout, *options):
    """What a `sync` says that must fail, and leave all as it was."""
    add_gpu_pool(checkout)
    before = checkout.state()
    result = fleet.run("sync", *options)
    assert (result.code, checkout.state()) == (2, before)
    return result.said


def test_a_detached_head(fleet, checkout):
    checkout.git("checkout", "-q", "--detach")
    assert "name one with --branch" in refusal(fleet, checkout, "--commit")


@pytest.mark.parametrize(
    ("option", "message"), [("--push", "has no remote"), ("--branch=--force", "like an option")]
)
def test_nowhere_to_go(fleet, checkout, option, message):
    assert message in refusal(fleet, checkout, option)


def test_a_protected_branch(fleet, checkout, origin):
    origin.hook("update", "echo 'GH006: Protected branch update failed' >&2; exit 1")
    said = refusal(fleet, checkout, "--push")
    assert "use --pull-request" in said
    assert "GH006" in said


def test_a_remote_that_hangs(fleet, checkout, monkeypatch):
    release = threading.Event()

    class Hangs(QuietHandler):
        def serve(self):
            release.wait(120)

    monkeypatch.setenv("POOLSYNC_GIT_TIMEOUT", "3")
    with serving(Hangs) as site:
        checkout.git("remote", "add", "origin", f"{site}/fleet.git")
        assert "git fetch did not finish within 3 s" in refusal(fleet, checkout, "--push")
        release.set()


def test_refused_credentials_are_not_shown(fleet, checkout, origin, tmp_path, monkeypatch):
    with git_over_http(tmp_path, "right-token") as site:
        url = f"{site}/origin.git"
        checkout.git("remote", "set-url", "origin", url.replace("//", "//ci:url-token@"))
        checkout.git("config", "http.extraHeader", "X-Job-Token: header-token")
        monkeypatch.setenv("GIT_CURL_VERBOSE", "1")
        said = refusal(fleet, checkout, "--push", "-o", "json")
        assert "access was refused" in said
        assert "url-token" not in said
        assert "header-token" not in said

        checkout.git("remote", "set-url", "origin", url)
        monkeypatch.setenv("POOLSYNC_GIT_TOKEN", "right-token")
        assert fleet.run("sync", "--push").code == 0
    assert GPU_TAINT.partition("=")[0] in origin.git("show", "main:manifests/system.yaml")
