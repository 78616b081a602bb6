"""The copy that kustomize builds. Each manifest and patch in it leaves a tag on its objects.

So the program itself says which patch met which object, and none of its matching is done twice.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from textwrap import shorten
from typing import Any

from gitops.model.edits import Add, Keep, KeyPath, ListEdit, Splice, ValueEdit, dig
from gitops.model.errors import InputError, Place
from gitops.model.secrets import scrubbed, secrets_in
from gitops.model.slots import Cause, ReadOnly
from gitops.render.kustomize import KustomizeError
from gitops.render.renderer import Renderer
from gitops.sources.helm.output import SEPARATOR, manifests_in
from gitops.sources.kustomize.cache import Objects, cached_objects
from gitops.sources.locations import Location
from gitops.sources.podspec.workloads import objects_in
from gitops.sources.provenance.resources import Origin, Resource, as_json, why_read_only
from gitops.yamledit.documents import Document, Unwritten, parse_text
from gitops.yamledit.emit import dump
from gitops.yamledit.splice import SpliceError, splice
from gitops.yamledit.text import decode, encode

_RENDERED = ReadOnly(
    Cause.IN_CHART, "The list is in a chart's template, which poolsync does not write."
)

_TAG, MARK = "poolsync-part-", "x"
"""The start of a tag's key, and its value."""
_KIND = re.compile(r"^kind: *(\w+)", re.MULTILINE)
_DOCUMENT_START = re.compile(r"^---", re.MULTILINE)
_CONTENT = re.compile(r"^[ \t]*[^#\s]", re.MULTILINE)
_STAGED = re.compile(r"(?:\.\./)?(?:folder-\d+/)?((?:file|folder)-\d+)")
_CONTEXT = re.compile(
    r"accumulating (resources|components)( from '[^']*')?: "
    r"|accumulation err='.*?resolve to a file': "
    r"|recursed (accumulation of path|merging from path) '[^']*': |accumulateDirectory: "
)
# Definitions are most of the bytes of many builds, and never hold a pod.
_DEFINITION = "CustomResourceDefinition"
_REMOVED = ReadOnly(Cause.UNTRACED, "A JSON patch removes the list. Delete that operation.")
_MOVED = ReadOnly(
    Cause.UNTRACED, "A JSON patch moves or copies the list there, so poolsync does not write it."
)
_UNTRACED = ReadOnly(Cause.UNTRACED, "poolsync cannot tell which file this object comes from.")


@dataclass(frozen=True, slots=True)
class Contribution:
    """What one tag stands for: a manifest, a patch or a chart's output."""

    origins: tuple[Origin, ...]
    files: frozenset[str]
    chart: int | None = None
    final: bool = False
    """Whether it applies after any patch that could be added."""


@dataclass(frozen=True, slots=True)
class StagedFile:
    """A file for kustomize. Its tags are written into it only if the build has to run."""

    data: bytes
    values: Sequence[Any] = ()
    """The data that it holds, which the objects of the build are made of."""
    name: str = ""
    tags: Sequence[Splice] = ()
    documents: Sequence[Document] = ()

    @classmethod
    def of(cls, value: dict[str, Any]) -> "StagedFile":
        return cls(as_json(value), [value])

    def tagged(self) -> bytes:
        """Splicing keeps each scalar as it was typed, which kustomize may read in its own way."""
        if not self.tags:
            return self.data
        # Most tags are a line of their own, which needs none of the three parses of a splice.
        lines = {
            offset: f"{at.path[0]}: {MARK}\n"
            for at in (tag.address for tag in self.tags)
            if len(at.path) == 1 and (offset := self.documents[at.document].first_key) is not None
        }
        if len(lines) == len(self.tags):
            text = decode(self.data, self.name)
            cuts = pairwise([0, *lines, len(text)])
            return encode("".join(text[a:b] + lines.get(b, "") for a, b in cuts), self.data)
        try:
            return splice(self.data, self.name, self.tags)
        except SpliceError:
            plain = "---\n".join(map(dump, self.values)).encode()
        try:
            return splice(plain, "", self.tags)
        except SpliceError as error:
            raise InputError(error.cause, Place(self.name)) from None


