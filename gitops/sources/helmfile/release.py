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
from gitops.model.slots import Cause, Encoding, Graft, ReadOnly, Slot
from gitops.model.taints import as_text
from gitops.model.workloads import Ref
from gitops.render.pull import ChartRef
from gitops.sources.context import SourceContext
from gitops.sources.helm.assignments import literal
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.helm.source import Installation
from gitops.sources.helm.stack import ValuesStack
from gitops.sources.helm.values import whole_list
from gitops.sources.kustomize.remote import remote_base
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Build, Contents, ResourceRef
from gitops.sources.provenance.resources import Origin, Resource, why_read_only

RELEASE: Final = "release"
"""The kind of a helmfile's items."""

_BUILD = "Commit what `helmfile build` prints, and list that under manifests."
_PRINTED = ReadOnly(
    Cause.GENERATED,
    "The file is printed by `helmfile build`. Set the list where the helmfile has it.",
)
_SET = ReadOnly(
    Cause.ASSIGNED,
    "The list is made by `set`, which overrides all values. Move it to the release's values.",
)
_RELEASE_FIELD = re.compile(r"\{\{`?\s*(?:\{\{\s*)?\.Release\.(Name|Namespace)\s*(?:\}\}`)?\s*\}\}")
_READ = ("name", "namespace", "chart", "version", "installed", "condition", "kubeVersion")
_CHANGES_OUTPUT = ("jsonPatches", "strategicMergePatches", "transformers", "postRenderer")


class Helmfile(Build):
    def __init__(self, file: str) -> None:
        super().__init__(file, Place(file))

    def load(self, tree: Tree) -> Contents:
        with tree.recording(self.deployed):
            return Contents(list(_releases(Location.own(tree, self.key), ())))


def _states(file: Location, above: tuple[str, ...]) -> Iterator[Resource]:
    """Its documents, each after the bases that it names."""
    if file.path in above:
        raise InputError(f"{file} includes itself. Remove it from the list.")
    try:
        documents = file.documents()
    except InputError as error:
        if not file.kind or b"{{" not in file.read():
            raise
        message = f"this helmfile is a template, and poolsync runs none. {_BUILD}"
        raise InputError(message, error.place) from None
    for document in (d for d in documents if isinstance(d.value, dict)):
        printed = "filepath" in document.value
        read_only = _PRINTED if printed else why_read_only(documents, None)
        state = Resource(document.value, (Origin(document, read_only=read_only),), file.files)
        for at in () if printed else state.each("bases"):
            base = file.parent.below(_plain(state, at))
            yield from _states(base, (*above, file.path))
        yield state


def _releases(file: Location, above: tuple[str, ...]) -> Iterator[Resource]:
    states = list(_states(file, above))
    repositories = {
        state.text(*at, "name"): ("oci://" if state.get(*at, "oci") is True else "")
        + state.text(*at, "url").removeprefix("oci://" if state.get(*at, "oci") else "")
        for state in states
        for at in state.each("repositories")
    }
    for state in states:
        folder = _folder(file, printed := state.text("filepath"))
        for at in state.each("releases"):
            fields, origins = _inheriting(states, state, at, ())
            fields = {"kubeVersion": state.get("kubeVersion")} | fields
            fields["apiVersions"] = fields.get("apiVersions") or state.get("apiVersions")
            fields["namespace"] = state.get("namespace") or fields.get("namespace")
            metadata = {key: fields.get(key) for key in ("name", "namespace")}
            about = {"folder": folder, "repositories": repositories, "printed": bool(printed)}
            body = fields | {"kind": RELEASE, "metadata": metadata, "helmfile": about}
            if fields.get("installed") is not False:
                yield Resource(body, tuple(origins), frozenset().union(*(s.files for s in states)))
        for at in () if printed else state.each("helmfiles"):
            glob = _plain(state, (*at, "path") if isinstance(state.get(*at), dict) else at)
            try:
                names = find(file.tree, join(file.parent.path, glob))
            except InputError as error:
                raise error.at(state.place(*at)) from None
            for name in names:
                yield from _releases(replace(file, path=name), (*above, file.path))


def _inheriting(
    states: list[Resource], state: Resource, at: KeyPath, above: tuple[str, ...]
) -> tuple[dict[str, Any], list[Origin]]:
    """A release's fields over those of its templates, where lists add up; and who wrote each."""
    own, holder = state.mapping(*at), state.origins_at(*at)[0]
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
    origins = [holder]
    for given, written in (*sources, (own, [holder])):
        source = Resource(given, tuple(written))
        for key, value in given.items():
            if isinstance(value, list) and isinstance(before := fields.get(key, []), list):
                fields[key] = [*before, *value]
                items = (source.setter(key, index) for index in range(len(value)))
                origins += [replace(p, mount=(key, n)) for n, p in enumerate(items, len(before))]
            else:
                fields[key] = value
                origins.append(replace(source.setter(key), mount=(key,)))
    return fields, origins


def _folder(file: Location, printed: str) -> str:
    """Where its paths start: for what `helmfile build` printed, at the helmfile that it read."""
    if printed and not posixpath.isabs(printed):
        for start in (file.parent, Location.own(file.tree, "."), file.top):
            if (original := start.below(printed)).kind:
                return original.parent.path
    return file.parent.path


