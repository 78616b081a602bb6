import json
import socket
import sys

import pytest

from gitops.cluster.client import resource_path
from gitops.cluster.connect import connect
from gitops.cluster.errors import (
    ApiUnreachableError,
    ConflictError,
    ForbiddenError,
    GoneError,
    NotFoundError,
)
from gitops.model.errors import InputError
from tests.support.builders import definition
from tests.support.control_plane import eventually
from tests.support.front import kubeconfig


@pytest.fixture
def client(control_plane):
    with connect(control_plane.kubeconfig) as client:
        yield client


@pytest.fixture
def maps(client):
    path = resource_path("v1", "configmaps", "default")
    yield path
    client.request("DELETE", path)


def named(name):
    return {"metadata": {"name": name}}


@pytest.fixture
def as_user(control_plane, tmp_path):
    trust = {"certificate-authority": str(control_plane.certificate)}
    return lambda user: connect(kubeconfig(tmp_path / "config", control_plane.url, user, **trust))


def test_a_list_comes_in_pages(client, maps):
    for name in "abcde":
        client.request("POST", maps, named(name))
    assert [len(page["items"]) for page in client.pages(maps, {"limit": 2})] == [2, 2, 1]
    assert [item["metadata"]["name"] for item in client.items(maps, {"limit": 2})] == [*"abcde"]


def test_refusals_have_their_own_classes(client, maps, as_user, control_plane):
    made = client.request("POST", maps, named("a"))
    client.request("PATCH", f"{maps}/a", {"data": {"k": "v"}})
    with pytest.raises(ConflictError):
        client.request("PUT", f"{maps}/a", made)
    with pytest.raises(NotFoundError, match='configmaps "b" not found'):
        client.get(f"{maps}/b")
    with pytest.raises(ForbiddenError, match="does not accept your credentials"):
        as_user({"token": "wrong"}).get(maps)
    with pytest.raises(ForbiddenError, match='User "viewer" cannot list'):
        as_user({"token": control_plane.token, "as": "viewer"}).get(maps)


def test_a_watch_yields_each_event_at_once(client, maps):
    version = client.get(maps)["metadata"]["resourceVersion"]
    with client.watch(maps, version) as watch:
        client.request("POST", maps, named("a"))
        events = (event for event in watch if event["type"] != "BOOKMARK")
        assert next(events)["object"]["metadata"]["name"] == "a"


def test_a_watch_from_too_long_ago_is_gone(client, control_plane):
    control_plane.create(definition("example.com", "Latecomer"))
    path = control_plane.path("example.com/v1", "Latecomer")
    eventually(lambda: control_plane.request("GET", path))
    with pytest.raises(GoneError), client.watch(path, "1", seconds=20) as watch:
        list(watch)


def test_a_server_that_is_silent_or_absent_is_unreachable(tmp_path):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))
        config = kubeconfig(tmp_path / "config", f"http://127.0.0.1:{own.getsockname()[1]}")
        with pytest.raises(ApiUnreachableError, match="Connection refused"):
            connect(config).get("/version")
        own.listen()
        with pytest.raises(ApiUnreachableError, match="did not answer in time"):
            connect(config).get("/version", timeout=0.1)


def test_the_first_current_context_wins_as_in_kubectl(control_plane, tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    for name in ("staging", "prod"):
        kubeconfig(tmp_path / name, f"{control_plane.url}/{name}", name=name)
    files = (str(tmp_path / name) for name in ("missing", "empty", "staging", "prod"))
    monkeypatch.setenv("KUBECONFIG", ":".join(files))
    assert connect().server.endswith("/staging")
    assert connect(context="prod").server.endswith("/prod")
    with pytest.raises(InputError, match=r'no context "prd"\. Did you mean prod'):
        connect(context="prd")


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "cannot be read: No such file"),
        ("", "has no context"),
        ("token: [hunter2", "not a kubeconfig"),
        ("contexts: [{name: a}]", "no context is current"),
        ("{contexts: [{name: a}], current-context: a}", "context a is incomplete"),
    ],
)
def test_a_bad_kubeconfig_is_named(tmp_path, content, said):
    if content is not None:
        (tmp_path / "config").write_text(content)
    with pytest.raises(InputError, match=said) as raised:
        connect(tmp_path / "config")
    assert raised.value.place.file == str(tmp_path / "config")
    assert "hunter2" not in str(raised.value)


def test_without_a_kubeconfig_no_cluster_is_guessed():
    with pytest.raises(InputError, match="there is no kubeconfig"):
        connect()


def test_a_credential_plugin_is_run_and_its_failure_reported(as_user, control_plane):
    version = "client.authentication.k8s.io/v1"

    def plugin(program):
        return {"exec": {"apiVersion": version, "command": sys.executable, "args": ["-c", program]}}

    answer = {"apiVersion": version, "kind": "ExecCredential"}
    answer["status"] = {"token": control_plane.token}
    assert as_user(plugin(f"print({json.dumps(answer)!r})")).get("/api/v1/namespaces")["items"]
    with pytest.raises(ForbiddenError, match="session expired"):
        as_user(plugin("raise SystemExit('session expired')"))
