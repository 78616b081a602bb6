import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from gitops.repo.errors import ForgeBusyError, ForgeDeniedError, ForgeError
from gitops.repo.forges.ci import CiEnvironment
from gitops.repo.forges.connect import connect
from tests.support.forge import PROJECT, STRANGER, TOKEN, LocalGitHub, LocalGitLab
from tests.support.git import QuietHandler, self_signed, serving

on_github = pytest.mark.parametrize("server", [LocalGitHub], indirect=True)


@pytest.fixture(params=[LocalGitHub, LocalGitLab])
def server(request):
    with request.param().running() as server:
        yield server


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=seconds.append))
    return seconds


@pytest.fixture
def forge(server, waits):
    return connect(f"{server.site}/{PROJECT}.git", TOKEN, kind=server.kind)


@pytest.mark.parametrize(
    ("url", "api", "project"),
    [
        ("git@github.com:a/b.git", "https://api.github.com", "a/b"),
        ("ssh://git@ssh.github.com:443/a/b", "https://api.github.com", "a/b"),
        ("https://x:p@ss@github.example.com/a/b/", "https://github.example.com/api/v3", "a/b"),
        ("https://acme.ghe.com/a/b.git", "https://api.acme.ghe.com", "a/b"),
        ("ssh://git@gitlab.example.com:22/a/b/c.git", "https://gitlab.example.com/api/v4", "a/b/c"),
        ("https://gitlab.example.com:8443/a/b", "https://gitlab.example.com:8443/api/v4", "a/b"),
        ("git@codeberg.org:a/b.git", "https://codeberg.org/api/v1", "a/b"),
        ("ssh://git@forgejo.example.com:2222/a/b", "https://forgejo.example.com/api/v1", "a/b"),
        ("https://gitea.example.com/code/a/b.git", "https://gitea.example.com/code/api/v1", "a/b"),
        ("https://gitea.example.com/a/a/b.git", "https://gitea.example.com/a/api/v1", "a/b"),
    ],
)
def test_the_api_follows_from_the_remote(url, api, project):
    forge = connect(url, TOKEN)
    assert (forge.api.url, forge.project) == (api, project)
    assert TOKEN not in repr(forge)


def test_a_remote_on_another_forge_is_not_taken_for_the_jobs():
    api = "https://code.example.com/api/v3"
    job = {"GITHUB_API_URL": api, "GITHUB_SERVER_URL": "https://code.example.com"}
    surroundings = CiEnvironment(job | {"GITHUB_TOKEN": "for-github", "GITLAB_TOKEN": "for-gitlab"})
    own = surroundings.forge("git@code.example.com:a/b.git").api
    other = surroundings.forge("git@gitlab.example.com:a/b.git").api
    assert (own.url, own.token) == (api, "for-github")
    assert (other.url, other.token) == ("https://gitlab.example.com/api/v4", "for-gitlab")


def test_githubs_token_goes_to_gitea_only_in_a_job_of_giteas():
    url, token = "https://gitea.example.com/a/b", {"GITHUB_TOKEN": "secret"}
    with pytest.raises(ForgeDeniedError, match="Set GITEA_TOKEN"):
        CiEnvironment(token).forge(url)
    site = "https://gitea.example.com"
    job = {"GITHUB_API_URL": f"{site}/api/v1", "GITHUB_SERVER_URL": site}
    assert CiEnvironment(token | job).forge(url).api.token == "secret"


def test_a_self_hosted_forge_with_its_own_certificate_authority(tmp_path):
    with LocalGitLab().running(certificate := self_signed(tmp_path)) as server:
        url = f"{server.site}/{PROJECT}"
        with pytest.raises(ForgeError, match="REQUESTS_CA_BUNDLE"):
            connect(url, TOKEN, kind="gitlab").find_request("x")
        assert (
            connect(url, TOKEN, kind="gitlab", ca_file=str(certificate)).find_request("x") is None
        )
    assert len(server.calls) == 1


def test_gitlab_below_a_path():
    api = "https://example.com/code/api/v4"
    assert (
        connect("https://example.com/code/a/b", TOKEN, kind="gitlab", api_url=api).project == "a/b"
    )


@pytest.mark.parametrize(
    ("url", "options", "message"),
    [
        ("https://git.example.com/a/b", {}, "does not say which forge"),
        ("https://git.example.com/a/b", {"kind": "gitlub"}, "Did you mean"),
        ("/srv/fleet.git", {}, "is not on a forge"),
        ("http://gitlab.example.com/a/b", {}, "only over HTTPS"),
    ],
)
def test_a_forge_that_cannot_be_used_is_refused_before_any_call(url, options, message):
    with pytest.raises(ForgeError, match=message):
        connect(url, TOKEN, **options)


def test_one_request_is_opened_updated_and_closed(server, forge):
    opened = forge.keep_request("poolsync/x", "main", "One", "first\n")
    assert forge.keep_request("poolsync/x", "main", "One", "first\n") == opened
    assert len(server.writes) == 1
    assert forge.keep_request("poolsync/x", "main", "Two", "second").url == opened.url
    assert forge.close_request("poolsync/x", "main").number == opened.number
    assert forge.close_request("poolsync/x", "main") is None
    assert [(r["title"], r["body"], r["open"]) for r in server.requests] == [
        ("Two", "second", False)
    ]


def test_a_forks_request_from_a_branch_of_the_same_name_is_not_ours(server, forge):
    theirs = server.add_request("poolsync/x", title="Theirs", fork=True)
    assert forge.keep_request("poolsync/x", "main", "Ours", "").number == 2
    assert theirs["title"] == "Theirs"


