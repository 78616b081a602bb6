"""The releases of a helmfile, plain or as `helmfile build` prints it. No template is run."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any, Final

from gitops.files.globs import find
from gitops.files.tree import Tree, join
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError, Place
from gitops.model.slots import Encoding, Graft, Slot
from gitops.model.taints import as_text
from gitops.model.workloads import Ref
from gitops.render.pull import Remote
from gitops.sources.context import Surroundings
from gitops.sources.helm.assignments import literal
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.helm.layering import NO_FILE
from gitops.sources.helm.source import Installation
from gitops.sources.helm.stack import Stack
from gitops.sources.helm.values import whole_list
from gitops.sources.kustomize.remote import remote_base
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Bundle, Contents, Handle
from gitops.sources.provenance.resources import Item, Part, obstacle_of

RELEASE: Final = "release"
"""The kind of a helmfile's items."""

_BUILD = "Commit what `helmfile build` prints, and list that under manifests."
_PRINTED = "The file is printed by `helmfile build`. Set the list where the helmfile has it."
_SET = "The list is made by `set`, which overrides all values. Move it to the release's values."
_RELEASE_FIELD = re.compile(r"\{\{`?\s*(?:\{\{\s*)?\.Release\.(Name|Namespace)\s*(?:\}\}`)?\s*\}\}")
_READ = ("name", "namespace", "chart", "version", "installed", "condition", "kubeVersion")
_CHANGES_OUTPUT = ("jsonPatches", "strategicMergePatches", "transformers", "postRenderer")


class Helmfile(Bundle):
    def __init__(self, file: str) -> None:
        super().__init__(file, Place(file))

    def load(self, tree: Tree, inputs: set[str]) -> Contents:
        try:
            return Contents(list(_releases(Location.own(tree, self.key), inputs, ())))
        finally:
            self.deployed |= inputs


def _states(file: Location, inputs: set[str], above: tuple[str, ...]) -> Iterator[Item]:
    """Its documents, each after the bases that it names."""
    if file.path in above:
        raise InputError(f"{file} includes itself. Remove it from the list.")
    try:
        documents = file.documents(inputs)
    except InputError as error:
        if not file.kind or b"{{" not in file.read(inputs):
            raise
        message = f"this helmfile is a template, and poolsync runs none. {_BUILD}"
        raise InputError(message, error.place) from None
    for document in (d for d in documents if isinstance(d.value, dict)):
        obstacle = _PRINTED if "filepath" in document.value else obstacle_of(documents, None)
        state = Item(document.value, (Part(document, obstacle=obstacle),), file.inputs)
        for at in () if obstacle == _PRINTED else state.each("bases"):
            base = file.parent.below(_plain(state, at))
            yield from _states(base, inputs, (*above, file.path))
        yield state


def _releases(file: Location, inputs: set[str], above: tuple[str, ...]) -> Iterator[Item]:
    states = list(_states(file, inputs, above))
    repositories = {
        state.text(*at, "name"): ("oci://" if state.get(*at, "oci") is True else "")
        + state.text(*at, "url").removeprefix("oci://" if state.get(*at, "oci") else "")
        for state in states
        for at in state.each("repositories")
    }
    for state in states:
        printed = state.text("filepath")
        for at in state.each("releases"):
            fields, parts = _inheriting(states, state, at, ())
            fields = {"kubeVersion": state.get("kubeVersion")} | fields
            fields["apiVersions"] = fields.get("apiVersions") or state.get("apiVersions")
            fields["namespace"] = state.get("namespace") or fields.get("namespace")
            metadata = {key: fields.get(key) for key in ("name", "namespace")}
            about = {"folder": _folder(file, printed), "repositories": repositories}
            body = fields | {"kind": RELEASE, "metadata": metadata, "helmfile": about}
            if fields.get("installed") is not False:
                yield Item(body, tuple(parts), frozenset().union(*(s.inputs for s in states)))
        for at in () if printed else state.each("helmfiles"):
            glob = _plain(state, (*at, "path") if isinstance(state.get(*at), dict) else at)
            try:
                names = find(file.tree, join(file.parent.path, glob))
            except InputError as error:
                raise error.at(state.place(*at)) from None
            for name in names:
                yield from _releases(replace(file, path=name), inputs, (*above, file.path))


def _inheriting(
    states: list[Item], state: Item, at: KeyPath, above: tuple[str, ...]
) -> tuple[dict[str, Any], list[Part]]:
    """A release's fields over those of its templates, where lists add up; and who wrote each."""
    own, holder = state.mapping(*at), state.parts_at(*at)[0]
    sources = []
    for each in () if state.get("filepath") else state.each(*at, "inherit"):
        name = state.required(*each, "template")
        owner = next((s for s in reversed(states) if s.get("templates", name)), None)
        if owner is None or name in above:
            message = f"template {name} is not defined, or inherits itself. Correct the name."
            raise InputError(message, state.place(*each))
        theirs, written = _inheriting(states, owner, ("templates", name), (*above, name))
        left_out = state.sequence(*each, "except")
        sources.append(({k: v for k, v in theirs.items() if k not in left_out}, written))

    fields: dict[str, Any] = {}
    parts = [holder]
    for given, written in (*sources, (own, [holder])):
        source = Item(given, tuple(written))
        for key, value in given.items():
            if isinstance(value, list) and isinstance(before := fields.get(key, []), list):
                fields[key] = [*before, *value]
                items = (source.setter(key, index) for index in range(len(value)))
                parts += [replace(p, mount=(key, n)) for n, p in enumerate(items, len(before))]
            else:
                fields[key] = value
                parts.append(replace(source.setter(key), mount=(key,)))
    return fields, parts


