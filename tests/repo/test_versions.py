"""Helm is the judge: it reads ranges with the same Go library as Flux and Argo CD."""

import json
import subprocess

import pytest

from gitops.repo.errors import GitError
from gitops.repo.versions import highest, is_range

TAGS = [
    *("0.0.3", "0.0.4", "0.1.0", "0.2.1", "0.2.5-rc.1", "0.3.0-rc.1", "0.3.0", "1.0.0-alpha"),
    *("1.0.0", "1.1.9", "1.2.0-rc.1", "1.2.0", "v1.2.3-beta.2", "1.2.3-beta.11", "1.2.3"),
    *("1.2.9+build.1", "1.2.10-rc.1", "1.3.0-rc.1", "1.3.0", "v1.10.0", "1.11.0-rc.1"),
    *("2.0.0-rc.1", "2.0.0", "v2.1.0", "3.0.0-alpha.1", "2024.01.15", "nightly"),
]
SIGNS = ("=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^")
RANGES = [
    *(sign + version for sign in SIGNS for version in ("1", "v1.2", "1.2.3", "1.2.3-beta.2")),
    *("*", "1.x", "1.X.x", "v1.2.x", "1.2.*", "4.*", "^0", "^0.0", "^0.2", "^0.0.3", "~0.2"),
    *("*-0", "1.x-0", "1.2.*-0", ">= 1.2.x-0", ">=1.0.0-0", "^1.2-0", "~1-0", ">1.2-0", "<=1.2-0"),
    *(">=0.1 <1", ">= 1 , < 2", ">=1,<2,!=1.10.0", ">=1.0.0-0 <2.0.0", ">=1.0.0-0, <2.0.0-0"),
    *("1.0 - 1.2", "1.0.0-0 - 1.2.3", "v1 - v2 !=2.1.0", "1.x||2.x", "^1 || ^0.2.0-0"),
    *("=1.2.9+build-2", "~2024.01", ">=v01.2"),
]


@pytest.fixture(scope="module")
def helm_search(tmp_path_factory):
    """Searches an index on disk that has a chart for each tag. Nothing is asked of its URL."""
    folder = tmp_path_factory.mktemp("index")
    charts = [{"apiVersion": "v2", "name": "app", "version": tag, "urls": ["a"]} for tag in TAGS]
    index = {"apiVersion": "v1", "entries": {"app": charts}}
    (folder / "local-index.yaml").write_text(json.dumps(index))
    known = {"repositories": [{"name": "local", "url": "http://127.0.0.1"}]}
    (folder / "known.yaml").write_text(json.dumps(known))
    search = ["helm", "search", "repo", "--versions", "--output=json"]
    search += ["--repository-config=known.yaml", "--repository-cache=."]
    return lambda wanted: subprocess.run(
        [*search, f"--version={wanted}"], cwd=folder, capture_output=True, text=True
    )


@pytest.mark.parametrize("wanted", RANGES)
def test_a_range_holds_the_tags_that_helm_finds_in_the_same_order(helm_search, wanted):
    newest_first = []
    while tag := highest((tag for tag in TAGS if tag not in newest_first), wanted):
        newest_first.append(tag)

    assert is_range(wanted)
    assert newest_first == [chart["version"] for chart in json.loads(helm_search(wanted).stdout)]


@pytest.mark.parametrize(
    "wanted",
    [
        *(">=1.2 stable", ">=", "!=", ">=1 ||", "==1.2.3", "<>1", ">=1.2.3.4", ">1 && <2"),
        *(">=1|<2", ">=1.0.0-", ">=1.0.0-a_b", ">=-1", ">=1 -2", "HEAD~1", "main^"),
    ],
)
def test_what_helm_cannot_read_is_refused_even_with_no_tags(helm_search, wanted):
    assert "improper constraint" in helm_search(wanted).stderr
    with pytest.raises(GitError, match="not a range of versions"):
        highest([], wanted)


@pytest.mark.parametrize("ref", ["main", "v1.2.3", "1.2", "1.2.3-rc.1", "1.x-lts", "release/1.x"])
def test_a_branch_or_a_tag_is_no_range(ref):
    assert not is_range(ref)
