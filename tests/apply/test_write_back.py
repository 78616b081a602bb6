"""The git side of writing back. The planner here lists the pools in a file, so that these tests
spend their time on git; `tests/cli/test_sync_git.py` runs the same paths with the real one."""

import subprocess

import pytest

from gitops.apply.write_back import (
    ATTEMPTS,
    CommitTarget,
    commit_here,
    keep_branch,
    push_directly,
    push_from_here,
)
from gitops.model.findings import Code, Finding, Severity
from gitops.model.plan import Edit, Plan
from gitops.repo.branches import LocalBranch, RemoteBranch
from gitops.repo.checkout import Checkout
from gitops.repo.errors import DeniedError, ForeignCommitError, GitError, OutrunError
from gitops.repo.remote import Remote
from gitops.repo.repository import Repository
from tests.support.git import Clone

OURS = "Update tolerations"


def list_pools(tree):
    if tree.kind("broken"):
        return Plan(findings=(Finding(Code.UNREADABLE, Severity.ERROR, "broken"),))
    before, after = tree.read("values"), "".join(f"{n}\n" for n in tree.children("pools")).encode()
    return Plan(edits=(Edit("values", before, after),) if before != after else ())


def racing(*rivals):
    """A planner during whose runs someone else pushes."""
    rivals = list(rivals)

    def planner(tree):
        if rivals:
            rivals.pop(0)()
        return list_pools(tree)

    return planner


def commit(clone):
    return commit_here(
        CommitTarget(clone.repository, "", list_pools), Checkout.of(clone.repository)
    )


def push(clone, planner=list_pools):
    repository = clone.repository
    upstream = RemoteBranch(Remote(repository), "main")
    return push_from_here(CommitTarget(repository, "", planner), Checkout.of(repository), upstream)


def propose(remote, name="poolsync/x", planner=list_pools):
    target = CommitTarget(remote.repository, "", planner)
    return keep_branch(target, RemoteBranch(remote, name), RemoteBranch(remote, "main"))


@pytest.fixture
def clone(tmp_path):
    """Out of sync by one pool."""
    files = {"pools/a": "a", "pools/b": "b", "values": "a\n", "notes": "1\n"}
    return Clone.new(tmp_path / "clone", files)


@pytest.fixture
def origin(clone, tmp_path):
    return clone.publish(tmp_path / "origin.git")


@pytest.fixture
def rival(origin, tmp_path):
    return origin.clone(tmp_path / "rival")


@pytest.fixture
def remote(origin, tmp_path):
    """As the controller has it."""
    return Remote(Repository.bare(tmp_path / "mirror"), url=str(origin.path))


def test_the_users_work_is_neither_swept_in_nor_lost(clone):
    (clone.path / "values").chmod(0o755)
    clone.git("commit", "-qam", "Change the mode")
    clone.write({"notes": "staged\n", "new": "staged\n"})
    clone.git("add", "notes", "new")
    clone.write({"notes": "unstaged\n", "pools/draft": "untracked"})
    work = clone.git("status", "-s"), clone.git("diff"), clone.git("diff", "--cached")
    assert commit(clone).commit == clone.head()
    assert (clone.changed(), clone.read("values")) == (["values"], "a\nb\n")
    assert (clone.git("status", "-s"), clone.git("diff"), clone.git("diff", "--cached")) == work
    assert clone.git("ls-tree", "HEAD", "values").startswith("100755")
    assert commit(clone).commit is None


@pytest.mark.parametrize("how", ["unstaged", "staged", "only staged", "deleted"])
def test_a_dirty_file_that_must_change_is_a_refusal(clone, origin, how):
    clone.write({"values": None if how == "deleted" else "mine\n"})
    if how in ("staged", "only staged"):
        clone.git("add", "values")
    if how == "only staged":
        clone.write({"values": "a\nb\n"})
    before = clone.state(), origin.head()
    for write in (commit, push):
        with pytest.raises(GitError, match="values must change, but has work"):
            write(clone)
    assert (clone.state(), origin.head()) == before


