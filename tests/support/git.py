"""Real repositories and bare remotes, cut off from the git settings of whoever runs the tests."""

import base64
import os
import ssl
import subprocess
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from gitops.repo.repository import Repository

_AMBIENT = ("GIT", "GH_", "FORGEJO_", "CI_", "POOLSYNC_FORGE", "POOLSYNC_GIT", "SSH_")


@pytest.fixture(autouse=True)
def isolated_git(monkeypatch):
    """No identity, no helpers, no CI and no forge token."""
    for name in list(os.environ):
        if name.startswith(_AMBIENT) or name in ("CI", "EMAIL"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("no_proxy", f"127.0.0.1,{os.environ.get('no_proxy', '')}")


@dataclass
class Clone:
    path: Path

    @classmethod
    def new(cls, path, files=None, *, bare=False):
        path.mkdir(parents=True, exist_ok=True)
        clone = cls(path)
        clone.git("init", "-q", "--template=", "-b", "main", *["--bare"] * bare)
        if files:
            clone.commit(files, "Start the fleet")
        return clone

    def attempt(self, *arguments):
        identity = ["-c", "user.name=Developer", "-c", "user.email=developer@example.com"]
        return subprocess.run(
            ["git", *identity, *arguments], cwd=self.path, capture_output=True, text=True
        )

    def git(self, *arguments):
        result = self.attempt(*arguments)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.rstrip("\n")

    def write(self, files):
        for name, text in files.items():
            path = self.path / name
            if text is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(text if isinstance(text, bytes) else text.encode())

    def read(self, name):
        return (self.path / name).read_text()

    def commit(self, files, message="Change the fleet"):
        self.write(files)
        self.git("add", "--", *files)
        self.git("commit", "-q", "-m", message, "--", *files)
        return self.head()

    def commit_all(self, message="Change the fleet"):
        self.git("add", "--all")
        self.git("commit", "-q", "-m", message)
        return self.head()

    def push(self, files, message="Change the fleet"):
        commit = self.commit(files, message)
        self.git("push", "-q", "origin", "HEAD")
        return commit

    def publish(self, path):
        """A bare remote, as this clone's origin."""
        remote = Clone.new(path, bare=True)
        self.git("remote", "add", "origin", str(path))
        self.git("push", "-q", "-u", "origin", "main")
        return remote

    def clone(self, path, *options):
        self.git("clone", "-q", "--template=", *options, self.path.as_uri(), str(path))
        return Clone(path)

    def hook(self, name, script):
        folder = self.path / self.git("rev-parse", "--git-path", "hooks")
        folder.mkdir(exist_ok=True)
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    def head(self, ref="HEAD"):
        return self.git("rev-parse", ref)

    def subjects(self, ref="HEAD"):
        return self.git("log", "--format=%s", ref).splitlines()

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads").split()

    def changed(self, ref="HEAD"):
        return self.git("show", "--name-only", "--format=", ref).splitlines()

    def state(self):
        """All that a user could lose: branches, the index and the work tree."""
        files = {
            path: path.read_bytes()
            for path in self.path.rglob("*")
            if path.is_file() and ".git" not in path.relative_to(self.path).parts
        }
        return self.git("for-each-ref", "refs/heads"), self.git("ls-files", "--stage"), files

    @property
    def repository(self):
        return Repository.containing(self.path)


@contextmanager
def serving(handler, certificate=None):
    """A local HTTP server. Yields its URL."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def self_signed(folder):
    """A certificate for loopback, with its key beside it."""
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1"
    command += " -subj /CN=local -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.pem"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "tls.pem"


class QuietHandler(BaseHTTPRequestHandler):
    """Sends every method to `serve`."""

    def do_GET(self):
        self.serve()

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET  # noqa: N815

    def log_message(self, *_):
        pass

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in {**dict(headers), "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)


def git_over_http(folder, token, certificate=None):
    """Serves the bare repositories in a folder with git's own backend, behind a password."""
    return serving(git_backend(folder, lambda: token), certificate)


def git_backend(folder, password):
    class Handler(QuietHandler):
        def serve(self):
            given = base64.b64decode(self.headers.get("Authorization", "Basic ").split(" ")[1])
            body = self.body()
            if given.decode().partition(":")[2] != password():
                return self.answer(401, headers={"WWW-Authenticate": 'Basic realm="git"'})
            path, _, query = self.path.partition("?")
            env = {
                **os.environ,
                "GIT_PROJECT_ROOT": str(folder),
                "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "poolsync",
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            }
            done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
            head, _, content = done.stdout.partition(b"\r\n\r\n")
            headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
            return self.answer(int(headers.pop("Status", "200")[:3]), content, headers)

    return Handler
