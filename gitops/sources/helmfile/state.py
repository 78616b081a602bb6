"""Reads a helmfile, plain or as `helmfile build` prints it. No template is run."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gitops.files.globs import find
from gitops.files.tree import Tree, join
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError, Place
from gitops.model.slots import Cause, ReadOnly
from gitops.sources.kinds import HELMFILE_RELEASE
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Build, Contents
from gitops.sources.provenance.resources import Origin, Resource, why_read_only

USE_BUILD = "Commit what `helmfile build{}` prints, and list that under manifests."
_PRINTED = ReadOnly(
    Cause.GENERATED,
    "The file is printed by `helmfile build`. Set the list where the helmfile has it.",
)
_TYPE = dict(zip(("apiVersion", "kind"), HELMFILE_RELEASE, strict=True))
_RELEASE_FIELD = re.compile(r"\{\{`?\s*(?:\{\{\s*)?\.Release\.(Name|Namespace)\s*(?:\}\}`)?\s*\}\}")


class Helmfile(Build):
    """The releases of a helmfile and of those that it includes, each as one object."""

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
        message = f"this helmfile is a template, and poolsync runs none. {USE_BUILD.format('')}"
        raise InputError(message, error.place) from None
    for document in (d for d in documents if isinstance(d.value, dict)):
        printed = "filepath" in document.value
        read_only = _PRINTED if printed else why_read_only(documents, None)
        state = Resource(document.value, (Origin(document, read_only=read_only),), file.files)
        for at in () if printed else state.each("bases"):
            base = file.parent.below(plain_text(state, at))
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
        printed = state.text("filepath")
        for at in state.each("releases"):
            fields, origins = _inheriting(states, state, at, ())
            fields = {"kubeVersion": state.get("kubeVersion")} | fields
            fields["apiVersions"] = fields.get("apiVersions") or state.get("apiVersions")
            fields["namespace"] = state.get("namespace") or fields.get("namespace")
            metadata = {key: fields.get(key) for key in ("name", "namespace")}
            folder = _folder(file, printed)
            about = {"folder": folder, "repositories": repositories, "printed": bool(printed)}
            body = fields | _TYPE | {"metadata": metadata, "helmfile": about}
            if fields.get("installed") is not False:
                yield Resource(body, tuple(origins), frozenset().union(*(s.files for s in states)))
        for at in () if printed else state.each("helmfiles"):
            glob = plain_text(state, (*at, "path") if isinstance(state.get(*at), dict) else at)
            with state.blaming(*at):
                names = find(file.tree, join(file.parent.path, glob))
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


def plain_text(obj: Resource, at: KeyPath) -> str:
    """A release's own name and namespace are filled in. Any other template is refused."""
    own = {"Name": obj.name, "Namespace": obj.namespace}
    text = _RELEASE_FIELD.sub(lambda found: own[found[1]], obj.text(*at))
    if "{{" in text or text.endswith(".gotmpl"):
        flag = "" if "{{" in text else " --embed-values"
        message = f"{text} is a template, and poolsync runs none. {USE_BUILD.format(flag)}"
        raise InputError(message, obj.place(*at))
    return text