def test_line_ends_follow_the_users_settings(clone, tmp_path):
    windows = clone.clone(tmp_path / "windows", "-c", "core.autocrlf=true")
    commit(windows)
    assert (windows.path / "values").read_bytes() == b"a\r\nb\r\n"
    assert (windows.git("status", "-s"), windows.git("cat-file", "-s", "HEAD:values")) == ("", "4")


def test_without_an_identity_the_commit_is_poolsyncs(clone):
    commit(clone)
    assert clone.git("log", "-1", "--format=%an %ce") == "poolsync poolsync@noreply.invalid"


def test_the_users_identity_and_signing_are_honoured(clone, tmp_path):
    key = tmp_path / "key"
    settings = {"user.name": "Owner", "user.email": "owner@example.com", "commit.gpgsign": "yes"}
    settings |= {"gpg.format": "ssh", "user.signingkey": str(key)}
    for setting in {**settings, "gpg.ssh.allowedSignersFile": f"{key}.allowed"}.items():
        clone.git("config", *setting)
    before = clone.state()
    with pytest.raises(GitError, match="signing key"):
        commit(clone)
    assert clone.state() == before
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    key.with_suffix(".allowed").write_text(
        f"owner@example.com {key.with_suffix('.pub').read_text()}"
    )
    commit(clone)
    assert clone.git("log", "-1", "--format=%an %ce %G?") == "Owner owner@example.com G"


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("MERGE_HEAD", "a merge is under way"),
        ("index.lock", "none is running, delete .*index.lock"),
    ],
)
def test_another_git_operation_is_not_disturbed(clone, file, message):
    clone.write({f".git/{file}": clone.head()})
    before = clone.state()
    with pytest.raises(GitError, match=message):
        commit(clone)
    assert clone.state() == before


def test_a_rejected_push_plans_again_on_the_new_head(clone, origin, rival):
    clone.commit({"pools/c": "c", "picture": b"\0\1\2"}, "Add c")
    clone.write({"notes": "unstaged\n"})
    push(clone, racing(lambda: rival.push({"pools/d": "d"}, "Add d")))
    assert origin.subjects() == [OURS, "Add c", "Add d", "Start the fleet"]
    assert origin.git("log", "-1", "--format=%an", "main~") == "Developer"
    assert (clone.head(), clone.read("values")) == (origin.head(), "a\nb\nc\nd\n")
    assert clone.git("status", "-s") == " M notes"


def test_what_the_user_commits_during_a_run_is_not_pushed(clone, origin):
    with pytest.raises(GitError, match="main changed while poolsync was planning"):
        push(clone, racing(lambda: clone.commit({"notes": "draft\n"}, "Draft")))
    assert (clone.subjects()[0], origin.subjects()) == ("Draft", ["Start the fleet"])


def test_our_unpushed_commit_gives_way_and_the_users_does_not(clone, origin, rival):
    commit(clone)
    rival.push({"pools/c": "c", "values": "a\nc\n"}, "Add c")
    push(clone)
    assert origin.subjects() == [OURS, "Add c", "Start the fleet"]
    rival.git("pull", "-q")
    rival.push({"notes": "theirs\n"})
    clone.commit({"notes": "mine\n"}, "Take notes")
    before = clone.state(), origin.head()
    with pytest.raises(GitError, match=r"Take notes.*Run `git pull`"):
        push(clone)
    assert (clone.state(), origin.head()) == before


def test_what_a_forced_push_removed_is_neither_brought_back_nor_dropped(clone, origin, tmp_path):
    clone.push({"secret": "oops"}, "Add a secret")
    fresh = origin.clone(tmp_path / "fresh")
    origin.git("update-ref", "refs/heads/main", "main~")
    for one in (clone, fresh):
        before = one.state()
        with pytest.raises(GitError, match="was rewritten"):
            push(one)
        assert (one.state(), origin.subjects()) == (before, ["Start the fleet"])


def test_a_branch_whose_name_blocks_ours_is_no_race(origin, remote):
    origin.git("branch", "poolsync", "main")
    with pytest.raises(GitError, match="beside the branch poolsync"):
        propose(remote)


def test_an_edit_hidden_from_git_status_is_not_lost(clone):
    clone.git("update-index", "--assume-unchanged", "values")
    clone.write({"values": "mine, and longer\n"})
    before = clone.state()
    with pytest.raises(GitError, match="values"):
        commit(clone)
    assert clone.state() == before


