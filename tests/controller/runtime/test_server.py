import base64
import hashlib
import hmac
import socket
import subprocess
import threading
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest

from gitops.cluster.errors import ApiUnreachableError
from gitops.controller.runtime import server as module
from gitops.controller.runtime.metrics import Metrics
from gitops.controller.runtime.server import Server
from gitops.controller.runtime.webhook import MOST_BYTES
from gitops.controller.settings import listen_address
from gitops.model.errors import InputError
from tests.support.builders import pool

SIGNING_KEY = bytes(range(224, 256))


class Controller:
    def __init__(self):
        self.metrics, self.fetched = Metrics(), []

    def unhealthy(self):
        return None

    def unready(self):
        return "secrets are not listed yet"

    def webhook_secret(self, name):
        signing_token = f"whsec_{base64.b64encode(SIGNING_KEY).decode()}\n"
        return {"fleet": "shared\n", "cut-off": "shared", "signed": signing_token}.get(name, "")

    def request_fetch(self, name):
        if name == "cut-off":
            raise ApiUnreachableError("no answer")
        self.fetched.append(name)


@pytest.fixture
def server():
    with Server(("127.0.0.1", 0), Controller()) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def ask(server, path, body=None, headers=None):
    with closing(HTTPConnection(*server.server_address, timeout=60)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        return connection.getresponse().status


def signature(body, secret=b"shared"):
    return {"X-Hub-Signature-256": f"sha256={hmac.new(secret, body, hashlib.sha256).hexdigest()}"}


def test_probes_and_unknown_paths(server):
    paths = ["/healthz", "/readyz", "/metrics?x=1", "/", "/webhook/fleet"]
    assert [ask(server, path) for path in paths] == [200, 503, 200, 404, 404]
    assert ask(server, "/metrics", b"") == 404


def test_either_forge_is_accepted_up_to_the_limit(server):
    largest = b" " * MOST_BYTES
    assert ask(server, "/webhook/fleet", largest, signature(largest)) == 202
    assert ask(server, "/webhook/fleet", b"{}", {"X-Gitlab-Token": "shared"}) == 202
    assert server.controller.fetched == ["fleet", "fleet"]


def test_gitlabs_signature_holds_for_one_body_and_five_minutes(server, monkeypatch):
    now = 1_800_000_000
    monkeypatch.setattr("gitops.controller.runtime.webhook.time", SimpleNamespace(time=lambda: now))

    def signed(at=now, key=SIGNING_KEY):
        command = f"openssl dgst -sha256 -binary -mac HMAC -macopt hexkey:{key.hex()}".split()
        digest = subprocess.check_output(command, input=f"delivery-1.{at}.{{}}".encode())
        signature = f"v1,{base64.b64encode(digest).decode()}"
        return {"webhook-id": "delivery-1", "webhook-timestamp": at, "webhook-signature": signature}

    def status(headers, body=b"{}", name="signed"):
        return ask(server, f"/webhook/{name}", body, headers)

    both = " ".join(signed(key=key)["webhook-signature"] for key in (b"retired", SIGNING_KEY))
    good = [signed(), signed(now - 300), signed(now + 300), signed() | {"webhook-signature": both}]
    assert [status(headers) for headers in good] == [202] * 4
    bad = [signed(at) for at in (now - 301, now + 301, "", "nan", "9" * 5000)]
    bad += [signed(now - 900) | {"webhook-timestamp": now}, signed() | {"webhook-id": "another"}]
    assert {status(headers) for headers in [*bad, signed(key=b"wrong")]} == {401}
    assert (status(signed(), b"{ }"), status(signed(key=b"\0"), name="no-secret")) == (401, 401)
    assert server.controller.fetched == ["signed"] * 4


@pytest.mark.parametrize(
    ("name", "body", "headers", "status"),
    [
        ("fleet", b"{}", {}, 401),
        ("fleet", b"{ }", signature(b"{}"), 401),
        ("fleet", b"{}", signature(b"{}", b"wrong"), 401),
        ("fleet", b"{}", {"X-Gitlab-Token": "sh\xe4red"}, 401),
        ("no-secret", b"{}", signature(b"{}", b""), 401),
        ("no-secret", b"{}", {"X-Gitlab-Token": ""}, 401),
        ("fleet", b"", {"X-Gitlab-Token": "shared", "Content-Length": "-1"}, 411),
        ("fleet", b"", {"X-Gitlab-Token": "shared", "Content-Length": str(MOST_BYTES + 1)}, 413),
        ("cut-off", b"{}", {"X-Gitlab-Token": "shared"}, 503),
    ],
)
def test_any_other_delivery_fetches_nothing(server, name, body, headers, status):
    assert ask(server, f"/webhook/{name}", body, headers) == status
    assert server.controller.fetched == []


def test_oversized_headers_are_not_kept(server):
    with pytest.raises(ConnectionError):
        ask(server, "/healthz", headers={f"X-{n}": "x" * 50_000 for n in range(3)})
    assert ask(server, "/healthz") == 200


def test_idle_connections_do_not_keep_a_probe_out(server, monkeypatch):
    monkeypatch.setattr(module, "_MOST_CONNECTIONS", 3)
    with ExitStack() as stack:
        connections = (socket.create_connection(server.server_address, 60) for _ in range(3))
        oldest, *_ = [stack.enter_context(connection) for connection in connections]
        assert ask(server, "/healthz") == 200
        assert oldest.recv(1) == b""


def test_an_address_that_is_wrong_or_taken_says_so(server):
    assert [listen_address(text) for text in (":80", "[::1]:0")] == [("", 80), ("::1", 0)]
    for text in ("8080", "host:", "host:http", ":65536"):
        with pytest.raises(InputError, match="is not HOST:PORT"):
            listen_address(text)
    with pytest.raises(InputError, match="Pass another to --listen"):
        Server(server.server_address, Controller())


def test_the_matrix_is_off_unless_asked_for(server, fleet):
    server.controller.last_plan = lambda _: fleet.pools(pool()).plan()
    assert ask(server, "/matrix/fleet") == 404


def test_the_matrix_is_the_page_of_the_last_plan(fleet):
    controller, plans = Controller(), {}
    controller.last_plan = plans.get
    with Server(("127.0.0.1", 0), controller, serve_matrix=True) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        assert ask(server, "/matrix/fleet") == 404
        for name in ("first", "second"):
            plans["fleet"] = fleet.pools(pool(name)).plan()
            with closing(HTTPConnection(*server.server_address, timeout=60)) as connection:
                connection.request("GET", "/matrix/fleet")
                response = connection.getresponse()
                assert response.read().decode() == fleet.run("matrix", "-o", "html").out
            assert "frame-ancestors 'none'" in response.headers["Content-Security-Policy"]
        server.shutdown()
