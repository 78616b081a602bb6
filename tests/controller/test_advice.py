"""A failure names the field or the key to change, and no flag of a command."""

import pytest

from gitops.controller.advice import remote_failure
from gitops.controller.failures import StalledError
from gitops.controller.git_source import GitSource
from gitops.controller.secrets import credentials_in
from gitops.controller.settings import ControllerSettings
from gitops.controller.spec import FleetLocation, ForgeHints, Spec
from gitops.controller.write_back import write_back
from gitops.model.errors import PoolsyncError
from gitops.repo.errors import GitError, UntrustedRemoteError
from tests.support.forge import PROJECT, LocalGitHub
from tests.support.git import self_signed
from tests.support.pushed import SshKey
from tests.support.ssh import git_over_ssh


@pytest.fixture
def source_of(tmp_path):
    settings = ControllerSettings("ns", insecure_git=True)
    return lambda origin: GitSource(origin, tmp_path / "cache", settings, lambda: None)


@pytest.fixture
def failure_of(source_of):
    def failed(url, secret, **fields):
        spec = Spec("fleet", FleetLocation(url), secret="git" if secret else None, **fields)
        source = source_of(spec.origin)
        source.credentials = credentials_in(secret)
        with pytest.raises(PoolsyncError) as raised:
            write_back(source, spec, secret, source.branch().existing_tip(), insecure=False)
        return remote_failure(raised.value, "Step", spec, secret).message

    return failed


def test_https_names_the_key_that_is_missing_or_wrong(git, failure_of):
    git.push()
    with git.served(tls=True) as server:
        trust = {"ca.crt": server.authority}
        for secret, way_out in [
            ({}, "put that as ca.crt in a Secret that spec.git.secretRef names."),
            ({"password": server.password}, "put that as ca.crt in the Secret git."),
            (trust | {"token": server.password}, "Put password in the Secret git."),
            (trust | {"password": "wrong"}, "Check password and username in the Secret git."),
        ]:
            ours, said = failure_of(server.url, secret).split("\n", 1)
            assert ours.endswith(way_out)
            assert "network" not in ours
            assert "credential helper" not in ours
            assert "fatal:" in said
        server.down = True
        assert "and the network" in failure_of(server.url, trust)


def test_advice_goes_by_the_kind_of_error_and_not_by_its_words():
    spec = Spec("fleet", FleetLocation("https://git.example.com/fleet"), secret="git")
    lookalike = GitError("the hook refused the push.", "Mend it.", "SSL certificate is missing")
    untrusted = UntrustedRemoteError("no fetch.", "Look again.", "fatal: who is that?")

    assert remote_failure(lookalike, "Step", spec, {}).message == str(lookalike)
    failure = remote_failure(untrusted, "Step", spec, {})
    assert failure.transient
    assert failure.message == (
        "no fetch. If a private authority signed its certificate, put that as ca.crt in the "
        "Secret git.\n  fatal: who is that?"
    )


def test_ssh_names_the_key_that_is_missing_or_wrong(git, failure_of, tmp_path):
    key, other = SshKey(tmp_path / "key"), SshKey(tmp_path / "other")
    with git_over_ssh(key.public) as (server, known_host):
        url = f"{server}{git.remote.path}"
        assert "Put known_hosts in the Secret git." in failure_of(url, {"identity": key.private})
        wrong = {"identity": other.private, "known_hosts": known_host}
        assert "Check identity and known_hosts in the Secret git." in failure_of(url, wrong)


def test_a_forge_names_its_own_keys(git, failure_of, tmp_path):
    git.with_agents().push()
    certificate = self_signed(tmp_path)
    with LocalGitHub().running(certificate) as forge:
        hints, secret = ForgeHints(forge.kind, forge.url, PROJECT), {"forgeToken": "wrong"}
        untrusted = failure_of(git.url, secret, forge=hints)
        denied = failure_of(git.url, secret | {"ca.crt": certificate.read_text()}, forge=hints)

    assert untrusted.endswith("ca.crt in the Secret git.")
    assert "REQUESTS_CA_BUNDLE" not in untrusted
    assert denied.endswith("has expired. It is the forgeToken of the Secret git.")


@pytest.mark.parametrize(
    ("fields", "config", "said"),
    [
        ({"prefix": "typo"}, {}, r"no poolsync.yaml in typo/\. Set spec.git.path"),
        ({"cluster": "eu"}, {}, r'spec.cluster is "eu".* remove spec.cluster\.$'),
        ({"cluster": "prd"}, {"clusters": [{"name": "prod"}]}, r"spec.cluster .* mean prod\?$"),
        ({"cluster": "eu"}, {"pols": []}, r"poolsync.yaml:\d+: .*pols"),
    ],
)
def test_a_poolsync_that_misses_the_fleet_names_its_field(git, source_of, fields, config, said):
    git.configure(**config).push()
    source = source_of(FleetLocation(git.url, **fields))
    with pytest.raises(StalledError, match=said):
        source.plan(source.branch().existing_tip())
