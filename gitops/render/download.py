"""Downloads a file that a kustomization or a release names by its URL."""

import re
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from gitops.files.limits import MAX_FILE_BYTES
from gitops.model.errors import InputError
from gitops.model.secrets import scrubbed
from gitops.model.urls import require_host
from gitops.render.cache import Cache, fingerprint

_MOST_KEPT_BYTES = 64 * 2**20
_LIFETIME_SECONDS = 3600
_MOST_REDIRECTS = 5


def download(url: str, folder: Path | None, hosts: Sequence[str], timeout: float) -> bytes:
    """`folder` is the cache's, if there is to be one."""
    require_host(url, hosts)
    cache = Cache(folder, _MOST_KEPT_BYTES)
    key = fingerprint([url, time.time() // _LIFETIME_SECONDS, *sorted(hosts)])
    if (data := cache.get(key)) is not None:
        return data
    try:
        data = _get(url, hosts, timeout)
    except OSError as error:
        cause = error.args[0] if type(error) is OSError else "the server could not be reached"
        raise InputError(
            f"{scrubbed(url)} could not be downloaded: {cause}. Check the URL, or name a local "
            "copy under mirrors."
        ) from None
    if _may_be_kept(url, data):
        cache.put(key, data)
        cache.trim()
    return data


def _may_be_kept(url: str, data: bytes) -> bool:
    """Only manifests at an open address. Never values, a Secret, or what a token unlocks."""
    address = urlsplit(url)
    manifests = re.search(rb"(?m)^apiVersion:", data) and re.search(rb"(?m)^metadata:", data)
    secret = re.search(rb"""\bkind["']?:\s*["']?Secret\b""", data)
    return bool(manifests and not (secret or address.query or "@" in address.netloc))


def _get(url: str, hosts: Sequence[str], timeout: float) -> bytes:
    import requests

    deadline = time.monotonic() + timeout
    for _ in range(_MOST_REDIRECTS + 1):
        # Redirects are followed here, because each host must be allowed.
        with requests.get(url, timeout=timeout, stream=True, allow_redirects=False) as response:
            if response.is_redirect:
                require_host(url := urljoin(url, response.headers["location"]), hosts)
                continue
            if not response.ok:
                raise OSError(f"the server answered {response.status_code}")
            data = bytearray()
            for chunk in response.iter_content(2**16):
                data += chunk
                if len(data) > MAX_FILE_BYTES or time.monotonic() > deadline:
                    raise OSError("it is too large, or came too slowly")
            return bytes(data)
    raise OSError("it redirects without end")
