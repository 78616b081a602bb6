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
from gitops.sources.discovery.entry_points import EntryKind, entry_files, entry_kinds
from gitops.sources.helm.listed import ListedRelease
from gitops.sources.manifests.source import ManifestSource
from gitops.sources.memo import Memo
from gitops.sources.source import Source

if TYPE_CHECKING:
    from gitops.sources.discovery.graph import Followed
    from gitops.sources.locations import Repositories


@dataclass(frozen=True, slots=True)
class Discovered:
    sources: tuple[Source, ...]
    problems: tuple[Finding, ...]


class Discovery:
    """Gives clusters the same source where they read the same thing, so that it is read once."""

    def __init__(self, tree: Tree, renderer: Renderer, memo: Memo) -> None:
        self._memo = memo
        self._tree = tree
        self._renderer = renderer
        self._repositories: Repositories | None = None
        self._known: dict[Hashable, Source] = {}

    def of(self, config: ClusterConfig) -> Discovered:
        problems: list[Finding] = []
        kinds = entry_kinds(self._tree, self._manifest_files(config, problems))
        plain, deployed = list(kinds), []
        if config.variables or not {*kinds.values()} <= {EntryKind.MANIFEST, None}:
            followed = self._follow(config, kinds)
            plain, deployed = followed.plain, followed.sources
            problems += followed.problems
        made: dict[Hashable, Source] = {}
        for file in plain:
            made[file, config.kube_version] = ManifestSource(
                file, config.catalog, config.kube_version, self._memo
            )
        for release in config.releases:
            identity = (release, config.kube_version, config.api_versions, config.mirrors)
            made[identity] = ListedRelease(release, config, self._renderer)
        shared = [self._known.setdefault(identity, source) for identity, source in made.items()]
        return Discovered((*shared, *deployed), tuple(problems))

    def _follow(self, config: ClusterConfig, kinds: dict[str, EntryKind | None]) -> "Followed":
        # A fleet without Flux, Argo CD, kustomize or helmfile is spared importing them.
        from gitops.sources.context import SourceContext
        from gitops.sources.discovery.graph import follow
        from gitops.sources.locations import Repositories

        tree, renderer = self._tree, self._renderer
        self._repositories = self._repositories or Repositories(
            tree, renderer.options, renderer.helm.scratch
        )
        return follow(tree, SourceContext(config, renderer, self._repositories), kinds)

    def _manifest_files(self, config: ClusterConfig, problems: list[Finding]) -> list[str]:
        tree, files = self._tree, []
        for mention in config.manifests:
            try:
                if not mention.optional or tree.kind(mention.path):
                    files += entry_files(tree, mention.path)
            except InputError as error:
                problems += unreadable(error.at(mention.place))
        others = set(CONFIG_NAMES)
        for mention in (mention for release in config.releases for mention in release.values):
            with contextlib.suppress(InputError):  # Its release reports it.
                others.add(tree.resolve(mention.path))
        return [file for file in dict.fromkeys(files) if file not in others]
