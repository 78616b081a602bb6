"""Pulls a chart from a repository or a registry, once, into a cache that outlives the run."""

import json
import os
import re
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final
from urllib.parse import urljoin, urlsplit

from gitops.model.errors import InputError, SharedCause
from gitops.model.secrets import scrubbed, secrets_in
from gitops.model.urls import require_host
from gitops.render.cache import Cache, fingerprint
from gitops.render.chart import Chart
from gitops.render.helm import Helm, HelmError
from gitops.render.registry import LOOPBACK, OciRepository, RegistryError
from gitops.yamledit.documents import parse

MAX_PULLED_BYTES: Final = 512 * 2**20

_EXACT = re.compile(r"v?\d+\.\d+\.\d+([-+][-+.\w]+)?")
_RANGE_LIFETIME_SECONDS = 3600
_PATIENCE = 4
_REGISTRY_SECONDS = 30
_UNREACHABLE = re.compile(
    r"no such host|connection refused|network is unreachable|server misbehaving|i/o timeout"
    r"|Temporary failure in name resolution|certificate signed by unknown authority"
    r"|the registry could not be reached|index\.yaml could not be read"
)
_NETWORK_SETTINGS = re.compile(r"(?i)(https?|no)_proxy|SSL_CERT_(FILE|DIR)|(AWS|AZURE|CLOUDSDK)_.*")


@dataclass(frozen=True, slots=True)
class ChartRef:
    """A remote chart: its repository, which is an `https://` or `oci://` URL, name and version."""

    repository: str
    name: str
    version: str | None = None
    as_tag: bool = False
    """Whether `version` is a registry's tag as it stands, such as `latest`, and not a range."""
    choose: Callable[[Iterable[str]], str | None] | None = None
    """Picks a registry's tag, in place of Helm. Its `repr` is a part of the cache's key."""

    @classmethod
    def tagged(cls, url: str, tag: str) -> "ChartRef":
        """`oci://host/path/name` at a tag, or at a digest such as `sha256:...`, which wins."""
        repository, _, name = url.rstrip("/").rpartition("/")
        if ":" in tag:
            return cls(repository, f"{name}@{tag.rpartition('@')[2]}")
        return cls(repository, name, tag, as_tag=not _EXACT.fullmatch(tag))

    @classmethod
    def of_reference(cls, reference: str, version: str | None = None) -> "ChartRef":
        """`oci://host/path/name`, with or without `:version` or `@digest`."""
        repository, _, name = reference.rstrip("/").rpartition("/")
        if "@" not in name and ":" in name:
            name, _, tag = name.partition(":")
            version = version or tag
        return cls(repository, name, version)

    @property
    def pinned(self) -> bool:
        return "@" in self.name or bool(_EXACT.fullmatch(self.version or "") and not self.choose)

    def __str__(self) -> str:
        return scrubbed(f"{self.repository.rstrip('/')}/{self.name} {self.version or ''}".strip())