@dataclass(slots=True)
class Stage:
    """The tagged files that kustomize is given."""

    renderer: Renderer
    files: dict[str, StagedFile] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    """What the user calls each staged file and folder."""
    contributions: list[Contribution] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)
    generated: list[str] = field(default_factory=list)
    """The values that generators put into ConfigMaps and Secrets."""
    closing: bool = False
    entangled: bool = False
    """Whether fields are copied between objects, so that any may depend on any file."""

    def folder(self, name: str) -> str:
        self.names[staged := f"folder-{len(self.names)}"] = name
        return staged

    def file(self, folder: str, name: str, file: StagedFile) -> str:
        self.names[staged := f"file-{len(self.names)}"] = name
        self.files[f"{folder}/{staged}"] = file
        return staged

    def tag(
        self, origins: tuple[Origin, ...], files: frozenset[str], chart: int | None = None
    ) -> str:
        self.contributions.append(Contribution(origins, files, chart, self.closing))
        return f"{_TAG}{len(self.contributions) - 1}"

    def manifests(self, data: bytes, file: Location) -> StagedFile:
        if _holds_only_definitions(data.decode(errors="replace")):
            return StagedFile(data)
        documents = self.renderer.parse(data, name := str(file))
        read_only = why_read_only(documents, file.read_only)
        edits: list[Splice] = []
        for document in documents:
            for path, body in objects_in(document):
                tag = self.tag((Origin(document, path, read_only=read_only),), file.files)
                edits.append(ValueEdit(document.address((*path, *_tag_holder(body), tag)), MARK))
        return StagedFile(data, [one.value for one in documents], name, edits, documents)

    def rendered(self, text: str, name: str, chart: int) -> StagedFile:
        """What Helm printed. The tag's value keeps the name of each object's template."""
        nowhere = Unwritten(Place(name))
        tag = self.tag((Origin(nowhere, read_only=_RENDERED),), frozenset(), chart)
        chunks = []
        for template, _, chunk, _ in manifests_in(text, name):
            if (kind := _KIND.search(chunk)) and not kind[1].endswith("List"):
                chunks.append(f"{dump({tag: template})}{chunk}\n")
            else:
                bodies = (body for d in parse_text(chunk, template) for _, body in objects_in(d))
                chunks += [dump({tag: template, **body}) for body in bodies]
        data, values = (text := "---\n".join(chunks)).encode(errors="replace"), []
        with suppress(InputError):  # kustomize says what is wrong with it.
            values = _objects_of(text, name)
        return StagedFile(data, values)

    def patch(
        self,
        data: bytes,
        name: str,
        read_only: ReadOnly | None,
        files: frozenset[str],
        within: Origin | None = None,
    ) -> StagedFile:
        """A file of patches, or else the text of one that is written `within` another object."""
        try:
            documents = self.renderer.parse(data, name)
        except InputError as error:
            if within is None:
                raise
            raise InputError(f"the patch is not YAML: {error.message}", within.place) from None
        read_only = why_read_only(documents, read_only)
        edits: list[Splice] = []
        for document in (document for document in documents if document.value):
            origin = replace(within or Origin(document), read_only=read_only, merges=True)
            if within and edits:
                origin = replace(origin, path=(*origin.path, ""), read_only=_UNTRACED)
            if isinstance(operations := document.value, list):
                tag = self.tag(tuple(_operations(operations, origin)), files)
                last = Add({"op": "add", "path": f"/{tag}", "value": MARK})
                kept = map(Keep, range(len(operations)))
                edits.append(ListEdit(document.address(), (*kept, last)))
            elif isinstance(document.value, dict):
                edits.append(ValueEdit(document.address((self.tag((origin,), files),)), MARK))
        return StagedFile(data, [one.value for one in documents], name, edits, documents)

    def build(self, root: str, place: Place) -> list[tuple[Resource, bool]]:
        """Each object, and whether a patch that is added last would have the last word on it."""
        files = self.files.items()
        inputs = (part for name, file in files for part in (name, file.data, file.tags))
        values = [*(value for _, file in files for value in file.values), *self.generated, MARK]
        objects = cached_objects(
            self.renderer.facts,
            (self.renderer.kustomize.version, root, *inputs),
            (value for value in values if dig(value, ("kind",)) != _DEFINITION),
            lambda: _objects_of(self._run(root, place), place.file),
            entangled=self.entangled,
        )
        found = [*map(_untagged, objects)]
        uses = Counter(number for _, tags in found for number in tags)
        return [self._item(body, tags, uses, place) for body, tags in found]

    def _run(self, root: str, place: Place) -> str:
        files = {name: file.tagged() for name, file in self.files.items()}
        try:
            return self.renderer.kustomize.build(files, root)
        except KustomizeError as error:
            said = _STAGED.sub(
                lambda m: self.names.get(m[1], m[1]), _CONTEXT.sub("", error.message)
            )
            written = [[*file.values] for file in self.files.values() if file.name]
            secrets = (*self.secrets, *secrets_in(written))
            said = shorten(scrubbed(said, secrets), 500, placeholder=" ...").rstrip(".")
            message = f"kustomize cannot build {self.names[root]}: {said}. Mend the kustomization."
            raise InputError(message, place) from None

    def _item(
        self, body: dict[str, Any], tags: dict[int, str], uses: Counter[int], place: Place
    ) -> tuple[Resource, bool]:
        made = {number: self.contributions[number] for number in sorted(tags)}
        origins = [
            replace(origin, shared=origin.merges and uses[number] > 1)
            for number, contribution in made.items()
            for origin in contribution.origins
        ]
        if not origins or origins[0].mount:
            origins.insert(0, Origin(Unwritten(place), read_only=_UNTRACED))
        origins[0] = replace(origins[0], merges=False)
        chart = next((number for number in made if made[number].chart is not None), None)
        obj = Resource(
            body,
            tuple(origins),
            frozenset[str]().union(*(contribution.files for contribution in made.values())),
            chart=None if chart is None else made[chart].chart,
            template="" if chart is None else tags[chart],
        )
        late = (origin for one in made.values() if one.final for origin in one.origins)
        return obj, not any("olerations" in f"{origin.mount}{origin.value}" for origin in late)


