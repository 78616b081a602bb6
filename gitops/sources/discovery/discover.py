"""Lists the sources that a cluster's config names, and those that they lead to."""

import contextlib
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar, cast

from gitops.config.settings import ClusterConfig, ListedPath
from gitops.files.root import CONFIG_NAMES
from gitops.files.tree import Tree
from gitops.model.errors import InputError, Place
from gitops.model.findings import Finding, unreadable
from gitops.model.rules import Rule
from gitops.render.renderer import Renderer
from gitops.sources.discovery.entry_points import entry_files, kinds_of
from gitops.sources.discovery.strays import Strays, mirrored
from gitops.sources.discovery.unfollowed import UNFOLLOWED, unfollowed
from gitops.sources.eks.listing import cluster_files
from gitops.sources.helm.listed import ListedRelease
from gitops.sources.kinds import DEPLOYERS, GroupKind, SourceKind, has_eksctl_addons
from gitops.sources.manifests.source import ManifestSource
from gitops.sources.memo import Memo
from gitops.sources.source import Reading, Source
from gitops.terraform import CODE_SUFFIXES, SUFFIXES
from gitops.terraform.listing import listed_files

if TYPE_CHECKING:
    from gitops.sources.context import SourceContext
    from gitops.sources.discovery.follower import Follower
    from gitops.sources.discovery.pools import PoolObject
    from gitops.sources.locations import Repositories
    from gitops.sources.provenance.builds import Build

S = TypeVar("S", bound=Source)


@dataclass(frozen=True, slots=True)
class Discovered:
    """The sources of one cluster, the pools that they deploy, and what could not be followed."""

    sources: tuple[Source, ...]
    problems: tuple[Finding, ...]
    pools: "tuple[PoolObject, ...]" = ()
    ruled: frozenset[Rule] = frozenset()
    """The rules that match a deployer or a pool."""
    seen_through: frozenset[Place] = frozenset()
    """The blocks of code whose pools, if they have any, are all among `pools`."""
    builds: "Sequence[Build]" = ()


@dataclass(eq=False, slots=True)
class _Search:
    config: ClusterConfig
    files: dict[str, SourceKind]
    releases: list[ListedRelease]
    problems: list[Finding] = field(default_factory=list)
    follower: "Follower | None" = None


