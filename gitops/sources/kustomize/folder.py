"""A folder that is deployed as a whole, and the charts that its kustomizations inflate."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from gitops.files.tree import Tree
from gitops.model.errors import Place
from gitops.sources.context import SourceContext
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.helm.source import Installation, PostRenderer
from gitops.sources.kustomize.build import build
from gitops.sources.kustomize.copy import Overlay
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Build, Contents, ResourceRef
from gitops.sources.provenance.placeholders import with_known
from gitops.sources.provenance.resources import Resource


@dataclass(frozen=True, slots=True)
class BuildSpec:
    """What to build: a folder, and what its deployer adds before and after kustomize."""

    folder: Location
    overlay: Overlay | None = None
    namespace: str = ""
    finish: Callable[[Resource], Resource] = lambda obj: obj


class FolderBuild(Build):
    """A folder that kustomize builds. A subclass says which, and with what overlay."""

    def __init__(
        self, key: str, place: Place, context: SourceContext, owner: ResourceRef | None = None
    ) -> None:
        super().__init__(key, place, owner)
        self.context = context

    @abstractmethod
    def recipe(self, tree: Tree) -> BuildSpec: ...

    def load(self, tree: Tree) -> Contents:
        return self.built(tree, {})

    def built(self, tree: Tree, rendered: Mapping[int, str]) -> Contents:
        recipe = self.recipe(tree)
        with tree.recording(self.deployed):
            made = build(self.context, tree, recipe.folder, recipe.overlay, rendered)
        return Inflated([*map(recipe.finish, made.objects)], recipe.namespace, tuple(made.charts))

    def releases(self, contents: Contents) -> Iterator["InflatedChart"]:
        for number, (place, made) in enumerate(_charts(contents)):
            name = f"{made.chart.name}{f' ({number + 1})' if number else ''}"
            yield InflatedChart(f"chart {name} of {self.key}", place, self, number)


@dataclass(frozen=True, slots=True)
class Inflated(Contents):
    """What a kustomization yields, with the charts under its `helmCharts`."""

    charts: tuple[tuple[Place, Installation], ...] = ()


def _charts(contents: Contents) -> tuple[tuple[Place, Installation], ...]:
    return contents.charts if isinstance(contents, Inflated) else ()


class Kustomization(FolderBuild):
    """A kustomization that the config names, or that nothing else refers to."""

    def __init__(self, file: str, context: SourceContext) -> None:
        self._folder = file.rpartition("/")[0] or "."
        super().__init__(file, Place(file), context)

    def recipe(self, tree: Tree) -> BuildSpec:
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
