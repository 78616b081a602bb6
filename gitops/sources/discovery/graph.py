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
from gitops.sources.context import Surroundings
from gitops.sources.discovery.entry_points import Entry
from gitops.sources.flux.kustomization import FluxKustomization, lacking
from gitops.sources.flux.release import HelmRelease
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.helm.nested import Nested, nests
from gitops.sources.helmfile.release import Helmfile, HelmfileRelease
from gitops.sources.kinds import Deployer, deploys
from gitops.sources.kustomize.folder import Folder, Kustomization
from gitops.sources.provenance.builds import Bundle, Directory, FileBundle, Handle
from gitops.sources.provenance.resources import Item
from gitops.sources.provenance.slots import BundleSource
from gitops.sources.source import Source

_DEEPEST = 32
_SECRET_MAKERS = ("ExternalSecret", "SealedSecret", "VaultStaticSecret", "OnePasswordItem")


@dataclass(slots=True)
class Followed:
    plain: list[str] = field(default_factory=list)
    """The listed files whose own objects are deployed as they are written."""
    sources: list[Source] = field(default_factory=list)
    problems: list[Finding] = field(default_factory=list)


def follow(tree: Tree, around: Surroundings, kinds: Mapping[str, Entry | None]) -> Followed:
    roots = {file: _root(file, kind, around) for file, kind in kinds.items()}
    walk = _Walk(tree, around, list(roots.values()), {})
    reach = {file: walk.reach(root) for file, root in roots.items()}
    taken: set[str] = set()
    kept: set[str] = set()
    ways_in: dict[Bundle, int] = {}
    # Whoever deploys a file reaches all that it reaches, and more. So the widest come first.
    for file in sorted(roots, key=lambda file: -len(reach[file])):
        if file not in taken:
            kept.add(file)
            taken |= reach[file]
            for child in walk.children[roots[file]]:
                if child.owner and file in walk.reach(child):
                    ways_in.setdefault(roots[file], child.owner.position)
    if len(kept) < len(roots) or ways_in:
        walk = _Walk(tree, around, [roots[file] for file in roots if file in kept], ways_in)
    return walk.found


def _root(file: str, kind: Entry | None, around: Surroundings) -> Bundle:
    if kind is Entry.KUSTOMIZATION:
        return Kustomization(file, around)
    if kind is Entry.HELMFILE:
        return Helmfile(file)
    return FileBundle(file, dict(around.config.variables))


