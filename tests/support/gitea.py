"""A real Gitea on loopback, offline, with an owner of repositories and an account for poolsync."""

import itertools
import os
import pwd
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import requests

from tests.support.control_plane import STARTUP_TIMEOUT, eventually, reserve_port

OWNER, BOT, PASSWORD = "platform", "poolsync", "only-on-loopback"
SCOPES = ["write:repository", "write:issue", "read:user"]
"""What the docs ask a token to have."""

_CONFIG = """
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$2$50
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[git.config]
core.hooksPath = {folder}/hooks
"""
# Most of a test's time goes into starting Gitea as a hook, so it is not started where it would
# do nothing: for its own updates of refs/pull, and as `update`, which only guards those refs.
_HOOK = """#!/bin/sh
[ "$GITEA_INTERNAL_PUSH" = true ] || exec {folder}/gitea hook --config={folder}/app.ini {name}
"""


class Gitea:
    def __enter__(self):
        # Gitea will not run as root, and no other user can enter root's folders.
        self._user = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        self._folder = Path(tempfile.mkdtemp(prefix="gitea-"))
        shutil.copy(shutil.which("gitea"), self._folder)
        port = reserve_port()
        self.site, self._names = f"http://127.0.0.1:{port}", itertools.count(1)
        config = self._folder / "app.ini"
        config.write_text(_CONFIG.format(user=self._user.pw_name, port=port, folder=self._folder))
        (hooks := self._folder / "hooks").mkdir()
        for name in ("pre-receive", "post-receive"):
            (hooks / name).write_text(_HOOK.format(folder=self._folder, name=name))
            (hooks / name).chmod(0o755)
        for path in (self._folder, config):
            os.chown(path, self._user.pw_uid, -1)
        self.start()
        account = [f"--username={OWNER}", f"--password={PASSWORD}", f"--email={OWNER}@example.com"]
        assert self._run("admin", "user", "create", "--admin", *account).wait() == 0, self.log
        bot = {"username": BOT, "password": PASSWORD, "email": f"{BOT}@example.com"}
        self.call("POST", "/admin/users", **bot, must_change_password=False)
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder, ignore_errors=True)

    def start(self):
        self._process = self._run("web")

        def serving():
            if self._process.poll() is not None:
                raise RuntimeError(self.log)
            return self.call("GET", "/version", user=None)

        eventually(serving, STARTUP_TIMEOUT)

    def stop(self):
        self._process.kill()
        self._process.wait()

    @property
    def log(self):
        return (self._folder / "output").read_text()

    def call(self, method, path, /, user=OWNER, **body):
        return self._send(method, f"/api/v1{path}", json=body, auth=user and (user, PASSWORD))

    def project(self, clone):
        """A private repository that poolsync's account may write to, as the clone's origin."""
        name = f"fleet-{next(self._names)}"
        self.call("POST", "/user/repos", name=name, private=True)
        project = GiteaProject(self, f"{OWNER}/{name}")
        project.call("PUT", f"/collaborators/{BOT}", permission="write")
        clone.git("remote", "add", "origin", project.url.replace("//", f"//{OWNER}:{PASSWORD}@"))
        clone.git("push", "-q", "-u", "origin", "main")
        return project

    def job(self, project):
        """Takes a job as a runner does. Gives the variables that a runner makes of it."""
        service = "/api/actions/runner.v1.RunnerService"
        token = project.call("POST", "/actions/runners/registration-token")["token"]
        about = {"name": "runner", "token": token, "labels": ["any"]}
        runner = self._send("POST", f"{service}/Register", json=about)["runner"]
        login = {f"x-runner-{key}": runner[key] for key in ("uuid", "token")}

        def task():
            return self._send("POST", f"{service}/FetchTask", json={}, headers=login).get("task")

        context = eventually(task, STARTUP_TIMEOUT)["context"]
        names = ("api_url", "server_url", "repository", "ref", "token")
        return {f"GITHUB_{name.upper()}": context[name] for name in names}

    def token(self, scopes=SCOPES):
        name = f"token-{next(self._names)}"
        return self.call("POST", f"/users/{BOT}/tokens", BOT, name=name, scopes=scopes)["sha1"]

    def revoke(self, token):
        tokens = self.call("GET", f"/users/{BOT}/tokens", BOT)
        (found,) = (one for one in tokens if token.endswith(one["token_last_eight"]))
        self.call("DELETE", f"/users/{BOT}/tokens/{found['id']}", BOT)

    def _send(self, method, path, **options):
        with requests.Session() as session:
            session.trust_env = False
            answer = session.request(method, self.site + path, timeout=60, **options)
        assert answer.ok, (answer.status_code, answer.text)
        return answer.json() if answer.content else None

    def _run(self, *arguments):
        env = {"PATH": os.environ["PATH"], "HOME": self._folder, "USER": self._user.pw_name}
        # Collecting garbage is a third of what a hook takes to start.
        env |= {"GOGC": "off", "GOMEMLIMIT": "512MiB"}
        with (self._folder / "output").open("ab") as log:
            return subprocess.Popen(
                [self._folder / "gitea", "--config", self._folder / "app.ini", *arguments],
                cwd=self._folder,
                env=env,
                user=self._user.pw_uid,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )


@dataclass
class GiteaProject:
    """A repository on Gitea, as its owner sees it."""

    gitea: Gitea
    name: str

    @property
    def url(self):
        return f"{self.gitea.site}/{self.name}.git"

    def call(self, method, path, /, **body):
        return self.gitea.call(method, f"/repos/{self.name}{path}", **body)

    def branches(self):
        return sorted(branch["name"] for branch in self.call("GET", "/branches"))

    def requests(self, state="open"):
        return self.call("GET", f"/pulls?state={state}&sort=oldest")

    def comments(self, number):
        return self.call("GET", f"/issues/{number}/comments")

    def open(self, branch):
        return self.call("POST", "/pulls", head=branch, base="main", title="A change")["number"]

    def merge(self, number, style="merge"):
        """Gitea refuses until it has looked for conflicts. Gives the new tip."""
        path = f"/pulls/{number}"
        eventually(lambda: not self.call("POST", f"{path}/merge", Do=style), STARTUP_TIMEOUT)
        return self.call("GET", path)["merge_commit_sha"]
