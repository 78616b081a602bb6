"""Works out, from a remote's URL, which forge it is and where its API lies."""

import ipaddress
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from gitops.model.errors import suggest
from gitops.model.secrets import login_in
from gitops.repo.errors import ForgeDeniedError, ForgeError
from gitops.repo.forges.api import Api
from gitops.repo.forges.forge import Forge
from gitops.repo.forges.gitea import Gitea
from gitops.repo.forges.github import GitHub
from gitops.repo.forges.gitlab import GitLab
from gitops.repo.scrub import scrub

FORGES: dict[str, type[Forge]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
    "forgejo": Gitea,
}

_URL = re.compile(r"(\w[\w+]*)://(?:.*@)?(\[[^]]+\]|[^/:]+)(:\d+)?/(.+)")
_SCP = re.compile(r"()(?:[^/]*@)?([^/:]+)():(?!//)(.+)")
# These serve SSH on port 443 under another name.
_SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


@dataclass(frozen=True, slots=True)
class ForgeLocation:
    """A repository's place on a forge: the host, the address of its web site, and the path."""

    host: str
    site: str
    path: str

    @classmethod
    def at(cls, url: str) -> "ForgeLocation":
        if not (found := _URL.fullmatch(url) or _SCP.fullmatch(url)):
            raise ForgeError(
                f"the remote {scrub(url, login_in(url))} is not on a forge.",
                "Requests and comments need a remote on GitHub, GitLab, Gitea or Forgejo.",
            )
        scheme, host, port, path = found.groups("")
        host = _SSH_HOSTS.get(host.lower(), host.lower())
        site = f"{scheme}://{host}{port}" if scheme in ("http", "https") else f"https://{host}"
        return cls(host, site, path.strip("/").removesuffix(".git"))

    @property
    def kind(self) -> str | None:
        """The forge, where the host's name gives it away."""
        if self.host.endswith(".ghe.com"):
            return "github"
        if self.host == "codeberg.org":
            return "forgejo"
        return next((kind for kind in FORGES if kind in re.split(r"[.-]", self.host)), None)


def connect(
    url: str,
    token: str,
    *,
    kind: str | None = None,
    api_url: str | None = None,
    project: str | None = None,
    ca_file: str | None = None,
    insecure: bool = False,
) -> Forge:
    """The forge of the repository at a git URL. `insecure` allows plain HTTP beyond loopback."""
    forge = FORGES[checked_kind(kind or ForgeLocation.at(url).kind)]
    if not (api_url and project):
        location = ForgeLocation.at(url)
        usual_url, path = forge.locate(location.site, location.path)
        api_url = api_url or usual_url
        # A forge may be installed below a path, which is then no part of the project's.
        below = urlsplit(api_url).path.rstrip("/").removesuffix(forge.api_path).strip("/")
        project = project or (path.removeprefix(f"{below}/") if path.count("/") > 1 else path)
    parts = urlsplit(api_url)
    if parts.scheme != "https" and not (
        parts.scheme == "http" and (insecure or _is_loopback(parts.hostname or ""))
    ):
        raise ForgeError(
            f"a token is sent only over HTTPS, and the API is at {scrub(api_url)}.",
            "Name its HTTPS address (POOLSYNC_FORGE_API for the command, spec.git.forge.apiUrl "
            "for the controller).",
        )
    if not re.fullmatch(r"[!-~]+", token := token.strip()):
        raise ForgeDeniedError("the token is empty, or holds a space or a character that none has.")
    api = Api(api_url.rstrip("/"), token, forge.needs, forge.headers, ca_file=ca_file)
    return forge(api, project)


def checked_kind(kind: str | None) -> str:
    if kind is None:
        raise ForgeError(
            "the remote's host does not say which forge it is.",
            "Name it: github, gitlab, gitea or forgejo (POOLSYNC_FORGE for the command, "
            "spec.git.forge.kind for the controller).",
        )
    if kind.lower() not in FORGES:
        raise ForgeError(f'"{kind}" is not a forge that poolsync knows.', suggest(kind, FORGES))
    return kind.lower()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
