import os
import select

import pytest

from gitops.repo.commits import commit_files
from gitops.repo.credentials import Credentials
from gitops.repo.errors import DeniedError, GitError, OutrunError, RemoteUnreachableError
from gitops.repo.remote import Remote
from gitops.repo.repository import Repository
from tests.support.git import Clone, git_over_http, self_signed

TOKEN = "s3cret/token$x"


@pytest.fixture
def clone(tmp_path):
    return Clone.new(tmp_path / "clone", {"a.yaml": "a"})


@pytest.fixture
def origin(clone, tmp_path):
    return clone.publish(tmp_path / "origin.git")


@pytest.fixture
def bare(tmp_path):
    return Repository.bare(tmp_path / "mirror")


def program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_a_token_serves_one_call_and_is_stored_nowhere(origin, bare, tmp_path):
    bare.git.run("config", "credential.helper", f"store --file={tmp_path}/stored")
    with git_over_http(tmp_path, TOKEN) as site:
        remote = Remote(bare, url=f"{site}/origin.git", credentials=Credentials(token=f"{TOKEN}\n"))
        commit = commit_files(bare, remote.fetch("main"), {"a.yaml": b"b"}, "Edit")
        remote.push(commit, "main")
        assert remote.fetch("none") is None
        with pytest.raises(DeniedError, match="never prompts"):
            Remote(bare, url=remote.url).fetch("main")
    assert origin.head() == commit
    assert not any(b"s3cret" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())
    assert TOKEN not in repr(remote)


def test_a_private_certificate_authority(origin, bare, tmp_path):
    certificate = self_signed(tmp_path)
    trusting = Credentials(token=TOKEN, certificate_authority=certificate.read_text())
    with git_over_http(tmp_path, TOKEN, certificate) as site:
        url = f"{site}/origin.git"
        with pytest.raises(GitError, match="certificate"):
            Remote(bare, url=url, credentials=Credentials(token=TOKEN)).fetch("main")
        assert Remote(bare, url=url, credentials=trusting).fetch("main") == origin.head()


def test_the_users_credential_helper_is_used(clone, origin, tmp_path):
    helper = program(tmp_path / "helper", f"echo username=u; echo 'password={TOKEN}'")
    clone.git("config", "credential.helper", str(helper))
    with git_over_http(tmp_path, TOKEN) as site:
        clone.git("remote", "set-url", "origin", f"{site}/origin.git")
        assert Remote(clone.repository).fetch("main") == origin.head()


@pytest.mark.parametrize("user", ["ci:wrong-token", "wrong-token"])
def test_a_refused_token_in_the_url_is_not_shown(origin, bare, tmp_path, monkeypatch, user):
    monkeypatch.setenv("GIT_TRACE", "1")
    with git_over_http(tmp_path, TOKEN) as site, pytest.raises(DeniedError) as raised:
        Remote(bare, url=site.replace("//", f"//{user}@") + "/origin.git").fetch("main")
    assert "wrong-token" not in str(raised.value)
    assert "***@127.0.0.1" in str(raised.value)


def test_ssh_gets_the_key_and_known_hosts_for_one_call(origin, bare, tmp_path, monkeypatch):
    # The real ssh says what it makes of our options, and the remote command then runs here.
    script = f"""
        PATH="{os.environ["PATH"]}"
        ssh -G "$@" > {tmp_path}/settings
        cp -p "$(sed -n 's/^identityfile //p' {tmp_path}/settings)" {tmp_path}/key
        for last; do :; done; eval "git ${{last#git-}}"
    """
    monkeypatch.setenv(
        "PATH", f"{program(tmp_path / 'bin/ssh', script).parent}:{os.environ['PATH']}"
    )
    url, credentials = f"ssh://127.0.0.1{origin.path}", Credentials(ssh_key="KEY", known_hosts="H")
    assert Remote(bare, url=url, credentials=credentials).fetch("main") == origin.head()
    settings = dict(line.split(" ", 1) for line in (tmp_path / "settings").read_text().splitlines())
    assert (settings["stricthostkeychecking"], settings["batchmode"]) == ("true", "yes")
    assert (tmp_path / "key").read_text() == "KEY\n"
    assert (tmp_path / "key").stat().st_mode & 0o777 == 0o600
    assert not os.access(settings["identityfile"], os.F_OK)
    with pytest.raises(DeniedError, match="needs known hosts"):
        Remote(bare, url=url, credentials=Credentials(ssh_key="KEY")).fetch("main")


def test_a_remote_that_hangs_is_stopped_with_all_its_children(clone, origin, tmp_path, monkeypatch):
    os.mkfifo(tmp_path / "alive")
    alive = os.open(tmp_path / "alive", os.O_RDONLY | os.O_NONBLOCK)
    script = f"trap '' TERM; exec 9> {tmp_path}/alive; echo up >&9; sleep 600 & wait"
    clone.git("config", "remote.origin.uploadpack", str(program(tmp_path / "hang", script)))
    monkeypatch.setenv("POOLSYNC_GIT_TIMEOUT", "3")
    with pytest.raises(RemoteUnreachableError, match="did not finish within 3 s"):
        Remote(clone.repository).fetch("main")
    assert os.read(alive, 9) == b"up\n"
    assert select.select([alive], [], [], 60)[0]
    assert os.read(alive, 9) == b"", "a child still holds the pipe"
    os.close(alive)


def test_only_the_allowed_transports_are_used(origin, bare):
    with pytest.raises(GitError, match="transport 'file' not allowed"):
        Remote(bare, url=origin.path.as_uri(), protocols=("https", "ssh")).fetch("main")
    with pytest.raises(GitError, match="looks like an option"):
        Remote(bare, url="--upload-pack=x").fetch("main")


def test_neither_a_push_nor_a_stale_lease_overwrites(clone, origin):
    seen, remote = clone.head(), Remote(clone.repository)
    ours = commit_files(clone.repository, seen, {"a.yaml": b"ours"}, "Edit")
    theirs = clone.push({"b": "b"})
    with pytest.raises(OutrunError):
        remote.push(ours, "main")
    for lease in (seen, None):
        with pytest.raises(OutrunError):
            remote.replace(ours, "main", lease)
    assert origin.head() == theirs


def test_a_protected_branch_and_a_local_hook_are_told_apart(clone, origin):
    commit = clone.commit({"b": "b"})
    origin.hook("pre-receive", "echo 'main is protected' >&2; exit 1")
    with pytest.raises(DeniedError, match=r"(?s)--pull-request.*main is protected"):
        Remote(clone.repository).push(commit, "main")
    clone.hook("pre-push", "echo 'not today'; exit 1")
    with pytest.raises(GitError, match=r"(?s)pre-push hook refused.*not today"):
        Remote(clone.repository).push(commit, "main")


def test_a_killed_runs_lock_does_not_stop_our_own_clone(origin, bare):
    Remote(bare, url=str(origin.path)).fetch("main")
    (bare.git.folder / "config.lock").touch()
    (lock := bare.git.folder / "refs/remotes/origin/main.lock").touch()
    assert Repository.bare(bare.git.folder).resolve("origin/main") == origin.head()
    assert not lock.exists()
