"""An object as it is deployed, together with the places in git that it was put together from."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Final

from gitops.model.edits import KeyPath, dig, dotted
from gitops.model.errors import InputError, Place
from gitops.model.slots import Cause, ReadOnly
from gitops.model.taints import Toleration, as_text
from gitops.sources import sops
from gitops.sources.podspec.workloads import objects_in
from gitops.yamledit.documents import Document, Unwritten

Identity = tuple[str, str, str]
"""Kind, namespace and name."""

NOT_YAML: Final = ReadOnly(
    Cause.TEMPLATED, "Its text is not plain YAML, so poolsync does not write it."
)
_SHAPES: Final[dict[type, str]] = {dict: "a mapping", list: "a list"}


@dataclass(frozen=True, slots=True)
class Origin:
    """One contribution to an object: its manifest, a patch, or an operation of a JSON patch."""

    document: Document
    path: KeyPath = ()
    mount: KeyPath = ()
    """What stands at `path` is this much of the object."""
    read_only: ReadOnly | None = None
    merges: bool = False
    """If not, it replaces all that earlier origins had at `mount`."""
    shared: bool = False
    """Whether it is a patch of several objects."""

    @property
    def value(self) -> Any:
        return self.document.get(self.path)

    @property
    def place(self) -> Place:
        return self.document.place(self.path)

    def within(self, path: KeyPath) -> "Origin | None":
        """What it contributes at or below `path`, with that as the new root."""
        common = min(len(path), len(self.mount))
        if path[:common] != self.mount[:common]:
            return None
        origin = replace(self, path=(*self.path, *path[common:]), mount=self.mount[common:])
        try:
            self.document.has(origin.path)
        except InputError:
            return replace(origin, path=(*self.path, ""), read_only=NOT_YAML, merges=False)
        above = (origin.path[:depth] for depth in range(len(self.path), len(origin.path) + 1))
        if origin.merges and any(self.document.get((*at, "$patch")) == "replace" for at in above):
            return replace(origin, merges=False)
        return origin


@dataclass(frozen=True, slots=True)
class PatchList:
    """Where a new patch for an object would go, and what the object is called at that point."""

    origin: Origin
    name: str
    namespace: str = ""
    """Given only where the name alone is ambiguous."""
    wrapper: KeyPath = ()
    """Where the patch sits in a new item of the list, if it is not the item itself."""


@dataclass(frozen=True, slots=True)
class AddonDefaults:
    """What an EKS add-on does with the list of one of its workloads, by the catalogue."""

    name: str
    label: str
    """The list's path in the configuration values."""
    when_empty: tuple[Toleration, ...] = ()
    appended: tuple[Toleration, ...] = ()
    routine: bool = False
    """Whether it is an agent that tolerates every taint, or a service that is left as it comes."""


@dataclass(frozen=True, eq=False)
class Resource:
    """A Kubernetes object as it is deployed, with the origin in git of each of its fields."""

    body: dict[str, Any]
    origins: tuple[Origin, ...]
    """In the order in which they apply."""
    files: frozenset[str] = frozenset()
    """Those of the fleet's own repository that it is made from."""
    patches: PatchList | None = None
    chart: int | None = None
    """Which of a build's charts rendered it."""
    template: str = ""
    guesses: dict[str, Any] | None = None
    """The body with a marker for each variable whose value is a guess, if it has any."""
    addon: AddonDefaults | None = None

    @property
    def marked(self) -> "Resource":
        return self.with_body(self.guesses or self.body)

    @cached_property
    def kind(self) -> str:
        return self.text("kind")

    @cached_property
    def group(self) -> str:
        return self.text("apiVersion").rpartition("/")[0]

    @cached_property
    def name(self) -> str:
        return self.text("metadata", "name")

    @cached_property
    def namespace(self) -> str:
        return self.text("metadata", "namespace")

    @property
    def identity(self) -> Identity:
        return self.kind, self.namespace, self.name

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}{'/' if self.namespace else ''}{self.name}"

    def get(self, *path: Any) -> Any:
        return dig(self.body, path)

    def text(self, *path: Any) -> str:
        return as_text(self.get(*path))

    def mapping(self, *path: Any) -> dict[str, Any]:
        return dict(self._shaped(path, dict))

    def sequence(self, *path: Any) -> list[Any]:
        return list(self._shaped(path, list))

    def each(self, *path: Any) -> list[KeyPath]:
        """The paths of a list's items."""
        return [(*path, index) for index in range(len(self.sequence(*path)))]

    def required(self, *path: Any) -> str:
        if not (text := self.text(*path)) or isinstance(self.get(*path), dict | list):
            raise InputError(
                f"{str(self).rstrip('/ ') or 'this'} has no {dotted(path)}. Add it.",
                self.place(*path),
            )
        return text

    def origins_at(self, *path: Any) -> list[Origin]:
        """The origins that have a say at or below `path`, from the last that replaces it whole."""
        found: list[Origin] = []
        for origin in filter(None, (origin.within(path) for origin in self.origins)):
            found = [*found, origin] if origin.merges or origin.mount else [origin]
        return found

    def setter(self, *path: Any) -> Origin:
        """Where the list or scalar at `path` is written, or else would be."""
        whole = [origin for origin in self.origins_at(*path) if not origin.mount]
        written = [origin for origin in whole if origin.document.has(origin.path)]
        return written[-1] if written else whole[0]

    def place(self, *path: Any) -> Place:
        return self.setter(*path).place if path else self.origins[0].place

    @contextmanager
    def blaming(self, *path: Any) -> Iterator[None]:
        """Gives the place of `path` to an `InputError` of the block that has none."""
        try:
            yield
        except InputError as error:
            raise error.at(self.place(*path)) from None

    def with_body(self, body: dict[str, Any]) -> "Resource":
        return self if body == self.body else replace(self, body=body)

    def locked(self, why: ReadOnly) -> "Resource":
        """The same, with no place that takes an edit."""
        origins = tuple(replace(one, read_only=one.read_only or why) for one in self.origins)
        return replace(self, origins=origins, patches=None)

    @cached_property
    def document(self) -> Document:
        """The body, as a document that names the places in git."""
        return Unwritten(self.place(), self.body, lambda path: self.place(*path))

    def _shaped(self, path: KeyPath, shape: type) -> Any:
        value = self.get(*path)
        if value and not isinstance(value, shape):
            raise InputError(f"{dotted(path)} must be {_SHAPES[shape]}.", self.place(*path))
        return value or shape()


def resources_in(
    documents: tuple[Document, ...], read_only: ReadOnly | None, files: frozenset[str]
) -> Iterator[Resource]:
    """The objects of a file, as they are written."""
    read_only = why_read_only(documents, read_only)
    for document in documents:
        for path, body in objects_in(document):
            yield Resource(body, (Origin(document, path, read_only=read_only),), files)


def why_read_only(documents: tuple[Document, ...], otherwise: ReadOnly | None) -> ReadOnly | None:
    return sops.READ_ONLY if any(map(sops.is_encrypted, documents)) else otherwise


def as_json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")
