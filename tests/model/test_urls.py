import pytest

from gitops.model.errors import InputError
from gitops.model.urls import identity, require_host


@pytest.mark.parametrize(
    ("url", "glob", "other"),
    [
        ("https://Charts.example.com/a", "*.EXAMPLE.com", "example.com"),
        ("oci://example.com:5000/a", "example.com:5000", "example.com:5001"),
        ("https://example.org@example.com/a", "example.com", "example.org*"),
        ("https://example.com:8?sig=a@example.org", "example.com", "example.org"),
        ("https://example.com#@example.org", "example.com", "example.org"),
        ("oci://[::ffff:127.0.0.1]/a", "::ffff:127.0.0.1", "127.0.0.1"),
        ("git@example.com:a/b.git", "example.com", "*.example.com"),
        ("oci://[::1]:5000/a", "::1", "::1:5000"),
    ],
)
def test_a_glob_is_held_against_the_host_and_its_port_alone(url, glob, other):
    require_host(url, [other, glob])
    with pytest.raises(InputError, match="which --chart-host does not allow"):
        require_host(url, [other])


@pytest.mark.parametrize(
    "url", ["/srv/charts", "file:///charts", "https://me:hun/ter2@example.com"]
)
def test_what_is_no_url_is_refused_without_its_password(url):
    with pytest.raises(InputError, match="is not a URL") as raised:
        require_host(url, [])
    assert "ter2" not in str(raised.value)


@pytest.mark.parametrize(
    "url",
    [
        "https://user:token@Git.example.com/team/fleet.git/",
        "ssh://git@git.example.com:22/team/fleet",
        "git@git.example.com:team/fleet.git",
        "git@git.example.com/team/fleet",
    ],
)
def test_a_repository_is_the_same_however_it_is_spelled(url):
    assert identity(url) == "git.example.com/team/fleet"
