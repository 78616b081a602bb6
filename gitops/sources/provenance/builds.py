"""Sets of objects that are deployed together, and handles that find one again after an edit."""

import contextlib
import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gitops.files.tree import Tree
from gitops.model.edits import Address
from gitops.model.errors import InputError, Place
from gitops.sources.locations import Location
from gitops.sources.provenance.placeholders import with_known
from gitops.sources.provenance.resources import Identity, Item, items_in


@dataclass(frozen=True, slots=True)
class Contents:
    items: Sequence[Item]
    namespace: str = ""
    """For the objects that name none."""


@dataclass(frozen=True, slots=True)
class _Loaded:
    inputs: frozenset[str]
    edits: Mapping[str, bytes]
    result: Contents | InputError


class Bundle(ABC):
    """A file, a kustomization, or the folder that a Flux or Argo CD object deploys."""

    def __init__(self, key: str, place: Place, owner: "Handle | None" = None) -> None:
        self.key = key
        self.place = place
        self.owner = owner
        self.deployed: set[str] = set()
        """The files that it is made of, without those that only say where it is."""
        self._loaded: list[_Loaded] = []
        self._lock = threading.RLock()

    @abstractmethod
    def load(self, tree: Tree, inputs: set[str]) -> Contents:
        """Adds each file to `inputs` before it is read, so that a failure still names them."""

    def contents(self, tree: Tree, inputs: set[str]) -> Contents:
        """Loads again only if an edit touches one of its files."""
        with self._lock:
            known = (one for one in self._loaded if _among(tree, one.inputs) == one.edits)
            if (loaded := next(known, None)) is None:
                self._loaded.append(loaded := self._attempt(tree))
        inputs |= loaded.inputs
        if isinstance(loaded.result, InputError):
            raise loaded.result
        return loaded.result

    def lineage(self) -> Iterator["Bundle"]:
        yield self
        if self.owner:
            yield from self.owner.bundle.lineage()

    def _attempt(self, tree: Tree) -> _Loaded:
        inputs: set[str] = set()
        result: Contents | InputError
        try:
            result = self.load(tree, inputs)
        except InputError as error:
            result = error.at(self.place)
        return _Loaded(frozenset(inputs), _among(tree, frozenset(inputs)), result)


def _among(tree: Tree, files: frozenset[str]) -> dict[str, bytes]:
    return {file: content for file, content in tree.edits.items() if file in files}


class FileBundle(Bundle):
    def __init__(self, file: str, variables: Mapping[str, str]) -> None:
        super().__init__(file, Place(file))
        self._variables = variables

    def load(self, tree: Tree, inputs: set[str]) -> Contents:
        file = Location.own(tree, self.key)
        self.deployed |= file.inputs
        items = items_in(file.documents(inputs), None, file.inputs)
        return Contents([with_known(item, self._variables) for item in items])


@dataclass(frozen=True, eq=False)
class Handle:
    """One object of a bundle."""

    bundle: Bundle
    position: int
    first: Item
    """As it was before any edit."""

    def item(self, tree: Tree, inputs: set[str]) -> Item:
        """It depends on its own files alone, so that a broken neighbour holds up no edit."""
        inputs |= self.first.inputs
        items = self.bundle.contents(tree, set()).items
        if self.position >= len(items) or items[self.position].kind != self.first.kind:
            raise InputError(f"{self.first} would be gone.", self.first.place())
        return items[self.position]

    def neighbours(self, tree: Tree) -> tuple[Address, ...]:
        """The other objects in its files, except those that it may take values from."""

        def address(item: Item) -> Address:
            return item.parts[0].document.address(item.parts[0].path)

        with contextlib.suppress(InputError):
            items = self.bundle.contents(tree, set()).items
            others = (address(item) for item in items if item.kind not in ("ConfigMap", "Secret"))
            own = address(self.first)
            return tuple(one for one in others if one.file in self.first.inputs and one != own)
        return ()

    @property
    def key(self) -> str:
        return f"{self.first} of {self.bundle.key}"

    @property
    def suspended(self) -> str | None:
        """This object or the nearest above it, if Flux has stopped reconciling it."""
        if self.first.group.endswith("fluxcd.io") and self.first.get("spec", "suspend") is True:
            return str(self.first)
        return self.bundle.owner.suspended if self.bundle.owner else None


class Directory:
    """A cluster's objects by name, for those that refer to one another."""

    def __init__(self) -> None:
        self._handles: dict[tuple[str, str], list[Handle]] = defaultdict(list)

    def add(self, handle: Handle, identity: Identity | None = None) -> None:
        kind, _, name = identity or handle.first.identity
        self._handles[kind, name].append(handle)

    def find(self, identity: Identity, near: Bundle) -> Handle | None:
        """Where overlays repeat a name, the one that is deployed closest to `near`."""
        kind, namespace, name = identity
        family = set(near.lineage())

        def closeness(handle: Handle) -> tuple[bool, bool, int]:
            shared = len(family.intersection(handle.bundle.lineage()))
            return handle.first.namespace == namespace, handle.bundle is near, shared

        fitting = (
            handle
            for handle in self._handles.get((kind, name), ())
            if not namespace or handle.first.namespace in ("", namespace)
        )
        return max(fitting, key=closeness, default=None)

    def so_far(self) -> "Directory":
        """A copy, in which nothing that a bundle goes on to deploy can become its own input."""
        copy = Directory()
        copy._handles.update({key: [*handles] for key, handles in self._handles.items()})
        return copy
