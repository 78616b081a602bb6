import pytest

from gitops.model.secrets import scrubbed


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://user:hunter2@host/x", "https://***@host/x"),
        ("https://user:a@hunter2@host/x", "https://***@host/x"),
        ("https://git@hunter2@host/x", "https://***@host/x"),
        ("https://host/v.yaml?ref=main&token=hunter2", "https://host/v.yaml?ref=main&token=***"),
        ("https://host/c.tgz?X-Amz-Signature=hunter2", "https://host/c.tgz?X-Amz-Signature=***"),
        ("https://user:hun/ter2@host/x", "https://***@host/x"),
        ("oci://host:5000/chart@sha256:0a1b", "oci://host:5000/chart@sha256:0a1b"),
        ("oci://[::1]:5000/chart@sha256:0a1b", "oci://[::1]:5000/chart@sha256:0a1b"),
        ("ssh://git@host/x", "ssh://git@host/x"),
        ("oci://host/chart@sha256:0a1b", "oci://host/chart@sha256:0a1b"),
    ],
)
def test_a_url_loses_its_credentials_and_nothing_else(url, shown):
    assert scrubbed(f"{url} could not be read") == f"{shown} could not be read"
