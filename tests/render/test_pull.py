import base64
import json
import os
from pathlib import Path

import pytest

from tests.support.builders import db_pool, exists, pool, template
from tests.support.chart_server import package
from tests.support.fleet import Fleet

DB = exists("dedicated", "NoSchedule")


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    source = Fleet(tmp_path_factory.mktemp("chart")).chart(template())
    return package(source.root / "charts/app", source.root)


@pytest.fixture
def fleet(fleet, chart_server, archive):
    chart_server.publish(archive)
    return fleet.pools(pool(), db_pool())


def remote(server, kind):
    if kind == "repository":
        return {"chart": "app", "repo": server.url, "version": "1.0.0"}
    reference = f"oci://{server.host}/charts/app"
    return (
        {"chart": f"{reference}:1.0.0"}
        if kind == "tag"
        else {"chart": reference, "version": "1.0.0"}
    )


def test_a_packaged_chart(fleet, archive):
    fleet.write("app.tgz", archive.read_bytes()).release(chart="app.tgz").sync()

    assert fleet.load("values/app.yaml") == {"tolerations": [DB]}


@pytest.mark.parametrize(
    ("kind", "helm"),
    [("repository", "helm"), ("repository", "helm3"), ("oci", "helm"), ("tag", "helm3")],
)
def test_a_chart_is_pulled_once(fleet, chart_server, kind, helm):
    assert fleet.release(**remote(chart_server, kind)).run("check", "--helm", helm).code == 1
    chart_server.requests.clear()

    fleet.sync("--helm", helm)

    assert chart_server.requests == []
    assert fleet.load("values/app.yaml") == {"tolerations": [DB]}


def test_a_damaged_cache_entry_is_pulled_again(fleet, chart_server):
    fleet.release(**remote(chart_server, "repository")).plan()
    (cached,) = Path(os.environ["POOLSYNC_CACHE_DIR"], "charts").iterdir()
    cached.write_bytes(cached.read_bytes()[:100])

    assert fleet.findings() == [("gap", "agent")]


def test_dependencies_are_built_on_a_copy(fleet, chart_server):
    dependencies = [
        {"name": "app", "alias": "pulled", "version": "1.x", "repository": chart_server.url},
        {"name": "near", "version": "1.0.0", "repository": "file://../near"},
    ]
    fleet.chart("", at="charts/all", dependencies=dependencies).chart(
        template(name="near"), at="charts/near"
    )
    names = fleet.release(name="all").snapshot().keys()

    fleet.sync()

    assert fleet.snapshot().keys() == names
    assert fleet.load("values/all.yaml") == {
        key: {"tolerations": [DB]} for key in ("near", "pulled")
    }


@pytest.mark.parametrize("kind", ["repository", "oci"])
def test_a_host_that_is_not_allowed_is_not_asked(fleet, chart_server, kind):
    result = fleet.release(**remote(chart_server, kind)).run(
        "check", "--chart-host", "*.example.com"
    )

    assert (result.code, chart_server.requests) == (2, [])
    assert (
        "/app 1.0.0 would come from 127.0.0.1, which --chart-host does not allow. "
        "Add --chart-host 127.0.0.1, or name a local copy under mirrors."
    ) in result.said
    assert fleet.run("check", "--chart-host", "127.0.0.1").code == 1


@pytest.mark.parametrize(
    ("repository", "said"),
    [
        ("ssh://{}/charts", "needs an https:// or oci://"),
        ("http://a[b@{}", "needs an https:// or oci://"),
        ("http://localhost\\@{}", "is not a URL"),
    ],
)
def test_an_odd_address_on_an_allowed_host_is_not_asked(fleet, chart_server, repository, said):
    fleet.release(chart="app", repo=repository.format(chart_server.host), version="1.0.0")

    result = fleet.run("check", "--chart-host", "127.0.0.1")

    assert (result.code, chart_server.requests) == (2, [])
    assert said in result.said


@pytest.mark.parametrize(
    ("odd", "code"), [(None, 1), ({"name": "app", "version": "1.0.0", "urls": ["//["]}, 2)]
)
def test_an_odd_entry_of_an_index_is_no_crash(fleet, chart_server, archive, odd, code):
    chart_server.publish(archive)
    index = json.loads(chart_server.files["/index.yaml"])
    index["entries"]["app"].append(odd)
    chart_server.files["/index.yaml"] = json.dumps(index).encode()

    fleet.release(**remote(chart_server, "repository"))
    result = fleet.run("check", "--chart-host", "127.0.0.1")

    assert result.code == code
    assert "bug" not in result.said


def test_an_index_cannot_send_helm_to_another_host(fleet, chart_server, archive):
    chart_server.publish(archive, at=f"http://localhost:{chart_server.server_port}/chart.tgz")

    result = fleet.release(**remote(chart_server, "repository")).run(
        "check", "--chart-host", "127.0.0.1"
    )

    assert (result.code, chart_server.requests) == (2, ["/index.yaml"])
    assert fleet.run("check").code == 1
    assert fleet.run("check", "--chart-host", "127.0.0.1").code == 2, "not from the cache either"


def test_a_version_that_does_not_exist_is_unreadable(fleet, chart_server):
    result = fleet.release(**remote(chart_server, "repository") | {"version": "2.0.0"}).run("check")

    assert result.code == 2
    assert "2.0.0 could not be pulled" in result.said


def test_the_credentials_of_helm_repo_add_are_used(fleet, chart_server):
    chart_server.authorization = f"Basic {base64.b64encode(b'me:hunter2').decode()}"
    assert fleet.release(**remote(chart_server, "repository")).run("check").code == 2
    known = {"name": "mine", "url": chart_server.url, "username": "me", "password": "hunter2"}

    Fleet(Path(os.environ["HELM_CONFIG_HOME"])).write(
        "repositories.yaml", {"repositories": [known]}
    )

    assert fleet.findings() == [("gap", "agent")]


def test_credentials_in_a_url_are_never_shown(fleet, chart_server):
    repo = f"http://me:hunter2@{chart_server.host}/nowhere"

    result = fleet.release(chart="app", repo=repo, version="1.0.0").run("check")

    assert result.code == 2
    assert "hunter2" not in result.said