class Discovery:
    """The search for each cluster's sources. Those that read the same thing share a source."""

    def __init__(
        self, tree: Tree, renderer: Renderer, memo: Memo, pool_kinds: Collection[GroupKind]
    ) -> None:
        self._memo = memo
        self._tree = tree
        self._renderer = renderer
        self._watched = {*pool_kinds, *UNFOLLOWED}
        groups = "|".join(sorted({re.escape(group) for group, _ in self._watched}))
        self._mention = re.compile(rf"apiVersion\W+(?:{groups})/".encode())
        self._repositories: Repositories | None = None
        self._known: dict[Hashable, Source] = {}
        self.readings: dict[Source, Reading] = {}

    def run(
        self,
        configs: Sequence[ClusterConfig],
        read: Callable[[Iterable[Source]], Mapping[Source, Reading]],
    ) -> list[Discovered]:
        """Reads in rounds, since only its render tells whether a release deploys anything more.

        Each round takes the sources of all clusters together, and the usual fleet needs one.
        """
        pending = searches = [self._begin(config) for config in configs]
        while pending:
            asked = [s for search in pending for s in self._sources(search)]
            asked += [s for search in pending if search.follower for s in search.follower.unopened]
            self.readings |= read(dict.fromkeys(asked))
            pending = [search for search in pending if self._advance(search)]
        used = {file for reading in self.readings.values() for file in reading.inputs}
        strays = Strays(self._tree, used)
        for search in searches:
            search.problems += strays.of(search.config)
            search.problems += self._unlisted(search)
            search.problems += self._unlisted_addons(search)
        return [self._result(search) for search in searches]

    def _begin(self, config: ClusterConfig) -> _Search:
        problems: list[Finding] = []
        files = kinds_of(self._tree, self._manifest_files(config, problems))
        errors: list[InputError] = []
        code = self._terraform(config, config.manifests, errors)
        files |= dict.fromkeys(code, SourceKind.TERRAFORM)
        problems += (one for error in errors for one in unreadable(error) if one not in problems)
        settings = (config.kube_version, config.api_versions, config.mirrors, config.variables)
        releases = [
            self._shared((release, *settings), ListedRelease(release, config, self._renderer))
            for release in config.releases
        ]
        search = _Search(config, files, releases, problems)
        plain = not config.variables and {*files.values()} <= {SourceKind.MANIFEST}
        if not plain or any(map(self._is_watched, files)):
            search.follower = self._follower(search)
        return search

    def _advance(self, search: _Search) -> bool:
        """Whether a release rendered something that has to be looked at."""
        releases = search.follower.unopened if search.follower else search.releases
        wanted = DEPLOYERS.keys() | self._watched
        if nesting := [r for r in releases if not wanted.isdisjoint(self.readings[r].kinds)]:
            search.follower = search.follower or self._follower(search)
            search.follower.open(nesting)
        return bool(nesting)

    def _sources(self, search: _Search) -> tuple[Source, ...]:
        config, found = search.config, search.follower.found if search.follower else None
        plain = (
            self._shared(
                (file, config.kube_version),
                ManifestSource(file, config.catalog, config.kube_version, self._memo),
            )
            for file in (found.plain if found else search.files)
        )
        return *plain, *search.releases, *(found.sources if found else ())

    def _result(self, search: _Search) -> Discovered:
        if not search.follower:
            return Discovered(self._sources(search), tuple(search.problems))
        from gitops.sources.discovery.pools import pool_objects

        found = search.follower.found
        pools = [r for r in found.watched if (r.original.group, r.original.kind) not in UNFOLLOWED]
        others = (ref.original for ref in found.watched if ref not in pools)
        problems = (
            *search.problems,
            *found.problems,
            *search.follower.unjudged(self.readings),
            *unfollowed(others, search.config.accept),
        )
        objects = pool_objects(self._tree, search.config, pools, found.builds)
        ruled, seen = frozenset(found.ruled), search.follower.seen_through()
        return Discovered(self._sources(search), problems, objects, ruled, seen, found.builds)

    def _shared(self, identity: Hashable, source: S) -> S:
        return cast(S, self._known.setdefault(identity, source))

    def _is_watched(self, file: str) -> bool:
        with contextlib.suppress(InputError):  # Its source reports it.
            return bool(self._mention.search(self._tree.read(file)))
        return False

    def _terraform(
        self,
        config: ClusterConfig,
        paths: Iterable[ListedPath],
        errors: list[InputError] | None = None,
    ) -> list[str]:
        """The files of code. A mirror of a module is no root module."""
        files = listed_files(self._tree, (listed.path for listed in paths), errors)
        copies = mirrored(config)
        return [f for f in files if f.endswith(CODE_SUFFIXES) and not f.startswith(copies)]

    def _unlisted(self, search: _Search) -> Iterable[Finding]:
        listed = self._terraform(search.config, search.config.pools)
        code = [file for file in listed if file not in search.files]
        if not code:
            return ()
        from gitops.sources.terraform.tool import unlisted

        builds = search.follower.found.builds if search.follower else ()
        return unlisted(self._tree, code, self._context(search.config), builds)

    def _unlisted_addons(self, search: _Search) -> Iterable[Finding]:
        files = cluster_files(self._tree, search.config).items()
        left = [f for f, data in files if f not in search.files and has_eksctl_addons(f, data)]
        if not left:
            return ()
        from gitops.sources.eks.tool import unlisted

        return unlisted(self._tree, left)

    def _follower(self, search: _Search) -> "Follower":
        # A fleet without Flux, Argo CD, kustomize or helmfile is spared importing them.
        from gitops.sources.discovery.follower import Follower

        context = self._context(search.config)
        return Follower(self._tree, context, search.files, search.releases, self._watched)

    def _context(self, config: ClusterConfig) -> "SourceContext":
        from gitops.sources.context import SourceContext
        from gitops.sources.locations import Repositories

        tree, renderer = self._tree, self._renderer
        self._repositories = self._repositories or Repositories(tree, renderer)
        return SourceContext(config, renderer, self._repositories)

    def _manifest_files(self, config: ClusterConfig, problems: list[Finding]) -> list[str]:
        tree, files = self._tree, []
        for listed in config.manifests:
            try:
                if not listed.optional or tree.kind(listed.path):
                    files += entry_files(tree, listed.path)
            except InputError as error:
                if error.place or not self._terraform(config, [listed]):
                    problems += unreadable(error.at(listed.place))
        others = set(CONFIG_NAMES)
        for listed in (listed for release in config.releases for listed in release.values):
            with contextlib.suppress(InputError):  # Its release reports it.
                others.add(tree.resolve(listed.path))
        return [
            file
            for file in dict.fromkeys(files)
            if file not in others and not file.endswith(SUFFIXES)
        ]
