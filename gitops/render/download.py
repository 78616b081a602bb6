"""Downloads a file that a kustomization or a release names by its URL, into the cache."""

import contextlib
import hashlib
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urljoin

from gitops.files.limits import MAX_FILE_BYTES
from gitops.model.errors import InputError
from gitops.model.secrets import scrubbed
from gitops.model.urls import require_host

_LIFETIME_SECONDS = 3600
_MOST_REDIRECTS = 5


def download(url: str, cache: Path, hosts: Sequence[str], timeout: float) -> bytes:
    require_host(url, hosts)
    path = cache / hashlib.sha256(url.encode()).hexdigest()
    with contextlib.suppress(OSError):
        if time.time() - path.stat().st_mtime < _LIFETIME_SECONDS:
            return path.read_bytes()
    try:
        data = _get(url, hosts, timeout)
    except OSError as error:
        cause = error.args[0] if type(error) is OSError else "the server could not be reached"
        raise InputError(
            f"{scrubbed(url)} could not be downloaded: {cause}. Check the URL, or name a local "
            "copy under mirrors."
        ) from None
    # Without a cache the next run is slower, and no less right.
    with contextlib.suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True, mode=0o700)
        with tempfile.NamedTemporaryFile(dir=cache, delete=False) as partial:
            partial.write(data)
        Path(partial.name).replace(path)
    return data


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
