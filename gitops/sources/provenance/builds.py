"""Sets of objects that are deployed together, and references that find one again after an edit."""

import contextlib
import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final

from gitops.files.tree import Tree
from gitops.model.edits import Address
from gitops.model.errors import InputError, Place
from gitops.model.findings import Finding
from gitops.sources.locations import Location
from gitops.sources.provenance.placeholders import with_known
from gitops.sources.provenance.resources import Identity, Resource, resources_in
from gitops.sources.source import Source

RECONCILE: Final = ("metadata", "annotations", "fluxcd.controlplane.io/reconcile")
"""Where `disabled` stops Flux Operator."""

Gathered = dict[str, dict[Identity, "ResourceRef"]]
"""All the objects of some kinds."""


@dataclass(frozen=True, slots=True)
class Contents:
    """What a build yields."""

    objects: Sequence[Resource]
    namespace: str = ""
    """For the objects that name none."""
    findings: Sequence[Finding] = field(default=(), kw_only=True)
    """The parts that are `unreadable` or `unjudged`, where those hide no other."""


@dataclass(frozen=True, slots=True)
class _Loaded:
    files: frozenset[str]
    edits: Mapping[str, bytes]
    result: Contents | InputError


class Build(ABC):
    """Objects that are deployed together: those of a file, a kustomization or a folder."""

    def __init__(self, key: str, place: Place, owner: "ResourceRef | None" = None) -> None:
        """`owner` is the object that deploys it, such as a Flux Kustomization."""
        self.key = key
        self.place = place
        self.owner = owner
        self.deployed: set[str] = set()
        """The files that it is made of, without those that only say where it is."""
        self._loaded: list[_Loaded] = []
        self._lock = threading.RLock()

    @abstractmethod
    def load(self, tree: Tree) -> Contents: ...

    def contents(self, tree: Tree) -> Contents:
        """Loads again only if an edit touches one of the files that it read."""
        with self._lock:
            known = (one for one in self._loaded if _among(tree, one.files) == one.edits)
            if (loaded := next(known, None)) is None:
                self._loaded.append(loaded := self._attempt(tree))
        tree.record(loaded.files)
        if isinstance(loaded.result, InputError):
            raise loaded.result
        return loaded.result

    @property
    def outdated(self) -> bool:
        """Whether an object has been met since it was made, which it would have referred to."""
        return False

    def releases(self, contents: Contents) -> Iterable[Source]:
        """The Helm releases that it renders itself, which are sources of their own."""
        return ()

    def lineage(self) -> Iterator["Build"]:
        yield self
        if self.owner:
            yield from self.owner.build.lineage()

    def _attempt(self, tree: Tree) -> _Loaded:
        result: Contents | InputError
        with tree.recording() as read:
            try:
                result = self.load(tree)
            except InputError as error:
                result = error.at(self.place)
        return _Loaded(frozenset(read), _among(tree, read), result)


def _among(tree: Tree, files: Collection[str]) -> dict[str, bytes]:
    return {file: content for file, content in tree.edits.items() if file in files}


class FileBuild(Build):
    """The objects of one file, with the config's variables filled in."""

    def __init__(self, file: str, variables: Mapping[str, str]) -> None:
        super().__init__(file, Place(file))
        self._variables = variables

    def load(self, tree: Tree) -> Contents:
        file = Location.own(tree, self.key)
        self.deployed |= file.files
        objects = resources_in(file.documents(), None, file.files)
        return Contents([with_known(obj, self._variables) for obj in objects])