class _Walk:
    def __init__(
        self, tree: Tree, around: Surroundings, roots: list[Bundle], ways_in: dict[Bundle, int]
    ) -> None:
        """`ways_in` are the roots that deploy themselves, and which of their objects does that."""
        self.found = Followed()
        self.children: dict[Bundle, list[Bundle]] = defaultdict(list)
        self._tree, self._around, self._ways_in = tree, around, ways_in
        self._directory = Directory()
        self._waiting: list[Handle] = []
        self._keys: Counter[str] = Counter()
        for root in roots:
            self._enter(root)
        while self._waiting:
            self._waiting.remove(handle := self._next())
            try:
                self._deploy(handle)
            except InputError as error:
                self.found.problems += unreadable(error.at(handle.first.place()))

    def reach(self, bundle: Bundle) -> set[str]:
        return bundle.deployed.union(*map(self.reach, self.children[bundle]))

    def _next(self) -> Handle:
        """Releases come last. A Kustomization waits while another may yet bring what it needs."""
        lacks = {}
        for handle in self._waiting:
            if (deployer := deploys(handle.first.body)) is Deployer.FLUX_KUSTOMIZATION:
                lacks[handle] = lacking(handle, self._directory)
            elif deployer is not Deployer.HELM_RELEASE:
                return handle
            if lacks.get(handle) == 0:
                return handle
        return min(lacks, key=lacks.__getitem__) if lacks else self._waiting[0]

    def _enter(self, bundle: Bundle, *, judged: bool = True) -> None:
        if bundle.owner:
            self.children[bundle.owner.bundle].append(bundle)
        items: Sequence[Item] = ()
        with contextlib.suppress(InputError):  # Its source reports it.
            contents = bundle.contents(self._tree, set())
            items = contents.items
            if isinstance(bundle, Folder) and judged and bundle not in self._ways_in:
                for release in bundle.releases(contents):
                    self._add(release)
        for position, item in enumerate(items):
            self._index(handle := Handle(bundle, position, item))
            wanted = deploys(item.body) or isinstance(bundle, Helmfile)
            if wanted and self._ways_in.get(bundle, position) == position and self._is_new(handle):
                self._waiting.append(handle)
        if bundle in self._ways_in or (items and not judged):
            return
        if isinstance(bundle, FileBundle) and not self._around.config.variables:
            self.found.plain.append(bundle.key)
        elif not isinstance(bundle, Nested):
            self._add(BundleSource(bundle, self._around))

    def _index(self, handle: Handle) -> None:
        item = handle.first
        self._directory.add(handle)
        if item.kind in _SECRET_MAKERS:
            name = item.text("spec", "target", "name") or item.text("spec", "destination", "name")
            self._directory.add(handle, ("Secret", item.namespace, name or item.name))
        elif item.kind == "ArtifactGenerator" and isinstance(item.get("spec", "artifacts"), list):
            for at in item.each("spec", "artifacts"):
                self._directory.add(handle, ("ExternalArtifact", "", item.text(*at, "name")))

    def _is_new(self, handle: Handle) -> bool:
        """Not if it deploys itself, as the root of a Flux or Argo CD tree often does."""
        item = handle.first
        owners = (bundle.owner.first for bundle in handle.bundle.lineage() if bundle.owner)
        twins = (owner for owner in owners if (owner.kind, owner.name) == (item.kind, item.name))
        seen = any(len({twin.namespace, item.namespace} - {""}) < 2 for twin in twins)
        return not seen and not self._ignored(item)

    def _ignored(self, item: Item) -> bool:
        """By a rule that names its kind."""
        for rule in self._around.config.rules:
            match = rule.match
            pairs = ((item.kind.lower(), match.kind.lower()), (item.namespace, match.namespace))
            named = all(fnmatchcase(*pair) for pair in (*pairs, (item.name, match.name)))
            if named and match.kind != "*" and match.release is None and rule.run_on:
                return rule.run_on is Scope.IGNORE
        return False

    def _deploy(self, handle: Handle) -> None:
        item, around, deployer = handle.first, self._around, deploys(handle.first.body)
        if len(list(handle.bundle.lineage())) > _DEEPEST:
            raise InputError(f"{item} is nested without end. Check what deploys it.")
        judged = deployer is not Deployer.APPLICATION or is_for(item, around.config)
        for made in self._made_by(handle, deployer):
            if isinstance(made, Bundle):
                self._enter(made, judged=judged)
                continue
            if judged:
                self._add(made)
            if nests(made, item, self._tree):
                self._enter(Nested(made, handle))

    def _made_by(
        self, handle: Handle, deployer: Deployer | None
    ) -> Iterator[Bundle | DeclaredRelease]:
        item, around = handle.first, self._around
        if deployer is Deployer.FLUX_KUSTOMIZATION:
            yield FluxKustomization(handle, around, self._directory.so_far())
        elif deployer is Deployer.HELM_RELEASE:
            yield HelmRelease(handle, around, self._directory)
        elif deployer is Deployer.APPLICATION:
            yield from deployed_by(handle, around, self._tree)
        elif deployer is Deployer.APPLICATION_SET:
            yield ApplicationSet(handle, around)
        elif deployer is None:
            yield HelmfileRelease(handle, around)
        elif deployer is Deployer.RESOURCE_SET and _may_run_pods(item):
            raise InputError(
                f"poolsync does not fill in the templates of {item}. List what it makes under "
                "manifests, and add the rule "
                f"{{match: {{kind: ResourceSet, name: {item.name}}}, runOn: ignore}}."
            )

    def _add(self, source: BundleSource | DeclaredRelease) -> None:
        self._keys[source.key] += 1
        if (count := self._keys[source.key]) > 1:
            source.key = f"{source.key} ({count})"
        self.found.sources.append(source)


def _may_run_pods(item: Item) -> bool:
    return any(word in str(item.body) for word in ("HelmRelease", "Kustomization", "containers"))
