"""Lists the sources that a cluster's config names, and those that they lead to."""

import contextlib
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gitops.config.settings import ClusterConfig
from gitops.files.root import CONFIG_NAMES
from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.model.findings import Finding, unreadable
from gitops.render.renderer import Renderer
from gitops.sources.discovery.entry_points import entry_files, kinds_of
from gitops.sources.helm.listed import ListedRelease
from gitops.sources.kinds import SourceKind
from gitops.sources.manifests.source import ManifestSource
from gitops.sources.memo import Memo
from gitops.sources.source import Source

if TYPE_CHECKING:
    from gitops.sources.discovery.walk import Followed
    from gitops.sources.locations import Repositories


@dataclass(frozen=True, slots=True)
class Discovered:
    """The sources of one cluster, and what could not be followed."""

    sources: tuple[Source, ...]
    problems: tuple[Finding, ...]


class Discovery:
    """The search for each cluster's sources. Those that read the same thing share a source."""

    def __init__(self, tree: Tree, renderer: Renderer, memo: Memo) -> None:
        self._memo = memo
        self._tree = tree
        self._renderer = renderer
        self._repositories: Repositories | None = None
        self._known: dict[Hashable, Source] = {}

    def of(self, config: ClusterConfig) -> Discovered:
        problems: list[Finding] = []
        kinds = kinds_of(self._tree, self._manifest_files(config, problems))
        plain, deployed = list(kinds), []
        if config.variables or {*kinds.values()} - {SourceKind.MANIFEST}:
            followed = self._follow(config, kinds)
            plain, deployed = followed.plain, followed.sources
            problems += followed.problems
        made: dict[Hashable, Source] = {}
        for file in plain:
            source = ManifestSource(file, config.catalog, config.kube_version, self._memo)
            made[file, config.kube_version] = source
        for release in config.releases:
            identity = (release, config.kube_version, config.api_versions, config.mirrors)
            made[identity] = ListedRelease(release, config, self._renderer)
        shared = [self._known.setdefault(identity, source) for identity, source in made.items()]
        return Discovered((*shared, *deployed), tuple(problems))

    def _follow(self, config: ClusterConfig, kinds: dict[str, SourceKind]) -> "Followed":
        # A fleet without Flux, Argo CD, kustomize or helmfile is spared importing them.
        from gitops.sources.context import SourceContext
        from gitops.sources.discovery.walk import follow
        from gitops.sources.locations import Repositories

        tree, renderer = self._tree, self._renderer
        self._repositories = self._repositories or Repositories(tree, renderer)
        return follow(tree, SourceContext(config, renderer, self._repositories), kinds)

    def _manifest_files(self, config: ClusterConfig, problems: list[Finding]) -> list[str]:
        tree, files = self._tree, []
        for listed in config.manifests:
            try:
                if not listed.optional or tree.kind(listed.path):
                    files += entry_files(tree, listed.path)
            except InputError as error:
                problems += unreadable(error.at(listed.place))
        others = set(CONFIG_NAMES)
        for listed in (listed for release in config.releases for listed in release.values):
            with contextlib.suppress(InputError):  # Its release reports it.
                others.add(tree.resolve(listed.path))
        return [file for file in dict.fromkeys(files) if file not in others]
