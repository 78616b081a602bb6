"""A fleet with a bare remote, as the controller sees it, and keys to sign its commits."""

import os
import subprocess
import threading
from contextlib import contextmanager
from types import SimpleNamespace

from tests.support.builders import daemonset, db_pool, gpu_pool, pool
from tests.support.fleet import Fleet
from tests.support.git import Clone, git_backend, self_signed, serving

GPU, DB = "nvidia.com/gpu", "dedicated"


class Pushed(Fleet):
    def __init__(self, folder):
        super().__init__(folder / "fleet")
        self.pools(pool())
        self.clone = Clone.new(self.root)
        self.remote = Clone.new(folder / "platform" / "fleet.git", bare=True)
        self.url = self.remote.path.as_uri()

    def push(self, *, force=False, signed=()):
        """Commits every file. `signed` is what a key gives."""
        self.clone.git("add", "-A")
        self.clone.git(*signed, "commit", "-q", "--allow-empty", "-m", "Change the fleet")
        self.clone.git("push", "-q", *["--force"] * force, self.url, "main")
        return self.clone.head()

    def pull(self, branch="main"):
        self.clone.git("pull", "-q", "--ff-only", self.url, branch)

    @contextmanager
    def served(self, *, tls=False):
        """Over HTTP or HTTPS, behind a password that may change. In `hanging()` it is silent."""
        server = SimpleNamespace(password="first-password", down=False, requests=0)
        gate = threading.Lock()
        server.hanging = lambda: gate

        class Handler(git_backend(self.remote.path.parent.parent, lambda: server.password)):
            def serve(self):
                with gate:
                    server.requests += 1
                return self.answer(503) if server.down else super().serve()

        certificate = self_signed(self.root.parent) if tls else None
        server.authority = certificate and certificate.read_text()
        with serving(Handler, certificate) as site:
            server.url = f"{site}/platform/fleet.git"
            yield server

    def with_agents(self, *names):
        """DaemonSets that miss a GPU pool."""
        return self.pools(pool(), gpu_pool()).manifests(*map(agent, names or ["agent"]))

    def with_db_pool(self):
        return self.write("pools/db.yaml", db_pool())


def agent(name="agent", metadata=None, **pod):
    """Without a kubelet, only a pod with no grace period ever goes away."""
    made = daemonset(name, terminationGracePeriodSeconds=0, **pod)
    made["metadata"] |= metadata or {}
    return made


class SshKey:
    def __init__(self, path):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
        self.private, self.public = path.read_text(), path.with_suffix(".pub").read_text()
        self.signing = _settings(format="ssh", key=path)


class PgpKey:
    def __init__(self, name, *options, expires="never"):
        """Made in the keyring of `pgp_home`."""
        user = f"{name}@example.com"
        _gpg(*options, "--passphrase=", "--quick-generate-key", user, "ed25519", "sign", expires)
        self.public = _gpg("--export", "--armor", user)
        self.signing = _settings(format="openpgp", key=user)


@contextmanager
def pgp_home(folder, monkeypatch):
    monkeypatch.setenv("GNUPGHOME", str(folder))
    try:
        yield
    finally:
        env = os.environ | {"GNUPGHOME": str(folder)}
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], env=env, check=True)


def _gpg(*arguments):
    command = ["gpg", "--batch", "--quiet", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def _settings(format, key):
    return "-c", "commit.gpgSign=true", "-c", f"gpg.format={format}", "-c", f"user.signingKey={key}"
