"""Follows files and releases to the kustomizations, folders and releases that they deploy."""

import contextlib
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.model.findings import Finding, unreadable
from gitops.model.rules import Rule, Scope
from gitops.sources.context import SourceContext
from gitops.sources.discovery.destinations import (
    are_rivals,
    beside_argo,
    destination_below,
    destination_of,
)
from gitops.sources.discovery.graph import DeployGraph
from gitops.sources.discovery.lookahead import Lookahead
from gitops.sources.helm.nested import NestedBuild
from gitops.sources.helm.source import HelmSource
from gitops.sources.kinds import GroupKind, SourceKind, kind_of_deployer
from gitops.sources.provenance.builds import Build, FileBuild, ResourceIndex, ResourceRef
from gitops.sources.provenance.resources import Resource, as_json
from gitops.sources.provenance.rules import rules_for
from gitops.sources.provenance.slots import BuildSource
from gitops.sources.source import Source
from gitops.sources.tool import Tool, tool_of

_DEEPEST = 32
_MOST_CHARTS = 6
"""Within each other. A chart that deploys itself twice over doubles the renders at each step."""
_RENDERS_AT_ONCE = 4


@dataclass(slots=True)
class Followed:
    """All that a cluster's listed files and releases lead to."""

    plain: list[str] = field(default_factory=list)
    """The listed files whose own objects are deployed as they are written."""
    sources: list[Source] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)
    builds: list[Build] = field(default_factory=list)
    deployers: list[Resource] = field(default_factory=list)
    """Those that were followed into this cluster."""
    watched: list[ResourceRef] = field(default_factory=list)
    """The objects of the kinds that the walk was to look out for, unless a rule ignores them."""
    ruled: set[Rule] = field(default_factory=set)
    """The rules that match a deployer or a watched object."""

    def graph(self) -> DeployGraph:
        edges: dict[Hashable, list[Hashable]] = {build: [*build.deployed] for build in self.builds}
        for build in self.builds:
            if build.owner:
                edges[build.owner.build].append(build)
        return DeployGraph(edges)


@dataclass(frozen=True, slots=True)
class Unopened:
    """A release whose objects have not been looked at, since few releases render a deployer."""

    owner: ResourceRef | None = None
    judged: bool = True
    """Whether it is installed in this cluster."""


