"""Follows files to the kustomizations, folders and releases that they deploy, each once.

A file that is both listed and deployed through another is read only that way, because only
then does it have its patches, its variables and its namespace.
"""

import contextlib
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.model.findings import Finding, unreadable
from gitops.model.rules import Scope
from gitops.sources.context import SourceContext
from gitops.sources.discovery.graph import DeployGraph
from gitops.sources.helm.nested import NestedBuild, nests
from gitops.sources.kinds import SourceKind, kind_of_deployer
from gitops.sources.provenance.builds import Build, FileBuild, ResourceIndex, ResourceRef
from gitops.sources.provenance.resources import Resource
from gitops.sources.provenance.slots import BuildSource
from gitops.sources.source import Source
from gitops.sources.tool import Tool, tool_of

_DEEPEST = 32


@dataclass(slots=True)
class Followed:
    """All that a cluster's listed files lead to."""

    plain: list[str] = field(default_factory=list)
    """The listed files whose own objects are deployed as they are written."""
    sources: list[Source] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)
    builds: list[Build] = field(default_factory=list)

    def graph(self) -> DeployGraph:
        edges: dict[Hashable, list[Hashable]] = {build: [*build.deployed] for build in self.builds}
        for build in self.builds:
            if build.owner:
                edges[build.owner.build].append(build)
        return DeployGraph(edges)


def follow(tree: Tree, context: SourceContext, kinds: Mapping[str, SourceKind]) -> Followed:
    walk = _Walk(tree, context, {})
    roots = {file: walk.tools[kind].root(file) for file, kind in kinds.items()}
    followed = walk.run(roots.values())
    graph = followed.graph()
    kept = graph.outermost(roots)
    listed = {roots[file]: file for file in kept}
    bootstraps: dict[Build, int] = {}
    for build in followed.builds:
        if (by := build.owner) and by.build in listed and listed[by.build] in graph.reach(build):
            bootstraps.setdefault(by.build, by.position)
    if len(kept) == len(roots) and not bootstraps:
        return followed
    return _Walk(tree, context, bootstraps).run(root for root in roots.values() if root in listed)


class _Walk:
    def __init__(self, tree: Tree, context: SourceContext, bootstraps: Mapping[Build, int]) -> None:
        """`bootstraps` are the roots that deploy themselves, and which object of each does that."""
        self._tree, self._context, self._bootstraps = tree, context, bootstraps
        self._found, self._index = Followed(), ResourceIndex()
        self.tools = {kind: tool_of(kind)(tree, context, self._index) for kind in SourceKind}
        self._waiting: dict[ResourceRef, Tool] = {}
        self._keys: Counter[str] = Counter()

    def run(self, roots: Iterable[Build]) -> Followed:
        for root in roots:
            self._enter(root)
        while self._waiting:
            ref = self._next()
            try:
                self._deploy(ref, self._waiting.pop(ref))
            except InputError as error:
                self._found.problems += unreadable(error.at(ref.original.place()))
        return self._found

    def _next(self) -> ResourceRef:
        lacks = {}
        for ref, tool in self._waiting.items():
            lacks[ref] = tool.lacks(ref)
            if not lacks[ref]:
                return ref
        return min(lacks, key=lacks.__getitem__)

    def _enter(self, build: Build, *, judged: bool = True) -> None:
        self._found.builds.append(build)
        objects: Sequence[Resource] = ()
        with contextlib.suppress(InputError):  # Its source reports it.
            contents = build.contents(self._tree)
            objects = contents.objects
            if judged and build not in self._bootstraps:
                for release in build.releases(contents):
                    self._add(release)
        for position, obj in enumerate(objects):
            self._meet(ResourceRef(build, position, obj))
        if build in self._bootstraps or (objects and not judged):
            return
        if isinstance(build, FileBuild) and not self._context.config.variables:
            self._found.plain.append(build.key)
        elif not isinstance(build, NestedBuild):
            self._add(BuildSource(build, self._context))

    def _meet(self, ref: ResourceRef) -> None:
        obj = ref.original
        aliases = (alias for tool in self.tools.values() for alias in tool.aliases(obj))
        for identity in (obj.identity, *aliases):
            self._index.add(ref, identity)
        wanted = self._bootstraps.get(ref.build, ref.position) == ref.position
        if wanted and (kind := kind_of_deployer(obj.body)) and self._is_new(ref):
            self._waiting[ref] = self.tools[kind]

    def _is_new(self, ref: ResourceRef) -> bool:
        """Not if it deploys itself, as the root of a Flux or Argo CD tree often does."""
        obj = ref.original
        owners = (build.owner.original for build in ref.build.lineage() if build.owner)
        twins = (owner for owner in owners if (owner.kind, owner.name) == (obj.kind, obj.name))
        seen = any(len({twin.namespace, obj.namespace} - {""}) < 2 for twin in twins)
        return not seen and not self._ignored(obj)

    def _ignored(self, obj: Resource) -> bool:
        """By a rule that names its kind."""
        for rule in self._context.config.rules:
            match = rule.match
            pairs = ((obj.kind.lower(), match.kind.lower()), (obj.namespace, match.namespace))
            named = all(fnmatchcase(*pair) for pair in (*pairs, (obj.name, match.name)))
            if named and match.kind != "*" and match.release is None and rule.run_on:
                return rule.run_on is Scope.IGNORE
        return False

    def _deploy(self, ref: ResourceRef, tool: Tool) -> None:
        obj = ref.original
        if len(list(ref.build.lineage())) > _DEEPEST:
            raise InputError(f"{obj} is nested without end. Check what deploys it.")
        judged = tool.is_for(obj)
        for made in tool.follow(ref):
            if isinstance(made, Build):
                self._enter(made, judged=judged)
                continue
            if judged:
                self._add(made)
            if nests(made, obj, self._tree):
                self._enter(NestedBuild(made, ref))

    def _add(self, source: Source) -> None:
        self._keys[source.key] += 1
        if (count := self._keys[source.key]) > 1:
            source.key = f"{source.key} ({count})"
        self._found.sources.append(source)
