"""The contents of files in git, by object id. They are fetched in batches, and kept."""

import errno
import threading
from bisect import bisect
from collections.abc import Callable, Iterable
from itertools import accumulate

from gitops.files.limits import MAX_FILE_BYTES
from gitops.repo.git import Git

_BATCH_BYTES = 8 * 2**20


class Blobs:
    """A repository's file contents by object id, kept once read. Threads may share it."""

    def __init__(self, git: Git) -> None:
        self.missed = False
        """Whether git lacked any that was asked for."""
        self._git = git
        self._lock = threading.Lock()
        self._contents: dict[str, bytes] = {}

    def read(self, wanted: str, likely: Callable[[], set[str]]) -> bytes:
        """If git must be asked, the smallest of those `likely` to be read next come along."""
        with self._lock:
            if wanted not in self._contents:
                self._load(wanted, likely().difference(self._contents))
            return self._contents[wanted]

    def _load(self, wanted: str, others: set[str]) -> None:
        listing = self._git.run("cat-file", "--batch-check", stdin=_lines(others | {wanted}))
        rows = (line.split() for line in listing.text.splitlines())
        sizes = {row[0]: int(row[2]) for row in rows if row[1] == "blob"}
        if wanted not in sizes:
            self.missed = True
            raise OSError(errno.ENOENT, "git lacks its contents; run `git fsck`")
        if sizes[wanted] > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"it is larger than {MAX_FILE_BYTES // 2**20} MiB")
        by_size = sorted(sizes.keys() - {wanted}, key=sizes.__getitem__)
        totals = list(accumulate(sizes[blob] for blob in by_size))
        chosen = [wanted, *by_size[: bisect(totals, _BATCH_BYTES)]]
        output = self._git.run("cat-file", "--batch", "--buffer", stdin=_lines(chosen)).output
        start = 0
        for blob in chosen:
            start = output.index(b"\n", start) + 1
            self._contents[blob] = output[start : start + sizes[blob]]
            start += sizes[blob] + 1


def _lines(ids: Iterable[str]) -> bytes:
    return "".join(f"{object_id}\n" for object_id in ids).encode()
