"""poolsync connects where the real kubectl does, and refuses what it refuses."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from kubernetes.config import incluster_config

from gitops.cluster import client as client_module
from gitops.cluster import credentials
from gitops.cluster.client import resource_path
from gitops.cluster.connect import connect
from gitops.cluster.errors import ApiUnreachableError, ForbiddenError
from gitops.model.errors import InputError
from tests.support.control_plane import LOOPBACK, reserve_port
from tests.support.front import (
    INNER_NAME,
    Certificate,
    Front,
    Plugin,
    front_of,
    identity_provider,
    kubectl,
    proxy,
)

DEFAULT = "/api/v1/namespaces/default"
MAPS = resource_path("v1", "configmaps", "default")
DRY = {"body": {"metadata": {"name": "tried"}}, "query": {"dryRun": "All"}}


@pytest.fixture(autouse=True)
def _no_proxy_of_the_user(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def front(control_plane, tmp_path):
    with front_of(control_plane, tmp_path) as front:
        yield front


@pytest.fixture
def waits(monkeypatch):
    """What the client would have slept. Its clock moves on by as much."""
    waits = []
    clock = SimpleNamespace(sleep=waits.append, monotonic=lambda: time.monotonic() + sum(waits))
    monkeypatch.setattr(client_module, "time", clock)
    return waits


def reads(client):
    assert client.get(DEFAULT)["kind"] == "Namespace"


def writes(client):
    assert client.request("POST", MAPS, **DRY)["kind"] == "ConfigMap"


def watches(client):
    with client.watch(MAPS, "1"):
        pass


USES = (reads, writes, watches)


def both_connect(config):
    done = kubectl(config)
    assert done.returncode == 0, done.stderr
    with connect(config) as client:
        for use in USES:
            use(client)


@pytest.mark.parametrize("oddity", ["intermediate", "no key identifiers", "pinned", "server name"])
def test_a_certificate_that_kubectl_trusts_is_trusted(control_plane, tmp_path, oddity):
    identified = {"key_identifiers": oddity != "no key identifiers"}
    root = Certificate(tmp_path / "root", **identified)
    issuer = Certificate(tmp_path / "middle", root) if oddity == "intermediate" else root
    named = {"tls-server-name": INNER_NAME} if oddity == "server name" else {}
    own = Certificate(tmp_path / "own", issuer, hosts=[*named.values()] or [LOOPBACK], **identified)
    with Front(control_plane, own, own if oddity == "pinned" else issuer) as front:
        both_connect(front.kubeconfig(**named))


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("another CA", "unable to get local issuer"),
        ("a sibling CA", "unable to get local issuer"),
        ("a CA of the same name", "signature failure"),
        ("no CA", "unable to get local issuer"),
        ("another host", "IP address mismatch"),
        ("another server name", "Hostname mismatch"),
        ("expired", "has expired"),
    ],
)
def test_a_certificate_that_kubectl_refuses_is_refused(control_plane, tmp_path, fault, said):
    (tmp_path / "other").mkdir()
    root = Certificate(tmp_path / "root")
    issuer = Certificate(tmp_path / "middle", root)
    hosts = [INNER_NAME if fault == "another host" else LOOPBACK]
    days = -1 if fault == "expired" else 1
    own = Certificate(tmp_path / "own", issuer, hosts=hosts, days=days, key_identifiers=False)
    trusted = {
        "another CA": Certificate(tmp_path / "stranger"),
        "a sibling CA": Certificate(tmp_path / "sibling", root),
        "a CA of the same name": Certificate(tmp_path / "other/middle", root),
    }
    cluster = {
        "no CA": {"certificate-authority": None},
        "another server name": {"tls-server-name": INNER_NAME},
    }
    with Front(control_plane, own, trusted.get(fault, issuer)) as front, proxy() as (address, _):
        for way in (None, f"socks5://{address}", f"http://{address}"):
            config = front.kubeconfig(**cluster.get(fault, {}), **{"proxy-url": way})
            with pytest.raises(ApiUnreachableError, match=f"certificate is not trusted .*{said}"):
                reads(connect(config))
        assert "x509" in kubectl(config).stderr
        assert front.requests == []


@pytest.mark.filterwarnings("ignore:Unverified HTTPS request")
def test_only_the_kubeconfig_turns_verification_off(front):
    both_connect(
        front.kubeconfig(**{"certificate-authority": None, "insecure-skip-tls-verify": True})
    )
    config = front.kubeconfig(host="localhost", **{"insecure-skip-tls-verify": True})
    reads(connect(config))
    assert "with the insecure flag is not allowed" in kubectl(config).stderr
    config = front.kubeconfig(**{"insecure-skip-tls-verify": "false"})
    with pytest.raises(InputError, match="must be true or false"):
        connect(config)
    assert "insecure-skip-tls-verify of type bool" in kubectl(config).stderr


def test_a_token_that_cannot_be_sent_is_named_and_not_shown(front):
    config = front.kubeconfig({"token": "hunter2\nhunter3"})
    with pytest.raises(ForbiddenError, match="the token holds a line break") as raised:
        connect(config)
    assert ("hunter" in str(raised.value), kubectl(config).returncode) == (False, 1)


def test_a_certificate_file_that_is_none_is_named(front, tmp_path):
    (tmp_path / "text").write_text("hello")
    with pytest.raises(ForbiddenError, match="certificate-authority is not a certificate"):
        connect(front.kubeconfig(**{"certificate-authority": "text"}))
    with pytest.raises(ForbiddenError, match="client-key are not a pair"):
        connect(front.kubeconfig({"client-certificate": "server.pem", "client-key": "root.key"}))


@pytest.mark.parametrize("scheme", ["socks5", "http", "https"])
def test_a_proxy_gets_the_login_and_the_name_of_the_server(front, scheme, tmp_path, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    with proxy(tmp_path / "server.pem" if scheme == "https" else None) as (address, asked):
        url = f"{scheme}://me:p%40ss@{address}"
        both_connect(front.kubeconfig(host=INNER_NAME, **{"proxy-url": url}))
    assert set(asked) == {("me:p@ss", INNER_NAME)}


def test_an_https_proxy_needs_a_certificate_from_the_authority_of_the_cluster(front, tmp_path):
    own = Certificate(tmp_path / "proxy", Certificate(tmp_path / "stranger"), hosts=[LOOPBACK])
    with proxy(own.path) as (address, asked):
        config = front.kubeconfig(**{"proxy-url": f"https://{address}"})
        with pytest.raises(ApiUnreachableError, match=r"through the proxy .* is not trusted"):
            reads(connect(config))
        assert ("x509" in kubectl(config).stderr, asked) == (True, [])


def test_the_proxy_of_the_environment_is_not_for_loopback(front, monkeypatch):
    with proxy() as (address, asked):
        monkeypatch.setenv("HTTPS_PROXY", address)
        both_connect(front.kubeconfig())
        assert asked == []
        monkeypatch.setenv("HTTPS_PROXY", f"socks5://{address}")
        config = front.kubeconfig(host=INNER_NAME)
        both_connect(config)
        assert set(asked) == {("", INNER_NAME)}
    monkeypatch.setenv("NO_PROXY", ".cluster.invalid")
    assert connect(config)._login.last.transport.proxy is None


def test_a_bad_proxy_is_named_without_its_password(front):
    absent = f"me:hunter2@{LOOPBACK}:{reserve_port()}"
    for scheme in ("socks5", "http"):
        with pytest.raises(ApiUnreachableError, match=r"through the proxy .*refused") as raised:
            reads(connect(front.kubeconfig(**{"proxy-url": f"{scheme}://{absent}"})))
        assert "hunter2" not in str(raised.value)
    for url in (f"ftp://{absent}", absent, "socks5://", f"socks5://{LOOPBACK}:port"):
        with pytest.raises(InputError, match="proxy-url in the kubeconfig is not a proxy's URL"):
            connect(front.kubeconfig(**{"proxy-url": url}))


def test_a_busy_server_is_asked_as_often_as_kubectl_asks(front, waits):
    config = front.kubeconfig()
    for times, succeeds in ((10, True), (11, False)):
        front.throttle(times)
        assert (kubectl(config).returncode == 0) == succeeds
    for use in USES:
        front.throttle(10, retry_after=2)
        use(connect(config))
        front.throttle(11, retry_after=2)
        with pytest.raises(ApiUnreachableError, match="own is too busy to answer"):
            use(connect(config))
    assert waits == [2] * 60


def test_not_every_refusal_is_worth_a_wait(front, waits):
    client = connect(front.kubeconfig())
    for use, retry_after, status in (
        (reads, None, 429),
        (reads, "soon", 429),
        (reads, 3600, 429),
        (writes, 1, 504),
        (lambda client: client.get(DEFAULT, timeout=20), 21, 429),
    ):
        front.throttle(1, retry_after, status)
        with pytest.raises(ApiUnreachableError, match=str(status)):
            use(client)
    assert waits == []
    front.throttle(3, 1, 503)
    reads(client)
    front.throttle(10, 20)
    with pytest.raises(ApiUnreachableError):
        client.get(DEFAULT, timeout=50)
    assert waits == [1, 1, 1, 20, 20]


@pytest.mark.parametrize("beside", [{}, {"token": "stale"}])
def test_a_token_file_is_read_again_when_its_token_is_refused(front, tmp_path, beside):
    (tmp_path / "token").write_text("first\n")
    config = front.kubeconfig({"tokenFile": "token", **beside})
    client = connect(config)
    for use in USES:
        front.accepted = use.__name__
        (tmp_path / "token").write_text(f"{front.accepted}\n")
        use(client)
    assert kubectl(config).returncode == 0


def test_files_are_read_again_each_minute_and_may_be_half_written(front, tmp_path, monkeypatch):
    token = tmp_path / "token"
    token.write_text("first")
    client = connect(front.kubeconfig({"tokenFile": str(token)}))
    monkeypatch.setattr(credentials, "_REREAD_SECONDS", 0)
    token.write_text("")
    reads(client)
    token.write_text(front.plane.token)
    reads(client)
    assert [token for *_, token in front.requests] == ["first", front.plane.token]

    authority = tmp_path / "intermediate.pem"
    authority.write_text("-----BEGIN")
    reads(client)
    authority.write_bytes(Certificate(tmp_path / "stranger").path.read_bytes())
    with pytest.raises(ApiUnreachableError, match="not trusted"):
        reads(client)


def test_a_plugin_runs_again_when_its_token_is_refused(front, tmp_path):
    plugin = Plugin(tmp_path, token="stale")
    config = front.kubeconfig(plugin.user)
    assert "logged in" in kubectl(config).stderr
    assert plugin.runs == 2

    client = connect(config)
    with pytest.raises(ForbiddenError, match="does not accept your credentials"):
        reads(client)
    assert (plugin.runs, len(front.requests)) == (4, 2)
    for use in USES:
        front.accepted, before = use.__name__, plugin.runs
        plugin.gives(token=front.accepted)
        with ThreadPoolExecutor() as threads:
            list(threads.map(use, [client] * 4))
        assert plugin.runs == before + 1

    front.accepted = "never given"
    plugin.gives()
    with pytest.raises(ForbiddenError, match="cannot be had: exec: missing token"):
        reads(client)


def test_a_plugin_runs_again_at_the_time_that_it_gave(front, tmp_path):
    plugin = Plugin(tmp_path, token="stale", expirationTimestamp="2020-01-01T00:00:00Z")
    client = connect(front.kubeconfig(plugin.user))
    soon = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 240))
    plugin.gives(token="first", expirationTimestamp=soon)
    reads(client)
    reads(client)
    assert (plugin.runs, len(front.requests)) == (2, 2)


def test_a_client_certificate_is_replaced_from_its_files_or_a_plugin(front, tmp_path):
    def issue(name):
        front.accepted = name
        made = Certificate(tmp_path / name, front.authority, hosts=[LOOPBACK]).path
        texts = [
            made.with_suffix(suffix).rename(tmp_path / f"own{suffix}").read_text()
            for suffix in (".pem", ".key")
        ]
        plugin.gives(clientCertificateData=texts[0], clientKeyData=texts[1])

    plugin = Plugin(tmp_path)
    for user in ({"client-certificate": "own.pem", "client-key": "own.key"}, plugin.user):
        issue("old")
        both_connect(config := front.kubeconfig(user))
        reads(client := connect(config))
        issue("new")
        reads(client)


def test_a_field_that_is_null_or_empty_is_unset(front):
    user = {"token": "first", "exec": None, "auth-provider": None, "client-certificate": ""}
    both_connect(front.kubeconfig(user, **{"certificate-authority-data": ""}))


@pytest.fixture
def oidc(tmp_path):
    own = Certificate(tmp_path / "provider", Certificate(tmp_path / "public"), hosts=[LOOPBACK])
    with identity_provider(own.path) as provider:
        yield provider


def test_an_identity_provider_is_verified_with_no_ca_named(front, oidc, tmp_path, monkeypatch):
    user, asked = oidc
    config = front.kubeconfig(user())
    with pytest.raises(ForbiddenError, match="certificate verify failed"):
        connect(config)
    assert ("x509" in kubectl(config).stderr, asked) == (True, [])

    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "public.pem"))
    reads(connect(config))
    assert kubectl(config).returncode == 0


def test_a_login_at_an_identity_provider_fails_in_words_and_shows_no_secret(front, oidc, tmp_path):
    def config(settings):
        trust = {"idp-certificate-authority": str(tmp_path / "public.pem")}
        return front.kubeconfig(oidc[0](**trust, **settings))

    reads(connect(config({"client-secret": None})))
    for settings, said in (
        ({"refresh-token": "revoked"}, "invalid_grant"),
        ({"client-id": None}, "the kubeconfig has no client-id"),
    ):
        with pytest.raises(ForbiddenError, match=said) as raised:
            connect(config({"client-secret": "hunter2", **settings}))
        assert "hunter2" not in str(raised.value)


def test_a_pod_follows_the_token_of_its_service_account(front, tmp_path, monkeypatch):
    (token := tmp_path / "token").write_text("first")
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", token)
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(front.authority.path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", LOOPBACK)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", front.url.rpartition(":")[2])
    reads(client := connect())
    front.accepted = "second"
    token.write_text("second")
    reads(client)