def _plain(obj: Resource, at: KeyPath) -> str:
    """A release's own name and namespace are filled in. Any other template is refused."""
    own = {"Name": obj.name, "Namespace": obj.namespace}
    text = _RELEASE_FIELD.sub(lambda found: own[found[1]], obj.text(*at))
    if "{{" in text or text.endswith(".gotmpl"):
        way_out = _BUILD if "{{" in text else _BUILD.replace("build`", "build --embed-values`")
        raise InputError(f"{text} is a template, and poolsync runs none. {way_out}", obj.place(*at))
    return text


class HelmfileRelease(DeclaredRelease):
    def __init__(self, ref: ResourceRef, context: SourceContext) -> None:
        super().__init__(ref.key, ref.original.place("name"), context, ref)
        self._ref = ref
        self.pulled = not ref.original.text("chart").startswith(".")

    def installation(self, tree: Tree) -> Installation:
        obj = self._ref.resolve(tree)
        _refuse_unknowns(obj)
        folder = Location.own(tree, obj.text("helmfile", "folder"))
        stack = ValuesStack(self.context, tree)
        optional = obj.text("missingFileHandler") not in ("", "Error")
        # `helmfile build` has moved these among the values already.
        templated = [] if obj.get("helmfile", "printed") else obj.each("valuesTemplate")
        for at in (*templated, *obj.each("values"), *obj.each("secrets")):
            if isinstance(obj.get(*at), dict):
                stack.inline(obj, at)
                continue
            try:
                name = _plain(obj, at)
                if not optional or "://" in name or folder.below(name).kind:
                    stack.reference(folder, name)
            except InputError as error:
                raise error.at(obj.place(*at)) from None
        for key in ("set", "setString"):
            for at in obj.each(key):
                text, name = _assigned(obj, at, folder), obj.required(*at, "name")
                typed = key == "set" and not obj.get(*at, "file")
                stack.assign(name, text, obj.setter(*at), _SET, typed=typed)

        chart = self.context.chart(tree, self._chart(tree, obj, folder))
        target = self.context.target(
            obj.required("name"),
            obj.namespace,
            obj.text("kubeVersion"),
            obj.sequence("apiVersions"),
        )
        return stack.installation(target, chart)

    def slots(self, tree: Tree, wanted: Collection[Ref]) -> tuple[Slot, ...]:
        """A release without values gets its first, inline."""
        slots, obj = super().slots(tree, wanted), self._ref.resolve(tree)
        own = obj.origins[0].within(("values",))
        if own is None or own.read_only or obj.get("values") or obj.get("secrets"):
            return slots
        values = own.document.address(own.path)

        def inline(slot: Slot) -> Slot:
            path = slot.address.path
            homeless = slot.read_only_cause is Cause.NO_FILE
            if not homeless or slot.encoding is not Encoding.LIST or whole_list(path):
                return slot
            graft = Graft(values, 0, {}, path)
            return replace(slot, address=values.below(0, *path), read_only=None, graft=graft)

        return tuple(map(inline, slots))

    def _chart(self, tree: Tree, obj: Resource, folder: Location) -> Location | ChartRef:
        obj.required("chart")
        chart, version = _plain(obj, ("chart",)), obj.text("version") or None
        alias, _, name = chart.partition("/")
        if chart.startswith("oci://"):
            return ChartRef.of_reference(chart, version)
        if chart.startswith("git::") and (base := remote_base(re.sub(r"\.git@", ".git//", chart))):
            return self.context.git(tree, base.url, base.ref).below(base.folder)
        if url := obj.text("helmfile", "repositories", alias):
            if url.startswith("oci://"):
                return ChartRef.of_reference(f"{url.rstrip('/')}/{name}", version)
            return ChartRef(url, name, version)
        if chart.startswith(".") or folder.below(chart).kind or not name:
            return folder.below(chart)
        message = f"{alias} is no folder, and no repository of this helmfile. List it under those."
        raise InputError(message, obj.place("chart"))


def _refuse_unknowns(obj: Resource) -> None:
    for key in _READ:
        _plain(obj, (key,))
    for key in ("installedTemplate", "setTemplate", "condition"):
        if obj.get(key) and not obj.get("helmfile", "printed"):
            message = f"{key} depends on helmfile's environment, which poolsync does not read."
            raise InputError(f"{message} {_BUILD}", obj.place(key))
    for key in _CHANGES_OUTPUT:
        if obj.get(key):
            raise InputError(
                f"poolsync does not apply a helmfile's {key}. Commit what `helmfile template` "
                "prints for this release, list that under manifests, and ignore the release.",
                obj.place(key),
            )


def _assigned(obj: Resource, at: KeyPath, folder: Location) -> str:
    if name := obj.text(*at, "file"):
        return literal(folder.below(name).read().decode(errors="replace"))
    if values := obj.sequence(*at, "values"):
        pieces = (as_text(value).replace(",", "\\,") for value in values)
        return f"{{{','.join(pieces)}}}"
    value = obj.get(*at, "value")
    return json.dumps(value) if isinstance(value, dict) else as_text(value)
