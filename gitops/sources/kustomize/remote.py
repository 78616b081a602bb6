"""Tells a remote base from a path, and splits it into repository, folder and ref."""

import re
from typing import NamedTuple
from urllib.parse import parse_qs

_REMOTE = re.compile(
    r"(?i)(?:git::)?((?:[a-z+]+://[^/]*/|[-\w.]+@[-\w.]+[:/]|github\.com[:/]))(.*)"
)


class RemoteBase(NamedTuple):
    """A folder in another git repository, at a ref."""

    url: str
    folder: str
    ref: str


def is_download(reference: str) -> bool:
    """A single file over HTTP. Kustomize tries every URL as that first; we go by its looks."""
    address, _, query = reference.partition("?")
    in_git = bool(re.search(r"(^|&)(ref|version)=", query)) or address.count("//") > 1
    is_file = address.endswith((".yaml", ".yml", ".json")) or "/releases/" in address
    on_forge = bool(re.search(r"github\.com|gitlab|bitbucket|\.git\b|/_git/", address))
    return address.startswith(("https://", "http://")) and not in_git and (is_file or not on_forge)


def remote_base(reference: str) -> RemoteBase | None:
    address, _, query = reference.partition("?")
    if not (found := _REMOTE.fullmatch(address)):
        return None
    host, path = found.groups()
    host = "https://github.com/" if host.lower().startswith("github.com") else host
    ends = (
        r"(.*?_git/[^/]+)/*(.*)",
        r"(.*?)//(.*)",
        r"(.*?\.git)(?:/|$)(.*)",
        r"([^/]*/?[^/]*)/?(.*)",
    )
    repository, folder = next(m for end in ends if (m := re.fullmatch(end, path))).groups()
    options = parse_qs(query)
    ref = (options.get("ref") or options.get("version") or [""])[0]
    return RemoteBase(host + repository, folder or ".", ref)