class Walk:
    """One pass over all that some roots deploy. It enters a release only when it is told to."""

    def __init__(
        self,
        tree: Tree,
        context: SourceContext,
        kinds: Collection[SourceKind],
        bootstraps: Mapping[Build, int],
        watched: Collection[GroupKind],
        follows: Callable[[ResourceRef], bool] = lambda _: True,
    ) -> None:
        """`bootstraps` are the roots that deploy themselves, and which object of each does that."""
        self._tree, self._context = tree, context
        self._bootstraps, self._watched, self._follows = bootstraps, watched, follows
        self.found, self.index = Followed(), ResourceIndex(self._apart)
        self.tools = {kind: self._new_tool(kind) for kind in kinds}
        """Any other is imported, and joins, when one of its deployers is met."""
        self.unopened: dict[HelmSource, Unopened] = {}
        self._waiting: dict[ResourceRef, Tool] = {}
        self._lacking: dict[ResourceRef, tuple[int, float]] = {}
        self._keys: Counter[str] = Counter()
        self._elsewhere: set[Build] = set()
        self._met: set[bytes] = set()

    def run(self, roots: Collection[Build]) -> None:
        with contextlib.closing(Lookahead(self._tree)) as ahead:
            ahead.load(roots)
            for root in roots:
                self._enter(root)
        self._drain()

    def open(self, releases: Sequence[HelmSource]) -> None:
        """Follows what these releases render."""
        states = [self.unopened.pop(release) for release in releases]
        builds = [NestedBuild(r, state.owner) for r, state in zip(releases, states, strict=True)]
        with ThreadPoolExecutor(_RENDERS_AT_ONCE) as pool:
            list(pool.map(self._objects, builds))
        for build, state in zip(builds, states, strict=True):
            self._enter(build, judged=state.judged)
        self._drain()

    def _new_tool(self, kind: SourceKind) -> Tool:
        return tool_of(kind)(self._tree, self._context, self.index)

    def _drain(self) -> None:
        with contextlib.closing(Lookahead(self._tree)) as ahead:
            while self._waiting:
                if ahead.awaits(ref := self._next()):
                    self._begin_with(ref, ahead)
                try:
                    self._deploy(ref, self._waiting.pop(ref), ahead)
                except InputError as error:
                    self.found.problems += unreadable(error.at(ref.original.place()))

    def _begin_with(self, first: ResourceRef, ahead: Lookahead) -> None:
        """Begins the builds of all the deployers that are as ready as this one."""
        for ref, tool in self._waiting.items():
            if ahead.awaits(ref) and self._lacks(ref) <= self._lacks(first):
                ahead.begin(ref, tool)

    def _next(self) -> ResourceRef:
        ready = (ref for ref in self._waiting if not self._lacks(ref))
        return next(ready, None) or min(self._waiting, key=self._lacks)

    def _lacks(self, ref: ResourceRef) -> float:
        """It is asked at every step, of all that wait for a Secret which git does not hold."""
        revision, lacks = self._lacking.get(ref, (None, 0))
        if revision != self.index.revision:
            self._lacking[ref] = self.index.revision, (lacks := self._waiting[ref].lacks(ref))
        return lacks

    def _objects(self, build: Build) -> Sequence[Resource]:
        with contextlib.suppress(InputError), self._tree.recording() as read:
            objects = build.contents(self._tree).objects
            # What a chart makes of an object may depend on any file that its build read.
            files = frozenset(read)
            return [obj if obj.chart is None else replace(obj, files=files) for obj in objects]
        return ()

    def _enter(self, build: Build, *, judged: bool = True) -> None:
        self.found.builds.append(build)
        if not judged:
            self._elsewhere.add(build)
        objects, counts = self._objects(build), judged and build not in self._bootstraps
        if objects and counts:
            for release in build.releases(build.contents(self._tree)):
                self._add(release, build.owner)
        for position, obj in enumerate(objects):
            self._meet(ResourceRef(build, position, obj), counts)
        if build in self._bootstraps or (
            objects and (isinstance(build, NestedBuild) or not judged)
        ):
            return
        if isinstance(build, FileBuild) and not self._context.config.variables:
            self.found.plain.append(build.key)
        else:
            self._add(BuildSource(build, self._context), build.owner)

    def _meet(self, ref: ResourceRef, counts: bool) -> None:
        obj = ref.original
        aliases = (alias for tool in self.tools.values() for alias in tool.aliases(obj))
        for identity in (obj.identity, *aliases):
            self.index.add(ref, identity)
        kind, watched = kind_of_deployer(obj.body), (obj.group, obj.kind) in self._watched
        if not (kind or watched):
            return
        self.found.ruled.update(rules := rules_for(obj, self._context.config.rules))
        if next((rule.run_on for rule in rules if rule.run_on), None) is Scope.IGNORE:
            return
        if watched and counts:
            self.found.watched.append(ref)
        wanted = self._bootstraps.get(ref.build, ref.position) == ref.position
        if kind and wanted and self._follows(ref) and self._is_new(ref):
            if kind not in self.tools:
                self.tools[kind] = self._new_tool(kind)
            self._waiting[ref] = self.tools[kind]

    def _is_new(self, ref: ResourceRef) -> bool:
        """Not if it deploys itself, as the root of a Flux or Argo CD tree often does."""
        obj = ref.original
        owners = (build.owner.original for build in ref.build.lineage() if build.owner)
        twins = (owner for owner in owners if (owner.kind, owner.name) == (obj.kind, obj.name))
        if any(len({twin.namespace, obj.namespace} - {""}) < 2 for twin in twins):
            return False
        if not isinstance(ref.build, NestedBuild):
            return True
        # A listed release may render the Application that goes on to manage it.
        text = as_json([ref.build in self._elsewhere, obj.body])
        seen = text in self._met
        self._met.add(text)
        return not seen

    def _deploy(self, ref: ResourceRef, tool: Tool, ahead: Lookahead) -> None:
        obj, lineage = ref.original, list(ref.build.lineage())
        charts = sum(isinstance(build, NestedBuild) for build in lineage)
        if len(lineage) > _DEEPEST or charts > _MOST_CHARTS:
            raise InputError(f"{obj} is nested without end. Check what deploys it.")
        if judged := tool.is_for(obj) and not self._sent_away(ref):
            self.found.deployers.append(obj)
        for made in ahead.follow(ref, tool):
            if isinstance(made, Build):
                self._enter(made, judged=judged)
                continue
            if judged:
                self._add(made, ref)
            if judged or not made.pulled or _may_hold_applications(obj):
                self.unopened[made] = Unopened(ref, judged)

    def _sent_away(self, ref: ResourceRef) -> bool:
        """What is put in another cluster works there. Argo CD's own objects may stay with it."""
        own = kind_of_deployer(ref.original.body) is SourceKind.ARGO

        def decides(owner: Resource) -> bool:
            if kind_of_deployer(owner.body) is SourceKind.ARGO:
                return not own
            return bool(destination_of(owner)) and not destination_of(ref.original)

        senders = (b for b in ref.build.lineage() if b.owner and decides(b.owner.original))
        return next(senders, None) in self._elsewhere

    def _apart(self, one: Build, other: Build) -> bool:
        here = {build not in self._elsewhere for build in (one, other)}
        if len(here) > 1 or (all(here) and self._context.config.destinations):
            return len(here) > 1
        return are_rivals(destination_below(one), destination_below(other))

    def _add(self, source: Source, owner: ResourceRef | None) -> None:
        self._keys[source.key] += 1
        if (count := self._keys[source.key]) > 1:
            source.key = f"{source.key} ({count})"
        owners = [owner, *(build.owner for build in owner.build.lineage())] if owner else []
        for tool in self.tools.values():
            source = tool.guarded(source, (ref.original for ref in owners if ref))
        self.found.sources.append(source)


def _may_hold_applications(obj: Resource) -> bool:
    """Another cluster's release is pulled only if it goes where Argo CD itself runs."""
    return not destination_of(obj) or beside_argo(obj) or "argocd-apps" in str(obj.body)
