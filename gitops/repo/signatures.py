"""Checks a commit's signature against listed SSH and PGP keys, and against no others."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from gitops.model.errors import InputError
from gitops.repo.errors import quoted
from gitops.repo.git import as_environment
from gitops.repo.repository import Repository

_PGP_KEY = re.compile(
    r"-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----", re.DOTALL
)
_SSH_KEY = re.compile(r"((?:sk-)?(?:ssh|ecdsa)-[-\w@.]+[ \t]+AAAA[\w+/=]+)(?:\s.*)?")
_IMPORT_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Signers:
    """The public SSH and PGP keys whose signature makes a commit trusted."""

    ssh: tuple[str, ...] = ()
    pgp: tuple[str, ...] = ()

    @classmethod
    def read(cls, texts: Mapping[str, str]) -> Self:
        """Each text, by its name, holds armored PGP keys or the lines of `.pub` files."""
        ssh, pgp = [], []
        for name, text in sorted(texts.items()):
            pgp += _PGP_KEY.findall(text)
            lines = (line.strip() for line in _PGP_KEY.sub("", text).splitlines())
            for line in (line for line in lines if line and not line.startswith("#")):
                # The line is not quoted, since it may be part of a private key.
                if not (key := _SSH_KEY.fullmatch(line)):
                    raise InputError(
                        f"{name} holds something that is not a public key. Use the contents of a "
                        ".pub file, or the output of `gpg --export --armor`."
                    )
                ssh.append(key[1])
        if not ssh and not pgp:
            raise InputError("it holds no key. Add the public keys of those who may sign.")
        return cls(tuple(ssh), tuple(pgp))

    def objection(self, repository: Repository, commit: str) -> str | None:
        """Why the commit is not accepted, if it is not."""
        header = repository.git.run("cat-file", "commit", commit).output.partition(b"\n\n")[0]
        if b"\ngpgsig" not in header:
            return "is not signed"
        with tempfile.TemporaryDirectory(prefix="poolsync-") as folder:
            verified = repository.git.attempt("verify-commit", commit, env=self._only(Path(folder)))
        if verified.ok:
            return None
        if "cannot run" in verified.said:
            raise InputError(f"signatures need gpg and ssh-keygen.{quoted(verified.said)}")
        return "has no valid signature by a listed key"

    def _only(self, folder: Path) -> dict[str, str]:
        """The environment in which git trusts these keys alone."""
        allowed = folder / "allowed_signers"
        allowed.write_text("".join(f'* namespaces="git" {key}\n' for key in self.ssh))
        # An agent would outlive the folder, and a key server would widen the list.
        (folder / "gpg.conf").write_text("no-autostart\nno-auto-key-retrieve\n")
        if self.pgp:
            self._import(folder)
        settings = {
            "gpg.ssh.allowedSignersFile": str(allowed),
            "gpg.ssh.program": "ssh-keygen",
            "gpg.openpgp.program": "gpg",
            "gpg.x509.program": "false",
            "gpg.minTrustLevel": "undefined",
        }
        return as_environment(settings) | {"GNUPGHOME": str(folder), "LC_ALL": "C"}

    def _import(self, home: Path) -> None:
        try:
            imported = subprocess.run(
                ["gpg", "--batch", "--quiet", "--import"],
                input="\n".join(self.pgp).encode(),
                env={"GNUPGHOME": str(home), "PATH": os.environ.get("PATH", os.defpath)},
                capture_output=True,
                timeout=_IMPORT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise InputError(f"PGP keys need gpg, which could not be run: {error}.") from error
        if imported.returncode:
            said = quoted(imported.stderr.decode(errors="replace"))
            raise InputError(f"a PGP key is damaged. Export it again.{said}")
