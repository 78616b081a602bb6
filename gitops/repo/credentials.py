"""Credentials for one call to a remote. They reach git by its environment, never by its
arguments or a config file, so they may change from call to call."""

import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from gitops.repo.errors import DeniedError
from gitops.repo.git import as_environment

_HELPER = (
    '!f() { test "$1" = get && printf "username=%s\\npassword=%s\\n" '
    '"$POOLSYNC_GIT_USERNAME" "$POOLSYNC_GIT_PASSWORD"; :; }; f'
)


@dataclass(frozen=True, slots=True)
class Credentials:
    """A token or an SSH key for a remote. With neither, git uses the user's helpers and keys."""

    token: str | None = field(default=None, repr=False)
    username: str = "x-access-token"
    ssh_key: str | None = field(default=None, repr=False)
    known_hosts: str | None = None
    certificate_authority: str | None = None
    """PEM, for a self-hosted forge."""

    @contextmanager
    def environment(self, url: str) -> Iterator[dict[str, str]]:
        env = self._for_https(url)
        if not (self.ssh_key or self.certificate_authority):
            yield env
            return
        with tempfile.TemporaryDirectory(prefix="poolsync-") as folder:
            if self.certificate_authority:
                env["GIT_SSL_CAINFO"] = _private(Path(folder, "ca"), self.certificate_authority)
            yield env | self._for_ssh(Path(folder))

    def _for_https(self, url: str) -> dict[str, str]:
        if not self.token or not url.startswith(("https://", "http://")):
            return {}
        parts = urlsplit(url)
        # Bound to the host, so that a redirect to another one gets no token. The empty helper
        # drops the inherited ones, which would store it.
        origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        settings = {"credential.helper": "", f"credential.{origin}.helper": _HELPER}
        return as_environment(settings, int(os.environ.get("GIT_CONFIG_COUNT") or 0)) | {
            "POOLSYNC_GIT_USERNAME": self.username.strip(),
            "POOLSYNC_GIT_PASSWORD": self.token.strip(),
        }

    def _for_ssh(self, folder: Path) -> dict[str, str]:
        if not self.ssh_key:
            return {}
        if not self.known_hosts:
            # All of it is the cause, so that a caller's own way out does not replace the advice.
            raise DeniedError(
                "an SSH key needs known hosts, or any server could pose as the remote. "
                "Add the output of `ssh-keyscan HOST`, after checking it."
            )
        options = {
            "IdentityFile": _private(folder / "key", self.ssh_key),
            "UserKnownHostsFile": _private(folder / "known_hosts", self.known_hosts),
            "GlobalKnownHostsFile": os.devnull,
            "StrictHostKeyChecking": "yes",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "BatchMode": "yes",
        }
        words = ["ssh", "-F", os.devnull, *(f'-o{key}="{value}"' for key, value in options.items())]
        return {"GIT_SSH_COMMAND": shlex.join(words)}


def _private(path: Path, text: str) -> str:
    path.touch(mode=0o600)
    # ssh refuses a key without its last newline, which Secrets often lose.
    path.write_text(text.replace("\r\n", "\n").strip() + "\n")
    return str(path)