@dataclass(frozen=True, eq=False)
class ResourceRef:
    """One object of a build, which can be found again after an edit."""

    build: Build
    position: int
    original: Resource
    """As it was before any edit."""

    def resolve(self, tree: Tree) -> Resource:
        """It depends on its own files alone, so that a broken neighbour holds up no edit."""
        tree.record(self.original.files)
        objects = self._siblings(tree)
        if self.position >= len(objects) or objects[self.position].kind != self.original.kind:
            raise InputError(f"{self.original} would be gone.", self.original.place())
        return objects[self.position]

    def neighbours(self, tree: Tree) -> tuple[Address, ...]:
        """The other objects in its files, except those that it may take values from."""

        def address(obj: Resource) -> Address:
            return obj.origins[0].document.address(obj.origins[0].path)

        with contextlib.suppress(InputError):
            objects = self._siblings(tree)
            others = (address(obj) for obj in objects if obj.kind not in ("ConfigMap", "Secret"))
            own = address(self.original)
            return tuple(one for one in others if one.file in self.original.files and one != own)
        return ()

    @property
    def key(self) -> str:
        return f"{self.original} of {self.build.key}"

    @property
    def suspended(self) -> str | None:
        """This object or the nearest above it, if Flux has stopped reconciling it."""
        obj = self.original
        paused = obj.group.endswith("fluxcd.io") and obj.get("spec", "suspend") is True
        if paused or obj.get(*RECONCILE) == "disabled":
            return str(obj)
        return self.build.owner.suspended if self.build.owner else None

    def _siblings(self, tree: Tree) -> Sequence[Resource]:
        with tree.recording(apart=True):
            return self.build.contents(tree).objects


class ResourceIndex:
    """A cluster's objects by name, for those that refer to one another."""

    def __init__(self, apart: Callable[[Build, Build], bool] = lambda *_: False) -> None:
        """`apart` tells whether two builds go to different clusters."""
        self.apart = apart
        self._refs: dict[tuple[str, str], list[tuple[int, ResourceRef]]] = defaultdict(list)
        """By kind and name, each after the number of those that were added before it."""
        self._count = 0
        self._asked: set[tuple[str, str]] = set()
        self.revision = 0
        """It grows whenever `find` might give another answer than it has given."""
        self._by_kind: Gathered = defaultdict(dict)
        self._told: dict[str, dict[Identity, ResourceRef]] = {}
        """What `every` gave first for each kind."""

    def add(self, ref: ResourceRef, identity: Identity) -> None:
        kind, _, name = identity
        self._by_kind[kind][ref.original.identity] = ref
        self._refs[kind, name].append((self._count, ref))
        self._count += 1
        self.revision += (kind, name) in self._asked

    def find(self, identity: Identity, near: Build) -> ResourceRef | None:
        """Where overlays repeat a name, the one that is deployed closest to `near`."""
        kind, namespace, name = identity
        self._asked.add((kind, name))
        family = set(near.lineage())

        def closeness(ref: ResourceRef) -> tuple[bool, bool, bool, int]:
            shared = len(family.intersection(ref.build.lineage()))
            together = not self.apart(ref.build, near)
            return together, ref.original.namespace == namespace, ref.build is near, shared

        fitting = (
            ref
            for number, ref in self._refs.get((kind, name), ())
            if number < self._count
            if not namespace or ref.original.namespace in ("", namespace)
        )
        return max(fitting, key=closeness, default=None)

    def every(self, kind: str) -> list[ResourceRef]:
        """For a deployer that selects among them. `late` tells whether it was given too few."""
        if kind not in self._told:
            self._told[kind] = dict(self._by_kind[kind])
        return list(self._by_kind[kind].values())

    def late(self) -> Gathered:
        """All of each kind of which `every` would now give others than it did at first."""

        def bodies(found: Mapping[Identity, ResourceRef]) -> object:
            return {identity: ref.original.body for identity, ref in found.items()}

        now = self._by_kind
        return {k: now[k] for k, told in self._told.items() if bodies(told) != bodies(now[k])}

    def foresee(self, late: Gathered) -> None:
        """Lets `every` give what an earlier walk met too late."""
        self._by_kind |= {kind: dict(found) for kind, found in late.items()}

    def so_far(self) -> "ResourceIndex":
        """A view, in which nothing that a build goes on to deploy can become its own input."""
        view = ResourceIndex(self.apart)
        view._refs, view._count = self._refs, self._count
        return view

    @property
    def outdated(self) -> bool:
        """Whether this view has been asked for a name under which more was added later."""
        entries = (entry for key in self._asked for entry in self._refs.get(key, ()))
        return any(number >= self._count for number, _ in entries)
