"""Walks from a cluster's listed files and releases until each thing is deployed once.

A file that is both listed and deployed through another is read only that way, because only
then does it have its patches, its variables and its namespace.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from gitops.files.tree import Tree
from gitops.model.errors import Place
from gitops.model.findings import Finding, unjudged
from gitops.model.grouping import grouped
from gitops.model.workloads import Ref
from gitops.sources.context import SourceContext
from gitops.sources.discovery.destinations import beside_argo
from gitops.sources.discovery.walk import Followed, Unopened, Walk
from gitops.sources.helm.source import HelmSource
from gitops.sources.kinds import GroupKind, SourceKind
from gitops.sources.provenance.builds import Build, Gathered, ResourceRef
from gitops.sources.source import Reading, Source


class Follower:
    """The walk of one cluster, which starts again whenever a root turns out to be none."""

    def __init__(
        self,
        tree: Tree,
        context: SourceContext,
        files: Mapping[str, SourceKind],
        releases: Sequence[HelmSource],
        watched: Collection[GroupKind],
    ) -> None:
        self._tree, self._context = tree, context
        self._releases, self._watched = releases, watched
        self._kinds = [k for k in SourceKind if k.value.has_aliases or k in files.values()]
        self._bootstraps: dict[Build, int] = {}
        self._late: Gathered = {}
        self._retries = 4
        """A deployer that selects objects may deploy more of them, and so on without end."""
        # Finding a bootstrap starts the walk again, so a short first walk looks for that alone.
        self._walk = Walk(tree, context, self._kinds, {}, watched, self._may_be_bootstrap)
        roots: dict[str, Build] = {}
        for kind, those in grouped((kind, file) for file, kind in files.items()).items():
            roots |= self._walk.tools[kind].roots(those)
        self._roots = {file: roots[file] for file in files if file in roots}
        self._walk.run(self._roots.values())
        self._narrowed()
        self._start()
        self._settle()

    @property
    def found(self) -> Followed:
        return self._walk.found

    @property
    def unopened(self) -> Collection[HelmSource]:
        return self._walk.unopened.keys()

    def open(self, releases: Sequence[HelmSource]) -> None:
        self._walk.open(releases)
        self._settle()

    def unjudged(self, readings: Mapping[Source, Reading]) -> Iterator[Finding]:
        """What only shows once all has been met."""
        for tool in self._walk.tools.values():
            yield from tool.unjudged(self.found.deployers)
        for kind, found in self._walk.index.late().items():
            last = [*found.values()][-1].original
            message = f"Each {kind} leads to more, so some were not judged. Check {last}."
            yield unjudged(message, last.place())
        for release, state in self._walk.unopened.items():
            if state.owner and not state.judged and beside_argo(obj := state.owner.original):
                for problem in readings[release].problems:
                    doubt = f"{obj} may render Applications for this cluster, but {problem.message}"
                    yield unjudged(doubt, problem.place, Ref(*obj.identity))

    def seen_through(self) -> frozenset[Place]:
        objects = [*self.found.deployers, *(ref.original for ref in self.found.watched)]
        tools = self._walk.tools.values()
        return frozenset(place for tool in tools for place in tool.seen_through(objects))

    def _may_be_bootstrap(self, ref: ResourceRef) -> bool:
        """Whether it is in a root, and deploys a folder that holds its own file."""
        obj = ref.original
        path = obj.text("spec", "path") or obj.text("spec", "source", "path")
        file = PurePosixPath(self._tree.in_repository(obj.place().file))
        return bool(path) and not ref.build.owner and file.is_relative_to(path.lstrip("/"))

    def _start(self) -> None:
        bootstraps = dict(self._bootstraps)
        self._walk = Walk(self._tree, self._context, self._kinds, bootstraps, self._watched)
        self._walk.index.foresee(self._late)
        self._walk.unopened |= dict.fromkeys(self._releases, Unopened())
        self._walk.run(self._roots.values())

    def _settle(self) -> None:
        if self._narrowed():
            self._start()
        while (late := self._walk.index.late()) and self._retries:
            self._late, self._retries = self._late | late, self._retries - 1
            self._start()

    def _narrowed(self) -> bool:
        """Drops the roots that others deploy and notes the bootstraps. Whether there were any."""
        builds, graph = self.found.builds, self.found.graph()
        files = {root: file for file, root in self._roots.items()}
        # Listed releases come first, so that they win over a file which reaches as much.
        starts = {build.key: build for build in builds if not (build.owner or build in files)}
        kept = graph.outermost(starts | self._roots)
        known = len(self._bootstraps)
        for build in builds:
            file = files.get(by.build) if (by := build.owner) else None
            if by and file in kept and file in graph.reach(build):
                self._bootstraps.setdefault(by.build, by.position)
        dropped = self._roots.keys() - kept.keys()
        self._roots = {file: root for file, root in self._roots.items() if file in kept}
        return bool(dropped) or len(self._bootstraps) > known