def _folder(file: Location, printed: str) -> str:
    """Where its paths start: for what `helmfile build` printed, at the helmfile that it read."""
    if printed and not posixpath.isabs(printed):
        for start in (file.parent, Location.own(file.tree, "."), file.top):
            if (original := start.below(printed)).kind:
                return original.parent.path
    return file.parent.path


def _plain(item: Item, at: KeyPath) -> str:
    """A release's own name and namespace are filled in. Any other template is refused."""
    own = {"Name": item.name, "Namespace": item.namespace}
    text = _RELEASE_FIELD.sub(lambda found: own[found[1]], item.text(*at))
    if "{{" in text or text.endswith(".gotmpl"):
        way_out = _BUILD if "{{" in text else _BUILD.replace("build`", "build --embed-values`")
        raise InputError(
            f"{text} is a template, and poolsync runs none. {way_out}", item.place(*at)
        )
    return text


class HelmfileRelease(DeclaredRelease):
    def __init__(self, handle: Handle, around: Surroundings) -> None:
        super().__init__(handle.key, handle.first.place("name"), around, handle)
        self._handle = handle
        self.pulled = not handle.first.text("chart").startswith(".")

    def installation(self, tree: Tree, inputs: set[str]) -> Installation:
        item = self._handle.item(tree, inputs)
        _refuse_unknowns(item)
        folder = Location.own(tree, item.text("helmfile", "folder"))
        stack = Stack(self.around, tree, inputs)
        optional = item.text("missingFileHandler") not in ("", "Error")
        # `helmfile build` has moved these among the values already.
        templated = [] if item.parts[0].obstacle == _PRINTED else item.each("valuesTemplate")
        for at in (*templated, *item.each("values"), *item.each("secrets")):
            if isinstance(item.get(*at), dict):
                stack.inline(item, at)
                continue
            try:
                name = _plain(item, at)
                if not optional or "://" in name or folder.below(name).kind:
                    stack.reference(folder, name)
            except InputError as error:
                raise error.at(item.place(*at)) from None
        for key in ("set", "setString"):
            for at in item.each(key):
                text, name = _assigned(item, at, folder, inputs), item.required(*at, "name")
                typed = key == "set" and not item.get(*at, "file")
                stack.assign(name, text, item.setter(*at), _SET, typed=typed)

        chart = self.around.chart(tree, self._chart(tree, item, folder), inputs)
        target = self.around.target(
            item.required("name"),
            item.namespace,
            item.text("kubeVersion"),
            item.sequence("apiVersions"),
        )
        return stack.installation(target, chart)

    def slots(self, tree: Tree, wanted: Collection[Ref]) -> tuple[Slot, ...]:
        """A release without values gets its first, inline."""
        slots, item = super().slots(tree, wanted), self._handle.item(tree, set())
        own = item.parts[0].within(("values",))
        if own is None or own.obstacle or item.get("values") or item.get("secrets"):
            return slots
        values = own.document.address(own.path)

        def inline(slot: Slot) -> Slot:
            path = slot.address.path
            if slot.obstacle != NO_FILE or slot.encoding is not Encoding.LIST or whole_list(path):
                return slot
            graft = Graft(values, 0, {}, path)
            return replace(slot, address=values.below(0, *path), obstacle=None, graft=graft)

        return tuple(map(inline, slots))

    def _chart(self, tree: Tree, item: Item, folder: Location) -> Location | Remote:
        item.required("chart")
        chart, version = _plain(item, ("chart",)), item.text("version") or None
        alias, _, name = chart.partition("/")
        if chart.startswith("oci://"):
            return Remote.of_reference(chart, version)
        if chart.startswith("git::") and (base := remote_base(re.sub(r"\.git@", ".git//", chart))):
            return self.around.git(tree, base.url, base.ref).below(base.folder)
        if url := item.text("helmfile", "repositories", alias):
            if url.startswith("oci://"):
                return Remote.of_reference(f"{url.rstrip('/')}/{name}", version)
            return Remote(url, name, version)
        if chart.startswith(".") or folder.below(chart).kind or not name:
            return folder.below(chart)
        message = f"{alias} is no folder, and no repository of this helmfile. List it under those."
        raise InputError(message, item.place("chart"))


def _refuse_unknowns(item: Item) -> None:
    for key in _READ:
        _plain(item, (key,))
    for key in ("installedTemplate", "setTemplate", "condition"):
        if item.get(key) and item.setter(key).obstacle != _PRINTED:
            message = f"{key} depends on helmfile's environment, which poolsync does not read."
            raise InputError(f"{message} {_BUILD}", item.place(key))
    for key in _CHANGES_OUTPUT:
        if item.get(key):
            raise InputError(
                f"poolsync does not apply a helmfile's {key}. Commit what `helmfile template` "
                "prints for this release, list that under manifests, and ignore the release.",
                item.place(key),
            )


def _assigned(item: Item, at: KeyPath, folder: Location, inputs: set[str]) -> str:
    if name := item.text(*at, "file"):
        return literal(folder.below(name).read(inputs).decode(errors="replace"))
    if values := item.sequence(*at, "values"):
        pieces = (as_text(value).replace(",", "\\,") for value in values)
        return f"{{{','.join(pieces)}}}"
    value = item.get(*at, "value")
    return json.dumps(value) if isinstance(value, dict) else as_text(value)
