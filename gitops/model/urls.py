"""The addresses of chart and git repositories, compared however they are spelled."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from gitops.model.errors import InputError, SharedCause
from gitops.model.secrets import scrubbed

_HOST = r"(?P<host>[-\w.]+|\[[\w:.]+\])(?P<port>:\d*)?"
_URL = re.compile(rf"(?i)[a-z][a-z+]*://(?:[^/?#\\]*@)?{_HOST}(?P<path>[/?#].*)?")
_SCP = re.compile(r"(?:[-\w.]+@)?(?P<host>[-\w.]+)(?P<port>):(?!//)(?P<path>.*)")
_ARGO = re.compile(r"[-\w.]+@(?P<host>[-\w.]+)/(?P<path>.*)")
"""Argo CD takes this for SSH. git would take it for a folder, so it is never fetched."""
_NOT_ALLOWED = (
    "--chart-host does not allow the hosts that these would come from. Add --chart-host for each "
    "host, or name local copies under mirrors."
)


def identity(url: str) -> str:
    """`host/path`, which is the same over HTTPS and SSH, with or without `.git` and credentials."""
    found = next(filter(None, (one.fullmatch(url.strip()) for one in (_URL, _SCP, _ARGO))), None)
    text = f"{found['host']}/{(found['path'] or '').strip('/')}" if found else url.strip()
    return text.lower().rstrip("/").removesuffix(".git")


def require_host(
    url: str,
    allowed: Sequence[str],
    opening: str | None = None,
    name: str | None = None,
    mirrors: bool = True,
) -> None:
    """Refuses a URL whose host matches no glob of --chart-host. With no globs, any host will do.

    `opening` is what the refusal says before the host's name, and `name` is what the URL is for.
    `mirrors` is whether a local copy could stand for it.
    """
    found = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if not found:
        raise InputError(f'"{scrubbed(url)}" is not a URL. Give one that starts with https://.')
    host = found["host"].lower().strip("[]")
    # With its port, an IPv6 address would read as another address.
    names = [host] if ":" in host else [host, host + (found["port"] or "")]
    if allowed and not any(fnmatchcase(name, glob.lower()) for name in names for glob in allowed):
        raise InputError(
            f"{opening or f'{scrubbed(url)} is on'} {host}, which --chart-host does not allow. "
            f"Add --chart-host {host}{', or name a local copy under mirrors' * mirrors}.",
            shared=SharedCause(_NOT_ALLOWED, name or scrubbed(url), host),
        )
