"""The config as the rest of poolsync needs it: resolved for each cluster, with places to blame."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from fnmatch import fnmatchcase
from typing import Any

from gitops.catalog.catalog import Catalog, built_in
from gitops.model.errors import Place
from gitops.model.findings import Acceptance, SeverityOverride
from gitops.model.rules import ConfigKey, Rule

Supplied = tuple[tuple[str, tuple[dict[str, Any], ...]], ...]
"""What live systems would answer, by the name or glob of the object that asks."""


@dataclass(frozen=True, slots=True)
class ListedPath:
    """A path or glob in `poolsync.yaml`, and the line that lists it."""

    path: str
    place: Place | None = field(default=None, compare=False)
    optional: bool = False
    shared: bool = field(default=False, compare=False)
    """Whether it stands at the top level, for other clusters too."""


@dataclass(frozen=True, slots=True)
class ListedRepository:
    """Another repository that `poolsync.yaml` takes pools from."""

    url: str = field(repr=False)
    ref: str
    paths: tuple[str, ...]
    place: Place | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Assignment:
    """An entry of a release's `set`: what `helm --set` takes as `name=text`."""

    name: str
    text: str
    place: Place = field(compare=False)


@dataclass(frozen=True, slots=True)
class Release:
    """A Helm release that `poolsync.yaml` lists."""

    name: str
    namespace: str
    chart: ListedPath
    repo: str | None = None
    version: str | None = None
    values: tuple[ListedPath, ...] = ()
    place: Place | None = field(default=None, compare=False)
    assignments: tuple[Assignment, ...] = ()


@dataclass(frozen=True, slots=True)
class ClusterConfig:
    """The settings of one cluster, merged with the top-level ones."""

    name: str | None = None
    kube_version: str | None = None
    api_versions: tuple[str, ...] = ()
    pools: tuple[ListedPath, ...] = ()
    pool_repositories: tuple[ListedRepository, ...] = ()
    foreign_pools: tuple[ListedPath, ...] = ()
    """The paths of `pool_repositories`, once a plan has those in its tree."""
    foreign_folders: tuple[str, ...] = ()
    """Where the tops of those repositories are."""
    pools_of: tuple[str, ...] | None = None
    manifests: tuple[ListedPath, ...] = ()
    releases: tuple[Release, ...] = ()
    prices: tuple[ListedPath, ...] = ()
    dedicated_from: Decimal | None = None
    ignore_taints: frozenset[str] = frozenset()
    extended_resource_toleration: bool | None = None
    comparison_tolerations: bool = False
    write_selectors: bool = False
    rules: tuple[Rule, ...] = ()
    accept: tuple[Acceptance, ...] = ()
    severity: tuple[SeverityOverride, ...] = ()
    """At most one for a code."""
    mirrors: tuple[tuple[str, str], ...] = ()
    variables: tuple[tuple[str, str], ...] = ()
    workspace: str | None = None
    helmfile_environment: str | None = None
    helmfile_values: tuple[dict[str, Any], ...] = field(default=(), hash=False)
    """The last wins."""
    destinations: tuple[str, ...] = ()
    siblings: tuple[str, ...] = ()
    """The names of the other clusters."""
    siblings_pools_of: tuple[str, ...] = ()
    """The `poolsOf` of each other cluster, or else its name."""
    application_sets: Supplied = field(default=(), hash=False)
    input_providers: Supplied = field(default=(), hash=False)
    catalog: Catalog = field(default_factory=built_in)
    place: Place | None = None

    def is_foreign(self, file: str) -> bool:
        return any(file.startswith(f"{folder}/") for folder in self.foreign_folders)


@dataclass(frozen=True, slots=True)
class Config:
    """A loaded `poolsync.yaml`, or the defaults where there is none."""

    clusters: tuple[ClusterConfig, ...]
    file: str | None = None
    keys: frozenset[ConfigKey] = frozenset()
    """Those that the file has, of the keys that a finding's snippet may begin with."""


def supplied(answers: Supplied, name: str) -> Iterator[list[dict[str, Any]]]:
    """Those for one object, best first: by its name, and then by the longest glob."""
    fitting = {key: answer for key, answer in answers if fnmatchcase(name, key)}
    for key in sorted(fitting, key=lambda key: (key != name, -len(key))):
        yield [dict(one) for one in fitting[key]]
