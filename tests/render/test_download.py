import pytest
import yaml

from gitops.model.errors import InputError
from gitops.render.download import download
from tests.support.builders import daemonset, pool, template
from tests.support.git import QuietHandler, serving

AGENT = yaml.dump(daemonset()).encode()
SECRET = b"---\napiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: hunter2}\n"


def test_manifests_are_fetched_once_and_again_if_damaged(chart_server, tmp_path):
    chart_server.files["/a.yaml"] = AGENT

    def fetch():
        return download(f"{chart_server.url}/a.yaml", tmp_path, (), 60), len(chart_server.requests)

    assert fetch() == fetch() == (AGENT, 1)
    (entry,) = tmp_path.iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert fetch() == (AGENT, 2)


@pytest.mark.parametrize(
    ("login", "path", "content"),
    [
        ("", "/values.yaml", b"kind: DaemonSet\npassword: hunter2\n"),
        ("", "/all.yaml", AGENT + SECRET),
        ("", "/a.yaml?token=t", AGENT),
        ("me:word@", "/a.yaml", AGENT),
    ],
)
def test_what_may_be_secret_is_not_kept(chart_server, tmp_path, login, path, content):
    chart_server.files[path] = content

    assert download(f"http://{login}{chart_server.host}{path}", tmp_path, (), 60) == content
    assert list(tmp_path.iterdir()) == []


def test_no_cache_downloads_again(fleet, chart_server):
    fleet.pools(pool()).configure(manifests=["manifests/"])
    fleet.write("manifests/kustomization.yaml", {"resources": [f"{chart_server.url}/a.yaml"]})
    chart_server.files["/a.yaml"] = AGENT
    assert "ds/agent" in fleet.run("matrix").out

    chart_server.files["/a.yaml"] = template(name="newer", pod="").encode()

    assert "ds/newer" in fleet.run("matrix", "--no-cache").out


def test_the_cache_is_no_way_around_the_allowed_hosts(tmp_path):
    class Handler(QuietHandler):
        def do_GET(self):  # noqa: N802
            if self.path == "/a.yaml":
                return self.answer(200, AGENT)
            moved = f"http://localhost:{self.server.server_port}/a.yaml"
            return self.answer(302, headers={"Location": moved})

    with serving(Handler) as address:
        assert download(f"{address}/latest", tmp_path, (), 60) == AGENT
        with pytest.raises(InputError, match="is on localhost"):
            download(f"{address}/latest", tmp_path, ["127.0.0.1"], 60)
