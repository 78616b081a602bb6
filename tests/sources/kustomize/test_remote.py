import pytest

from gitops.sources.kustomize.remote import is_download, remote_base


@pytest.mark.parametrize(
    ("reference", "parts"),
    [
        ("github.com/a/b/deploy/base?ref=v1", ("https://github.com/a/b", "deploy/base", "v1")),
        ("https://host.example/a/b/c.git/base", ("https://host.example/a/b/c.git", "base", "")),
        ("git@host.example:a/b//base?version=x", ("git@host.example:a/b", "base", "x")),
        ("../base", None),
    ],
)
def test_remote_bases_are_split_as_kustomize_splits_them(reference, parts):
    assert not is_download(reference)
    assert remote_base(reference) == parts
