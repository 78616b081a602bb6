"""Tells a failure of the disk from one of the remote, since git reports both as a failed fetch."""

import errno
import re
import tempfile
from pathlib import Path

from gitops.repo.errors import DiskError

_FULL = "its disk is full.", "Free some space, or enlarge the volume."
_READ_ONLY = "its disk is read-only.", "Mount a writable volume there."
_BY_NUMBER = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _FULL,
    errno.EROFS: _READ_ONLY,
    errno.EACCES: ("permission is denied.", "Let poolsync's user write there."),
}
_BY_WORDS = {
    "No space left on device|Out of diskspace|quota exceeded": _FULL,
    "Read-only file system": _READ_ONLY,
}
_OF_THE_REMOTE = re.compile(r"(?m)^.*\bremote( error| unpack failed)?:.*")


def disk_error(folder: Path, said: str) -> DiskError | None:
    """The error to raise, if the disk is why git failed in this folder and said this.

    Git does not always say why it could not write, and may have freed the last space by now. So
    both its words and a trial count.
    """
    ours = _OF_THE_REMOTE.sub("", said)
    named = (fault for words, fault in _BY_WORDS.items() if re.search(words, ours))
    if fault := next(named, None) or _on_trial(folder):
        return DiskError(f"{folder} cannot be written: {fault[0]}", fault[1])
    return None


def _on_trial(folder: Path) -> tuple[str, str] | None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(4096))
    except OSError as error:
        return _BY_NUMBER.get(error.errno or 0)
    return None