def test_a_request_that_another_run_opened_meanwhile_is_taken_over(server, forge):
    server.add_request("poolsync/x", title="Old")
    server.interruptions.append((200, {}, []))
    forge.keep_request("poolsync/x", "main", "New", "")
    assert [request["title"] for request in server.requests] == ["New"]


def test_a_lost_answer_doubles_nothing(server, forge):
    server.lose_next_answer = True
    forge.keep_request("poolsync/x", "main", "One", "")
    server.lose_next_answer = True
    forge.keep_comment(1, "", "text")
    assert (len(server.requests), len(server.comments), len(server.writes)) == (1, 1, 2)


def test_our_comment_is_found_on_the_third_page(server, forge):
    for _ in range(230):
        server.add_comment(1, "Looks good", STRANGER)
    forge.keep_comment(1, "", "first")
    forge.keep_comment(1, "", "second")
    forge.keep_comment(1, "", "second")
    assert len(server.comments) == 231
    assert server.comments[-1]["body"].endswith("\nsecond")
    assert len(server.writes) == 2


@pytest.mark.parametrize("workflow_token", [False, True])
def test_a_copy_of_our_comment_is_left_alone_and_our_double_goes(server, forge, workflow_token):
    server.workflow_token = workflow_token
    forge.keep_comment(1, "", "first")
    text = server.comments.pop()["body"]
    copy, ours, _ = (server.add_comment(1, text, *who) for who in ([STRANGER], [], []))
    forge.keep_comment(1, "", "second")
    assert server.comments == [copy, ours]
    assert (copy["body"], ours["body"]) == (text, text.replace("first", "second"))


def test_each_fleet_has_its_own_comment(server, forge):
    assert not forge.keep_comment(1, "a", "quiet", create=False)
    for key in ("a", "a/b", "a", "-->"):
        assert forge.keep_comment(1, key, "text")
    assert len(server.comments) == 3


def test_text_beyond_the_limit_is_accepted(server, forge):
    forge.keep_comment(1, "", "é" * 1_100_000)
    forge.keep_request("poolsync/x", "main", "t" * 300, "x" * 1_100_000)
    assert server.limit * 0.9 < len(server.comments[0]["body"].encode()) <= server.limit
    assert len(server.requests[0]["title"]) == 255


@pytest.mark.parametrize(
    ("status", "headers", "message", "wait"),
    [
        (429, {"Retry-After": 17}, "Retry later", 17),
        (403, {"Retry-After": 5}, "You have exceeded a secondary rate limit", 5),
        (403, {}, "You have exceeded a secondary rate limit", 60),
        (503, {}, "Unavailable", 1),
    ],
)
def test_a_rate_limit_is_waited_out(server, forge, waits, status, headers, message, wait):
    server.interruptions.append((status, headers, {"message": message}))
    assert forge.find_request("x") is None
    assert waits == [wait]


@pytest.mark.parametrize("prefix", ["X-RateLimit", "RateLimit"])
def test_a_long_rate_limit_is_reported_and_not_waited_for(server, forge, waits, prefix):
    headers = {f"{prefix}-Remaining": 0, f"{prefix}-Reset": int(time.time()) + 3000}
    server.interruptions.append((403, headers, {"message": "API rate limit exceeded"}))
    with pytest.raises(ForgeBusyError, match="rate limit ends in") as raised:
        forge.find_request("x")
    assert 2800 < raised.value.retry_after <= 3001
    assert waits == []


def test_retries_are_bounded(server, forge, waits):
    server.interruptions += [(500, {}, None)] * 9
    with pytest.raises(ForgeBusyError, match="500"):
        forge.find_request("x")
    assert waits == [1, 2, 4]


def test_a_refusal_names_the_rights_and_never_the_token(server, forge):
    server.interruptions.append((403, {}, {"message": f"{TOKEN} may not"}))
    with pytest.raises(ForgeDeniedError, match=r"\*\*\* may not.*Check that the token has"):
        forge.find_request("x")
    with pytest.raises(ForgeDeniedError, match="wrong or has expired"):
        replace(forge, api=replace(forge.api, token="another")).find_request("x")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"message": "Failed", "errors": [{"message": "No commits"}]}, "Failed; No commits"),
        ({"message": {"title": ["is too long"]}}, "title is too long"),
        ({"error": "insufficient_scope"}, "insufficient_scope"),
    ],
)
@on_github
def test_each_shape_of_error_gives_its_reason(server, forge, body, reason):
    server.interruptions.append((400, {}, body))
    with pytest.raises(ForgeError, match=reason):
        forge.find_request("x")


@on_github
def test_a_redirect_is_followed_only_on_the_same_host(server, forge):
    moved = f"{server.url}{server.root}/pulls"
    server.interruptions += [(200, {}, []), (301, {"Location": moved}, {})]
    assert forge.keep_request("poolsync/x", "main", "One", "").number == 1
    with LocalGitHub().running() as other:
        server.interruptions.append((301, {"Location": other.url}, {}))
        with pytest.raises(ForgeError, match="token is not sent"):
            forge.find_request("x")
    assert other.calls == []


@on_github
def test_an_answer_of_another_api_is_an_error(server, forge):
    server.interruptions.append((200, {}, [{"name": "other"}]))
    with pytest.raises(ForgeError, match="not that of GitHub's API"):
        forge.find_request("x")


@on_github
def test_a_forge_that_hangs_times_out(forge):
    release = threading.Event()

    class Hangs(QuietHandler):
        def serve(self):
            release.wait(60)

    with serving(Hangs) as url:
        with pytest.raises(ForgeBusyError, match="did not answer within"):
            replace(forge, api=replace(forge.api, url=url, timeout=0.05)).find_request("x")
        release.set()
