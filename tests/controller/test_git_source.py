"""Fetching, trusting and writing back, which need git and no cluster."""

import pytest

from gitops.controller.failures import NotLeaderError, StalledError
from gitops.controller.git_source import GitSource
from gitops.controller.secrets import credentials_in
from gitops.controller.settings import ControllerSettings
from gitops.controller.spec import FleetLocation, Spec, WriteBack
from gitops.controller.write_back import write_back
from gitops.repo.commits import commit_files
from gitops.repo.errors import DeniedError
from gitops.repo.signatures import Signers
from tests.support.builders import affinity, daemonset, deployment, exists, template
from tests.support.deployers import flux_source, helm_release
from tests.support.pushed import SshKey, agent
from tests.support.selectors import DCGM, TYPE, eks, fargate, gpus, pods_in
from tests.support.ssh import git_over_ssh


@pytest.fixture
def source_of(tmp_path):
    def made(url, fence=lambda: None, insecure=True):
        return GitSource(
            FleetLocation(url),
            tmp_path / "cache",
            ControllerSettings("ns", insecure_git=insecure),
            fence,
        )

    return made


def step(source, secret=None, **fields):
    spec, tip = Spec("fleet", source.origin, **fields), source.branch().existing_tip()
    return write_back(source, spec, secret or {}, tip, insecure=False)


def test_over_ssh_it_needs_the_right_key_and_a_known_host(git, source_of, tmp_path):
    git.with_agents().push()
    key, other = SshKey(tmp_path / "key"), SshKey(tmp_path / "other")
    with git_over_ssh(key.public) as (server, known_host):
        source = source_of(f"{server}{git.remote.path}", insecure=False)
        right = {"identity": key.private.strip(), "known_hosts": known_host}
        for mistake in (
            {"identity": other.private},
            {"known_hosts": f"{known_host.split()[0]} {other.public}"},
            {"known_hosts": ""},
        ):
            source.credentials = credentials_in(right | mistake)
            with pytest.raises(DeniedError):
                source.branch().tip()

        source.credentials = credentials_in(right)
        assert step(source).proposal.commit == git.remote.head("poolsync/fleet")


@pytest.mark.parametrize(
    "url", ["http://127.0.0.1/a", "git://127.0.0.1/a", "file:///a", "/a", "a", "./a:b", "-a:b"]
)
def test_other_transports_need_the_flag(source_of, url):
    with pytest.raises(StalledError, match="--insecure-git"):
        source_of(url, insecure=False)


@pytest.mark.parametrize("url", ["ext::true", "fd::0", "https::127.0.0.1/a", "ftp://127.0.0.1/a"])
def test_some_transports_are_never_allowed(source_of, url):
    with pytest.raises(StalledError, match=r"or ssh:// URL\.$"):
        source_of(url)


def test_direct_pushes_what_adds_and_proposes_what_removes_even_in_one_file(git, source_of):
    git.with_agents().manifests(agent(), deployment(tolerations=[exists()])).push()
    source = source_of(git.url)

    assert step(source, write_back=WriteBack.DIRECT).branch == "main"
    proposal = step(source, write_back=WriteBack.DIRECT).proposal
    assert not step(source, write_back=WriteBack.DIRECT).push.moved

    git.pull()
    assert git.tolerations() == {
        "agent": [exists("nvidia.com/gpu", "NoSchedule")],
        "web": [exists()],
    }
    git.pull(proposal.branch)
    assert exists() not in git.tolerations()["web"]


def test_direct_pushes_a_wider_selector_and_proposes_a_narrower_one(git, source_of):
    listed = affinity([(TYPE, "In", "p4d.24xlarge")])
    dcgm = daemonset("dcgm", image=DCGM, tolerations=[exists()], affinity=listed)
    git.pools(eks(), gpus(), fargate()).configure(writeSelectors=True)
    git.manifests(daemonset(tolerations=[exists()]), dcgm).push()
    source = source_of(git.url)

    assert step(source, write_back=WriteBack.DIRECT).branch == "main"
    proposal = step(source, write_back=WriteBack.DIRECT).proposal

    git.pull()
    assert "g6.xlarge" in git.read("manifests/system.yaml")
    assert "NotIn" not in git.read("manifests/system.yaml")
    git.pull(proposal.branch)
    assert "affinity" in pods_in(git.read("manifests/system.yaml"))["agent"]


def test_a_plan_after_another_equals_one_from_nothing(git, source_of):
    source = source_of(git.url)
    changes = [
        git.with_agents,
        git.with_db_pool,
        lambda: git.manifests(agent(tolerations=[exists()]), agent("new")),
        lambda: git.write("manifests/same.yaml", git.read("manifests/system.yaml")),
        lambda: git.configure(kubeVersion="1.30"),
    ]
    for change in changes:
        change().push()
        assert source.plan(source.branch().tip()) == git.plan()


def test_a_flux_source_with_the_followed_url_is_this_repository(git, source_of):
    with git.served() as server:
        origin = flux_source("GitRepository", "fleet", url=server.url.removesuffix(".git"))
        release = helm_release(source={"kind": "GitRepository", **origin["metadata"]})
        git.with_agents().chart(template()).manifests(origin, release).push()
        source = source_of(server.url)
        source.credentials = credentials_in({"password": server.password})
        plan = source.plan(source.branch().tip())

    assert plan.complete, plan.findings
    assert [edit.file for edit in plan.edits] == ["manifests/system.yaml"]


def test_a_protected_branch_names_the_setting_to_change(git, source_of):
    git.with_agents().push()
    git.remote.hook("pre-receive", "echo protected; exit 1")
    with pytest.raises(StalledError, match=r"(?s)Set writeBack: branch.*protected"):
        step(source_of(git.url), write_back=WriteBack.DIRECT)


@pytest.mark.parametrize("mode", [WriteBack.BRANCH, WriteBack.DIRECT])
def test_nothing_is_pushed_without_the_lease(git, source_of, mode):
    tip = git.with_agents().push()

    def fence():
        raise NotLeaderError

    with pytest.raises(NotLeaderError):
        step(source_of(git.url, fence), write_back=mode)
    assert git.remote.git("for-each-ref", "--format=%(objectname)") == tip


def test_an_unsigned_commit_is_trusted_only_if_it_is_what_we_would_make(git, source_of, tmp_path):
    key = SshKey(tmp_path / "key")
    signed = git.with_agents().push(signed=key.signing)
    source = source_of(git.url)
    source.trust_only(Signers.read({"key": key.public}))
    ours = step(source, write_back=WriteBack.DIRECT).push.commit
    edits = {edit.file: edit.after for edit in source.plan(signed).edits}
    more = {"pools/pools.yaml": git.read("pools/pools.yaml").encode() + b"# More.\n"}

    source.keep_only([])
    assert source.plan(ours).edits == ()
    for parent, files in [(signed, edits | more), (signed, more), (ours, more)]:
        sealed = commit_files(source.repository, parent, files, "Tolerate pool gpu")
        with pytest.raises(StalledError, match="is not signed"):
            source.plan(sealed)
