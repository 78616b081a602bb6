"""A bounded store on disk, by the hash of all that an answer depends on.

Runs may share it at the same time. An entry that is absent, damaged or cannot be written only
costs the time to work the answer out.
"""

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_BLOCK_BYTES = 4096
"""The least that a file takes on disk. Many entries are far smaller."""
_TEMPORARY_PREFIX = "draft-"


def fingerprint(parts: Iterable[object]) -> str:
    """Bytes count as they are, and anything else by its `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode(errors="surrogatepass")
        digest.update(b"%d\0" % len(data))
        digest.update(data)
    return digest.hexdigest()


class Cache:
    """A folder of answers, each under a fingerprint of its inputs, kept within a size."""

    def __init__(self, folder: Path | None, most_bytes: int) -> None:
        """Without a folder it remembers nothing."""
        self._folder = folder
        self._most_bytes = most_bytes
        self._grown = False

    def get(self, key: str) -> bytes | None:
        """A key is a `fingerprint`."""
        if self._folder is None:
            return None
        try:
            stored = (self._folder / key).read_bytes()
        except OSError:
            return None
        with contextlib.suppress(OSError):
            os.utime(self._folder / key)
        content = stored[_CHECKSUM_BYTES:]
        return content if stored[:_CHECKSUM_BYTES] == _checksum(key, content) else None

    def put(self, key: str, content: bytes) -> None:
        if self._folder is None:
            return
        with contextlib.suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._grown = True
            descriptor, temporary = tempfile.mkstemp(prefix=_TEMPORARY_PREFIX, dir=self._folder)
            try:
                with os.fdopen(descriptor, "wb") as file:
                    file.write(_checksum(key, content) + content)
                Path(temporary).replace(self._folder / key)
            finally:
                Path(temporary).unlink(missing_ok=True)

    def trim(self) -> None:
        """Drops the entries that were used longest ago, until the rest fit."""
        if self._folder is None or not self._grown:
            return
        entries = []
        with contextlib.suppress(OSError):
            for path in filter(_is_ours, self._folder.iterdir()):
                with contextlib.suppress(OSError):
                    entries.append((path.stat(), path))
        room = self._most_bytes
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            if (room := room - max(status.st_size, _BLOCK_BYTES)) < 0:
                with contextlib.suppress(OSError):
                    path.unlink()


def _is_ours(path: Path) -> bool:
    """The user names the cache's folder, and it may have a `charts` of its own."""
    return bool(re.fullmatch(f"[0-9a-f]{{64}}|{_TEMPORARY_PREFIX}.*", path.name))


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()
