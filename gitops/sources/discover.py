"""Lists the sources that a cluster's config names."""

import contextlib
from collections.abc import Hashable
from dataclasses import dataclass

from gitops.config.settings import ClusterConfig
from gitops.files.globs import find
from gitops.files.root import CONFIG_NAMES
from gitops.files.tree import Tree, join
from gitops.model.errors import InputError
from gitops.model.findings import Finding, unreadable
from gitops.render.renderer import Renderer
from gitops.sources.helm.listed import ListedRelease
from gitops.sources.manifest import ManifestSource
from gitops.sources.source import Source


@dataclass(frozen=True, slots=True)
class Discovered:
    sources: tuple[Source, ...]
    problems: tuple[Finding, ...]


class Discovery:
    """Gives clusters the same source where they read the same thing, so that it is read once."""

    def __init__(self, tree: Tree, renderer: Renderer) -> None:
        self._tree = tree
        self._renderer = renderer
        self._known: dict[Hashable, Source] = {}

    def of(self, config: ClusterConfig) -> Discovered:
        problems: list[Finding] = []
        made: dict[Hashable, Source] = {}
        for file in self._manifest_files(config, problems):
            made[file, config.kube_version] = ManifestSource(
                file, config.catalog, config.kube_version
            )
        for release in config.releases:
            identity = (release, config.kube_version, config.api_versions)
            made[identity] = ListedRelease(release, config, self._renderer)
        sources = [self._known.setdefault(identity, source) for identity, source in made.items()]
        return Discovered(tuple(sources), tuple(problems))

    def _manifest_files(self, config: ClusterConfig, problems: list[Finding]) -> list[str]:
        tree, files = self._tree, []
        for mention in config.manifests:
            try:
                if not mention.optional or tree.kind(mention.path):
                    files += find(tree, mention.path, prune=self._is_chart)
            except InputError as error:
                problems += unreadable(error.at(mention.place))
        others = set(CONFIG_NAMES)
        for mention in (mention for release in config.releases for mention in release.values):
            with contextlib.suppress(InputError):  # Its release reports it.
                others.add(tree.resolve(mention.path))
        return [file for file in dict.fromkeys(files) if file not in others]

    def _is_chart(self, folder: str) -> bool:
        return self._tree.kind(join(folder, "Chart.yaml")) is not None
