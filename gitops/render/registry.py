"""Asks an OCI registry about its tags. Helm knows only those that are strict versions."""

import base64
import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final
from urllib.parse import quote, urlsplit

from gitops.model.edits import dig
from gitops.model.errors import InputError
from gitops.render.process import run

if TYPE_CHECKING:
    import requests

LOOPBACK: Final = ("localhost", "127.0.0.1", "::1")

_MANIFEST = "application/vnd.oci.image.manifest.v1+json"
_MOST_PAGES = 100
_DOCKER_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")


class RegistryError(InputError):
    """Why a registry gave no answer, as the end of a sentence."""


class OciRepository:
    """One repository of a registry, reached with the logins that Helm would use."""

    def __init__(self, url: str, logins: Iterable[Path], timeout: float) -> None:
        """`logins` are files in the format of Docker's `config.json`. The first that fits wins."""
        parts = urlsplit(url)
        host = parts.netloc.rpartition("@")[2]
        self._known_as = "https://index.docker.io/v1/" if host in _DOCKER_HUB else host
        host = _DOCKER_HUB[-1] if host in _DOCKER_HUB else host
        scheme = "http" if parts.hostname in LOOPBACK else "https"
        self._base = f"{scheme}://{host}/v2{parts.path}/"
        self._logins, self._timeout = logins, timeout
        self._authorization = ""

    def tags(self) -> list[str]:
        tags: list[str] = []
        page = "n=1000"
        for _ in range(_MOST_PAGES):
            response = self._get(f"{self._base}tags/list?{page}")
            listed = _json(response.content, "tags")
            tags += map(str, listed if isinstance(listed, list) else ())
            if "next" not in response.links:
                return tags
            page = response.links["next"]["url"].partition("?")[2]
        raise RegistryError("its list of tags has no end")

    def digest(self, tag: str) -> str:
        manifest = self._get(f"{self._base}manifests/{quote(tag, safe='')}").content
        return f"sha256:{hashlib.sha256(manifest).hexdigest()}"

    def _get(self, url: str) -> "requests.Response":
        response = self._ask(url, self._authorization)
        if response.status_code == 401:
            self._authorization = self._answer(response.headers.get("WWW-Authenticate", ""))
            response = self._ask(url, self._authorization)
        if not response.ok:
            raise RegistryError(f"the registry answered {response.status_code} {response.reason}")
        return response

    def _answer(self, challenge: str) -> str:
        """A registry wants the login itself, or a token that its realm gives for the login."""
        login = next(filter(None, map(self._login_in, self._logins)), "")
        basic = login and f"Basic {login}"
        fields = dict(re.findall(r'(\w+)="([^"]*)"', challenge))
        if not challenge.lower().startswith("bearer"):
            return basic
        realm = fields.pop("realm", "")
        if not realm.startswith(("https://", self._base.partition("/")[0])):
            raise RegistryError("the registry asks for a login without TLS")
        granted = self._ask(realm, basic, fields).content
        return f"Bearer {_json(granted, 'token') or _json(granted, 'access_token')}"

    def _ask(
        self, url: str, authorization: str, query: dict[str, str] | None = None
    ) -> "requests.Response":
        import ssl

        import requests

        def authorized(request: requests.PreparedRequest) -> requests.PreparedRequest:
            request.headers.update({"Authorization": authorization} if authorization else {})
            return request

        try:
            return requests.get(
                url,
                query,
                headers={"Accept": f"{_MANIFEST}, */*"},
                auth=authorized,
                timeout=self._timeout,
                verify=ssl.get_default_verify_paths().cafile or True,
            )
        except (OSError, ValueError):
            raise RegistryError("the registry could not be reached") from None

    def _login_in(self, file: Path) -> str:
        """`user:password` in base64, from the file or from the helper that it names."""
        try:
            config = file.read_bytes()
        except OSError:
            return ""
        helper = _json(config, "credHelpers", self._known_as) or _json(config, "credsStore")
        if not helper:
            return str(_json(config, "auths", self._known_as, "auth") or "")
        said = run(
            [f"docker-credential-{helper}", "get"],
            folder=file.parent,
            env=os.environ,
            timeout=self._timeout,
            given=self._known_as.encode(),
        ).stdout.encode()
        user, password = _json(said, "Username"), _json(said, "Secret")
        return base64.b64encode(f"{user}:{password}".encode()).decode() if password else ""


def _json(data: bytes, *path: str) -> Any:
    try:
        return dig(json.loads(data), path)
    except ValueError:
        return None
