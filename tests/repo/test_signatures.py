import subprocess
import tempfile
from pathlib import Path

import pytest

from gitops.model.errors import InputError
from gitops.repo.signatures import Signers
from tests.support.git import Clone
from tests.support.pushed import PgpKey, SshKey, pgp_home

UNLISTED = "has no valid signature by a listed key"


@pytest.fixture
def clone(tmp_path):
    return Clone.new(tmp_path / "clone", {"pools.yaml": "one"})


@pytest.fixture
def keyring(monkeypatch):
    # The agent's socket needs a short path.
    with tempfile.TemporaryDirectory() as folder, pgp_home(folder, monkeypatch):
        yield Path(folder)


def signed(clone, key):
    clone.git(*key.signing, "commit", "-q", "--allow-empty", "-m", "Signed")
    return clone.head()


def tampered(clone, commit):
    text = clone.git("cat-file", "commit", commit).replace("Signed", "Changed") + "\n"
    store = ["git", "hash-object", "-w", "-t", "commit", "--stdin"]
    done = subprocess.run(store, cwd=clone.path, input=text, capture_output=True, text=True)
    return done.stdout.strip()


def test_only_listed_keys_of_either_kind_are_accepted(clone, tmp_path, keyring):
    listed = SshKey(tmp_path / "listed"), PgpKey("listed")
    # The stranger's PGP key is in the user's own keyring, and their SSH key in git's config.
    strangers = SshKey(tmp_path / "stranger"), PgpKey("stranger")
    (tmp_path / "allowed").write_text(f"* {strangers[0].public}")
    clone.git("config", "gpg.ssh.allowedSignersFile", str(tmp_path / "allowed"))
    signers = Signers.read({"keys": f"# The team\n{listed[0].public}\n{listed[1].public}"})

    assert signers.objection(clone.repository, clone.head()) == "is not signed"
    for key, stranger in zip(listed, strangers, strict=True):
        commit = signed(clone, key)
        assert signers.objection(clone.repository, commit) is None
        assert signers.objection(clone.repository, tampered(clone, commit)) == UNLISTED
        assert signers.objection(clone.repository, signed(clone, stranger)) == UNLISTED
    for key, other in (listed, reversed(listed)):
        only = Signers.read({"key": other.public})
        assert only.objection(clone.repository, signed(clone, key)) == UNLISTED


def test_a_revoked_pgp_key_signs_nothing(clone, keyring):
    key = PgpKey("leaver")
    commit = signed(clone, key)
    (certificate,) = (keyring / "openpgp-revocs.d").iterdir()
    revocation = certificate.read_text().replace(":-----BEGIN", "-----BEGIN")
    signers = Signers.read({"key": key.public + revocation[revocation.index("-----BEGIN") :]})

    assert signers.objection(clone.repository, commit) == UNLISTED


def test_what_is_no_public_key_is_refused_and_not_quoted(clone, tmp_path):
    key = SshKey(tmp_path / "key")
    with pytest.raises(InputError, match="identity holds something that is not a public") as raised:
        Signers.read({"identity": key.private})
    assert key.private.splitlines()[1] not in str(raised.value)
    with pytest.raises(InputError, match="holds no key"):
        Signers.read({"empty": "\n"})
    block = "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nAAAA\n-----END PGP PUBLIC KEY BLOCK-----"
    with pytest.raises(InputError, match="a PGP key is damaged"):
        Signers.read({"key": block}).objection(clone.repository, signed(clone, key))
