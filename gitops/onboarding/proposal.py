"""What `init` would list, and what it would leave out."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from gitops.model.rules import Rule


class SkipReason(StrEnum):
    """Why `init` leaves a path out of the config."""

    ASIDE = "examples, tests, docs or vendored code"
    UNDEPLOYED = "nothing here deploys it. If something else does, add it under manifests"
    NOT_YAML = "a template, or not valid YAML. Render it, and add the result under manifests"
    UNOPENED = "it cannot be read, or it leads outside the repository"
    PROGRAM = (
        "it may make pools, and poolsync runs nothing. Save what it prints as a .json beside it, "
        "and add that under pools"
    )
    LONE_CHART = "a chart without evident values. If it is installed, add it under releases"
    LONE_VALUES = "values of no evident release. If they are in use, add them under releases"
    PATCH = "a patch that no kustomization applies"
    NO_CLUSTER = "an overlay for none of the clusters. If one uses it, add it under its manifests"
    SEVERAL_CLUSTERS = (
        "a root module that deploys to several clusters. Add its .tf files one by one, each under "
        "the manifests of its cluster"
    )
    NO_WORKLOADS = "pools of a cluster whose workloads were not found. Add both under clusters"


@dataclass(frozen=True, slots=True)
class PoolSet:
    """Paths under `pools` that are read together."""

    paths: tuple[str, ...]
    format: str
    names: tuple[str, ...]
    home: str
    """The one path that says whose they are."""
    cluster: str | None = None
    """The cluster that they name."""
    among_others: bool = False
    """Whether the same paths hold pools of other clusters."""


@dataclass(frozen=True, slots=True)
class EntryPoint:
    """A path under `manifests`."""

    path: str
    kinds: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ProposedRelease:
    """An entry for `releases`."""

    name: str
    chart: str
    values: tuple[str, ...]
    namespace: str | None = None
    repo: str | None = None
    version: str | None = None
    stands_for: str | None = None
    """The template of an Argo CD Application that it was taken from."""
    renders_pools: bool = False


@dataclass(slots=True)
class ConfigSection:
    """The top level of the config, or one cluster."""

    name: str | None = None
    pools: list[PoolSet] = field(default_factory=list)
    manifests: list[EntryPoint] = field(default_factory=list)
    releases: list[ProposedRelease] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """Further keys of the config."""
    rules: tuple[Rule, ...] = ()
    operators: tuple[dict[str, Any], ...] = ()
    """Entries for the catalogue, which all clusters share."""

    @property
    def has_pools(self) -> bool:
        return bool(self.pools) or any(release.renders_pools for release in self.releases)

    @property
    def deploys(self) -> bool:
        return bool(self.manifests or self.releases)


@dataclass(frozen=True, slots=True)
class ProposedConfig:
    """The config that `init` would write, and the paths that it passed over."""

    shared: ConfigSection
    clusters: tuple[ConfigSection, ...]
    passed_over: dict[str, SkipReason]
    agents: tuple[str, ...] = ()
    """The paths among those that hold a DaemonSet."""
    unanswered: dict[str, Any] | None = None
    """A cluster for `applicationSets` to fill in, if a generator asks for what git lacks."""

    @property
    def sections(self) -> tuple[ConfigSection, ...]:
        return (self.shared, *self.clusters)

    @property
    def without_pools(self) -> list[ConfigSection]:
        lacking = (one for one in self.clusters or [self.shared] if not one.has_pools)
        return [] if self.shared.has_pools else [*lacking]