def test_a_refused_push_leaves_the_repository_as_it_was(clone, origin):
    origin.hook("pre-receive", "exit 1")
    before = clone.state()
    with pytest.raises(DeniedError):
        push(clone)
    assert clone.state() == before


def test_retries_are_bounded(origin, rival, remote):
    rivals = [lambda n=n: rival.push({"notes": f"{n}"}) for n in range(ATTEMPTS + 1)]
    without_waits = push_directly.retry_with(sleep=lambda _: None)
    with pytest.raises(OutrunError, match="kept moving"):
        without_waits(
            CommitTarget(remote.repository, "", racing(*rivals)), RemoteBranch(remote, "main")
        )
    assert len(origin.subjects()) == ATTEMPTS + 1


def test_a_bare_clone_writes_directly(origin, rival, remote):
    target = CommitTarget(remote.repository, "", racing(lambda: rival.push({"pools/c": "c"})))
    assert push_directly(target, RemoteBranch(remote, "main")).commit == origin.head()
    assert origin.git("show", "main:values") == "a\nb\nc"
    assert not push_directly(target, RemoteBranch(remote, "main")).moved


@pytest.mark.parametrize("name", ["poolsync/x", "tolerations"])
def test_our_branch_is_replaced_left_alone_and_deleted(clone, origin, remote, name):
    first = propose(remote, name)
    again = propose(remote, name)
    assert (first.moved, again.moved, again.commit) == (True, False, first.commit)
    clone.push({"pools/c": "c"})
    assert propose(remote, name).commit == origin.head(name)
    assert origin.head(f"{name}~") == origin.head("main")
    clone.push({"broken": "x"})
    assert propose(remote, name).pending
    clone.push({"broken": None, "values": "a\nb\nc\n"})
    assert not propose(remote, name).pending
    assert origin.branches() == ["main"]


def test_our_branch_is_known_after_its_base_was_rewritten(clone, origin, remote):
    propose(remote)
    clone.git("commit", "-q", "--amend", "-m", "Start again")
    clone.git("push", "-qf")
    propose(remote)
    assert origin.subjects("poolsync/x") == [OURS, "Start again"]


@pytest.mark.parametrize("how", ["added", "amended", "during the run"])
def test_someone_elses_commit_is_never_overwritten(clone, origin, rival, remote, how):
    def meddle():
        rival.write({"notes": "theirs\n"})
        rival.git("commit", "-qa", *(["--amend", "--no-edit"] if how == "amended" else ["-mMine"]))
        rival.git("push", "-qf")

    propose(remote)
    rival.git("fetch", "-q")
    rival.git("checkout", "-q", "poolsync/x")
    clone.push({"pools/c": "c"})
    if how != "during the run":
        meddle()
    with pytest.raises(ForeignCommitError, match="which poolsync did not make"):
        propose(remote, planner=racing(*[meddle] * (how == "during the run")))
    assert origin.head("poolsync/x") == rival.head()


def test_a_branch_that_is_not_ours_is_only_added_to(clone, origin, remote):
    base, branch = clone.head(), RemoteBranch(remote, "main")
    target = CommitTarget(remote.repository, "", list_pools)
    ours = keep_branch(target, branch, base).commit
    nothing_to_do = CommitTarget(remote.repository, "", lambda _: Plan())
    assert not keep_branch(nothing_to_do, branch, base).moved
    assert origin.head("main") == ours


def test_a_local_branch_leaves_the_checkout_alone(clone, tmp_path):
    target, branch = (
        CommitTarget(clone.repository, "", list_pools),
        LocalBranch(clone.repository, "fix"),
    )
    keep_branch(target, branch, clone.head())
    keep_branch(target, branch, clone.commit({"pools/c": "c"}, "Add c"))
    assert clone.subjects("fix") == [OURS, "Add c", "Start the fleet"]
    assert (clone.read("values"), clone.git("status", "-s")) == ("a\n", "")
    clone.git("worktree", "add", "-q", str(tmp_path / "other"), "fix")
    with pytest.raises(GitError, match="checked out in another work tree"):
        keep_branch(target, branch, clone.commit({"pools/d": "d"}))
