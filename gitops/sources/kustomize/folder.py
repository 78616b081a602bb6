"""A folder that is deployed as a whole, and the charts that its kustomizations inflate."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

from gitops.files.tree import Tree
from gitops.model.errors import Place
from gitops.sources.context import SourceContext
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.helm.source import Installation, PostRenderer
from gitops.sources.kustomize.build import BuildSpec, Inflated, build
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Build, Contents, ResourceRef
from gitops.sources.provenance.placeholders import with_known
from gitops.sources.provenance.resources import Resource


class FolderBuild(Build):
    """A folder that kustomize builds. A subclass says which, and with what overlay."""

    def __init__(
        self, key: str, place: Place, context: SourceContext, owner: ResourceRef | None = None
    ) -> None:
        super().__init__(key, place, owner)
        self.context = context

    @abstractmethod
    def spec(self, tree: Tree) -> BuildSpec: ...

    def load(self, tree: Tree) -> Contents:
        return self.built(tree, {})

    def built(self, tree: Tree, rendered: dict[int, str]) -> Contents:
        spec = self.spec(tree)
        with tree.recording(self.deployed):
            return build(self.context, tree, spec, rendered)

    def releases(self, contents: Contents) -> Iterator["InflatedChart"]:
        for number, (place, made) in enumerate(_charts(contents)):
            name = f"{made.chart.name}{f' ({number + 1})' if number else ''}"
            yield InflatedChart(f"chart {name} of {self.key}", place, self, number)


def _charts(contents: Contents) -> tuple[tuple[Place, Installation], ...]:
    return contents.charts if isinstance(contents, Inflated) else ()


class Kustomization(FolderBuild):
    """A kustomization that the config names, or that nothing else refers to."""

    def __init__(self, file: str, context: SourceContext) -> None:
        self._folder = file.rpartition("/")[0] or "."
        super().__init__(file, Place(file), context)

    def spec(self, tree: Tree) -> BuildSpec:
        variables = dict(self.context.config.variables)
        folder = Location.own(tree, self._folder)
        return BuildSpec(folder, finish=lambda obj: with_known(obj, variables))


class InflatedChart(DeclaredRelease):
    """An entry under `helmCharts`. The rest of the build is its post-renderer."""

    patches_hooks = True

    def __init__(self, key: str, place: Place, folder: FolderBuild, number: int) -> None:
        super().__init__(key, place, folder.context, folder.owner)
        self._folder, self._number = folder, number

    def installation(self, tree: Tree) -> Installation:
        with tree.recording() as read:
            made = _charts(self._folder.contents(tree))[self._number][1]

        def through_build(text: str) -> list[Resource]:
            objects = self._folder.built(tree, {self._number: text}).objects
            return [obj for obj in objects if obj.chart == self._number]

        edits = tuple(map(tree.edits.get, sorted(read)))
        return replace(made, post_render=PostRenderer(edits, through_build))