def _holds_only_definitions(text: str) -> bool:
    """Without a parse, so a document whose kind is not plain to see may be anything."""
    documents = filter(_CONTENT.search, _DOCUMENT_START.split(text))
    return {(*_KIND.findall(document),) for document in documents} == {(_DEFINITION,)}


def _tag_holder(body: dict[str, Any]) -> KeyPath:
    """A generator that merges into an object keeps only its data, labels and annotations."""
    mergeable = body["kind"] in ("ConfigMap", "Secret") and isinstance(body.get("metadata"), dict)
    return ("metadata", "annotations") if mergeable else ()


def _objects_of(text: str, name: str) -> Objects:
    chunks = (c for c in SEPARATOR.split(text) if _KIND.findall(c) != [_DEFINITION])
    documents = (document for chunk in chunks for document in parse_text(chunk, name))
    return [document.value for document in documents if document.value]


def _untagged(body: dict[str, Any]) -> tuple[dict[str, Any], dict[int, str]]:
    tags: dict[int, str] = {}

    def without(mapping: dict[str, Any]) -> dict[str, Any]:
        ours = [key for key in mapping if re.fullmatch(rf"{_TAG}\d+", key)]
        tags.update({int(key.removeprefix(_TAG)): str(mapping[key]) for key in ours})
        return {key: value for key, value in mapping.items() if key not in ours}

    body = without(body)
    if isinstance(annotations := dig(body, ("metadata", "annotations")), dict):
        body["metadata"] = {**body["metadata"], "annotations": without(annotations)}
    return body, tags


def _operations(operations: list[Any], patch: Origin) -> Iterator[Origin]:
    for index, operation in enumerate(operations):
        verb, pointer = dig(operation, ("op",)), str(dig(operation, ("path",)) or "")
        steps = (step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:])
        mount = tuple(int(step) if step.isdecimal() else step for step in steps)
        own = {"remove": _REMOVED, "move": _MOVED, "copy": _MOVED}.get(verb)
        if verb != "test":
            yield Origin(
                patch.document, (*patch.path, index, "value"), mount, patch.read_only or own
            )
