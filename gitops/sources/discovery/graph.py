"""Follows files to the kustomizations, folders and releases that they deploy, each once.

A file that is both listed and deployed through another is read only that way, because only
then does it have its patches, its variables and its namespace.
"""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.model.findings import Finding, unreadable
from gitops.model.rules import Scope
from gitops.sources.argo.application import deployed_by, is_for
from gitops.sources.argo.sets import ApplicationSet
from gitops.sources.context import SourceContext
from gitops.sources.discovery.entry_points import EntryKind
from gitops.sources.flux.kustomization import FluxKustomization, lacking
from gitops.sources.flux.release import HelmRelease
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.helm.nested import NestedBuild, nests
from gitops.sources.helmfile.release import Helmfile, HelmfileRelease
from gitops.sources.kinds import Deployer, deploys
from gitops.sources.kustomize.folder import FolderBuild, Kustomization
from gitops.sources.provenance.builds import Build, FileBuild, ResourceIndex, ResourceRef
from gitops.sources.provenance.resources import Resource
from gitops.sources.provenance.slots import BuildSource
from gitops.sources.source import Source

_DEEPEST = 32
_SECRET_MAKERS = ("ExternalSecret", "SealedSecret", "VaultStaticSecret", "OnePasswordItem")


@dataclass(slots=True)
class Followed:
    plain: list[str] = field(default_factory=list)
    """The listed files whose own objects are deployed as they are written."""
    sources: list[Source] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)


def follow(tree: Tree, context: SourceContext, kinds: Mapping[str, EntryKind | None]) -> Followed:
    roots = {file: _root(file, kind, context) for file, kind in kinds.items()}
    walk = _Walk(tree, context, list(roots.values()), {})
    reach = {file: walk.reach(root) for file, root in roots.items()}
    taken: set[str] = set()
    kept: set[str] = set()
    ways_in: dict[Build, int] = {}
    # Whoever deploys a file reaches all that it reaches, and more. So the widest come first.
    for file in sorted(roots, key=lambda file: -len(reach[file])):
        if file not in taken:
            kept.add(file)
            taken |= reach[file]
            for child in walk.children[roots[file]]:
                if child.owner and file in walk.reach(child):
                    ways_in.setdefault(roots[file], child.owner.position)
    if len(kept) < len(roots) or ways_in:
        walk = _Walk(tree, context, [roots[file] for file in roots if file in kept], ways_in)
    return walk.found


def _root(file: str, kind: EntryKind | None, context: SourceContext) -> Build:
    if kind is EntryKind.KUSTOMIZATION:
        return Kustomization(file, context)
    if kind is EntryKind.HELMFILE:
        return Helmfile(file)
    return FileBuild(file, dict(context.config.variables))


class _Walk:
    def __init__(
        self, tree: Tree, context: SourceContext, roots: list[Build], ways_in: dict[Build, int]
    ) -> None:
        """`ways_in` are the roots that deploy themselves, and which of their objects does that."""
        self.found = Followed()
        self.children: dict[Build, list[Build]] = defaultdict(list)
        self._tree, self._context, self._ways_in = tree, context, ways_in
        self._index = ResourceIndex()
        self._waiting: list[ResourceRef] = []
        self._keys: Counter[str] = Counter()
        for root in roots:
            self._enter(root)
        while self._waiting:
            self._waiting.remove(ref := self._next())
            try:
                self._deploy(ref)
            except InputError as error:
                self.found.problems += unreadable(error.at(ref.original.place()))

    def reach(self, build: Build) -> set[str]:
        return build.deployed.union(*map(self.reach, self.children[build]))

    def _next(self) -> ResourceRef:
        """Releases come last. A Kustomization waits while another may yet bring what it needs."""
        lacks = {}
        for ref in self._waiting:
            if (deployer := deploys(ref.original.body)) is Deployer.FLUX_KUSTOMIZATION:
                lacks[ref] = lacking(ref, self._index)
            elif deployer is not Deployer.HELM_RELEASE:
                return ref
            if lacks.get(ref) == 0:
                return ref
        return min(lacks, key=lacks.__getitem__) if lacks else self._waiting[0]

    def _enter(self, build: Build, *, judged: bool = True) -> None:
        if build.owner:
            self.children[build.owner.build].append(build)
        items: Sequence[Resource] = ()
        with contextlib.suppress(InputError):  # Its source reports it.
            contents = build.contents(self._tree)
            items = contents.items
            if isinstance(build, FolderBuild) and judged and build not in self._ways_in:
                for release in build.releases(contents):
                    self._add(release)
        for position, obj in enumerate(items):
            self._register(ref := ResourceRef(build, position, obj))
            wanted = deploys(obj.body) or isinstance(build, Helmfile)
            if wanted and self._ways_in.get(build, position) == position and self._is_new(ref):
                self._waiting.append(ref)
        if build in self._ways_in or (items and not judged):
            return
        if isinstance(build, FileBuild) and not self._context.config.variables:
            self.found.plain.append(build.key)
        elif not isinstance(build, NestedBuild):
            self._add(BuildSource(build, self._context))

    def _register(self, ref: ResourceRef) -> None:
        obj = ref.original
        self._index.add(ref)
        if obj.kind in _SECRET_MAKERS:
            name = obj.text("spec", "target", "name") or obj.text("spec", "destination", "name")
            self._index.add(ref, ("Secret", obj.namespace, name or obj.name))
        elif obj.kind == "ArtifactGenerator" and isinstance(obj.get("spec", "artifacts"), list):
            for at in obj.each("spec", "artifacts"):
                self._index.add(ref, ("ExternalArtifact", "", obj.text(*at, "name")))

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

    def _deploy(self, ref: ResourceRef) -> None:
        obj, context, deployer = ref.original, self._context, deploys(ref.original.body)
        if len(list(ref.build.lineage())) > _DEEPEST:
            raise InputError(f"{obj} is nested without end. Check what deploys it.")
        judged = deployer is not Deployer.APPLICATION or is_for(obj, context.config)
        for made in self._made_by(ref, deployer):
            if isinstance(made, Build):
                self._enter(made, judged=judged)
                continue
            if judged:
                self._add(made)
            if nests(made, obj, self._tree):
                self._enter(NestedBuild(made, ref))

    def _made_by(
        self, ref: ResourceRef, deployer: Deployer | None
    ) -> Iterator[Build | DeclaredRelease]:
        obj, context = ref.original, self._context
        if deployer is Deployer.FLUX_KUSTOMIZATION:
            yield FluxKustomization(ref, context, self._index.so_far())
        elif deployer is Deployer.HELM_RELEASE:
            yield HelmRelease(ref, context, self._index)
        elif deployer is Deployer.APPLICATION:
            yield from deployed_by(ref, context, self._tree)
        elif deployer is Deployer.APPLICATION_SET:
            yield ApplicationSet(ref, context)
        elif deployer is None:
            yield HelmfileRelease(ref, context)
        elif deployer is Deployer.RESOURCE_SET and _may_run_pods(obj):
            raise InputError(
                f"poolsync does not fill in the templates of {obj}. List what it makes under "
                "manifests, and add the rule "
                f"{{match: {{kind: ResourceSet, name: {obj.name}}}, runOn: ignore}}."
            )

    def _add(self, source: BuildSource | DeclaredRelease) -> None:
        self._keys[source.key] += 1
        if (count := self._keys[source.key]) > 1:
            source.key = f"{source.key} ({count})"
        self.found.sources.append(source)


def _may_run_pods(obj: Resource) -> bool:
    return any(word in str(obj.body) for word in ("HelmRelease", "Kustomization", "containers"))