class Puller:
    """A source of remote charts, which has Helm pull each once however many threads ask."""

    def __init__(self, helm: Helm, cache: Path, hosts: Sequence[str] = ()) -> None:
        """`hosts` are globs. With none, charts may come from anywhere."""
        self._helm = helm
        self._cache = Cache(cache, MAX_PULLED_BYTES)
        self._hosts = hosts
        self._charts: dict[ChartRef, Chart | InputError] = {}
        self._locks: dict[ChartRef, threading.Lock] = defaultdict(threading.Lock)

    def chart(self, remote: ChartRef) -> Chart:
        with self._locks[remote]:
            if remote not in self._charts:
                try:
                    self._check_address(remote.repository, remote)
                    self._charts[remote] = Chart.unpacked(self._archive(remote), str(remote))
                except InputError as error:
                    # A release is read several times, and each failure may take a timeout.
                    self._charts[remote] = error
        if isinstance(chart := self._charts[remote], InputError):
            raise chart
        return chart

    def repository_named(self, alias: str) -> str:
        """The URL that the user gave to `helm repo add`."""
        for entry in _users_repositories():
            if entry.get("name") == alias:
                return str(entry.get("url"))
        raise InputError(f"chart repository {alias} is not known. Run `helm repo add {alias} URL`.")

    def _check_address(self, url: str, remote: ChartRef) -> None:
        try:
            parts = urlsplit(url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https", "oci") or not parts.hostname:
            raise InputError(f"chart {remote} needs an https:// or oci:// repository.")
        if self._hosts:
            require_host(url, self._hosts, f"chart {remote} would come from", remote.name)

    def _archive(self, remote: ChartRef) -> bytes:
        # What a range of versions means may change, so its key does too.
        period = None if remote.pinned else time.time() // _RANGE_LIFETIME_SECONDS
        # What one run's hosts let through, by an index's link, another's may not.
        chart = (remote.repository.rstrip("/"), remote.name, remote.version)
        chosen = [remote.as_tag, remote.choose] if remote.as_tag or remote.choose else []
        key = fingerprint([*chart, *chosen, period, *sorted(self._hosts)])
        if (archive := self._cache.get(key)) is None:
            self._cache.put(key, archive := self._pulled(remote))
            self._cache.trim()
        return archive

    def _pulled(self, remote: ChartRef) -> bytes:
        with tempfile.TemporaryDirectory(dir=self._helm.scratch) as folder:
            try:
                self._pull(_by_digest(remote), Path(folder))
            except (HelmError, RegistryError) as error:
                said = scrubbed(error.message, secrets_in(_users_repositories()))
                raise InputError(
                    f"chart {remote} could not be pulled: {said.rstrip('.')}. Check its name and "
                    "version, and that the repository can be reached, or name a local copy under "
                    "mirrors.",
                    shared=_shared_by_host(remote, said),
                ) from None
            return next(Path(folder, "out").iterdir()).read_bytes()

    def _pull(self, remote: ChartRef, folder: Path) -> None:
        (folder / "out").mkdir()
        env = {
            name: value for name, value in os.environ.items() if _NETWORK_SETTINGS.fullmatch(name)
        }
        flags = ["--destination=out", *([f"--version={remote.version}"] if remote.version else [])]
        if remote.repository.startswith("oci://"):
            env |= _registry_logins()
            flags += ["--plain-http"] if urlsplit(remote.repository).hostname in LOOPBACK else []
            reference = f"{remote.repository.rstrip('/')}/{remote.name}"
        else:
            env |= {
                "HELM_REPOSITORY_CONFIG": str(folder / "repositories.yaml"),
                "HELM_REPOSITORY_CACHE": str(folder / "index"),
            }
            self._fetch_index(remote, folder, env)
            reference = f"source/{remote.name}"
        self._helm.run(["pull", *flags, "--", reference], folder, env, _PATIENCE)

    def _fetch_index(self, remote: ChartRef, folder: Path, env: dict[str, str]) -> None:
        url = remote.repository.rstrip("/")
        known = (e for e in _users_repositories() if str(e.get("url")).rstrip("/") == url)
        entry = {**next(known, {}), "name": "source", "url": url}
        (folder / "repositories.yaml").write_text(json.dumps({"repositories": [entry]}))
        try:
            self._helm.run(["repo", "update", "source"], folder, env, _PATIENCE)
            index = (folder / "index" / "source-index.yaml").read_bytes()
        except (HelmError, OSError):
            raise HelmError(f"{url}/index.yaml could not be read") from None
        if self._hosts:
            # An index may send Helm to another host for the archive.
            for address in _addresses(index, remote):
                self._check_address(address, remote)


def _shared_by_host(remote: ChartRef, said: str) -> SharedCause | None:
    """If the failure is not this chart's, but that of any chart from its host."""
    if not (found := _UNREACHABLE.search(said)):
        return None
    message = (
        f"These charts could not be pulled: {found[0]}. Check that their hosts can be reached, or "
        "name local copies under mirrors."
    )
    repository = urlsplit(remote.repository)
    host = repository.netloc.rpartition("@")[2]
    # A host may serve many repositories, each with an index of its own.
    where = host if repository.scheme == "oci" else host + repository.path.rstrip("/")
    return SharedCause(message, remote.name, where)


def _by_digest(remote: ChartRef) -> ChartRef:
    """Helm pulls no tag that is not a version, but it does pull the digest of one."""
    if not remote.as_tag and not remote.choose:
        return remote
    url, logins = f"{remote.repository.rstrip('/')}/{remote.name}", _registry_logins()
    files = Path(logins["HELM_REGISTRY_CONFIG"]), Path(logins["DOCKER_CONFIG"], "config.json")
    repository = OciRepository(url, files, _REGISTRY_SECONDS)
    tag = remote.choose(repository.tags()) if remote.choose else remote.version
    if not tag:
        raise RegistryError("no tag is in that range")
    return ChartRef.tagged(url, repository.digest(tag))


def _addresses(index: bytes, remote: ChartRef) -> Iterator[str]:
    """Where an index has the versions that may be meant. Helm passes over an empty entry."""
    wanted = (remote.version or "").removeprefix("v")
    for release in filter(None, parse(index, "index.yaml")[0].get(("entries", remote.name)) or ()):
        if not remote.pinned or str(release.get("version")).removeprefix("v") == wanted:
            for address in release.get("urls") or ():
                try:
                    yield urljoin(f"{remote.repository.rstrip('/')}/", str(address))
                except ValueError:
                    raise HelmError("its index gives an address that is not a URL") from None


def _helm_config() -> Path:
    if home := os.environ.get("HELM_CONFIG_HOME"):
        return Path(home)
    mac = Path.home() / "Library" / "Preferences"
    usual = mac if (mac / "helm").is_dir() else Path.home() / ".config"
    return Path(os.environ.get("XDG_CONFIG_HOME") or usual) / "helm"


def _users_repositories() -> list[dict[str, Any]]:
    """What `helm repo add` stored, credentials included."""
    path = Path(os.environ.get("HELM_REPOSITORY_CONFIG") or _helm_config() / "repositories.yaml")
    try:
        return list(parse(path.read_bytes(), path.name)[0].get(("repositories",)) or ())
    except (OSError, InputError):
        return []


def _registry_logins() -> dict[str, str]:
    """Where `helm registry login` and `docker login` keep theirs."""
    usual = {
        "HELM_REGISTRY_CONFIG": _helm_config() / "registry" / "config.json",
        "DOCKER_CONFIG": Path.home() / ".docker",
    }
    return {name: os.environ.get(name) or str(path) for name, path in usual.items()}
