"""The layers of a helmfile's release: files, templates, secrets and assignments."""

import posixpath
import re
from dataclasses import replace
from glob import has_magic

from gitops.files.globs import find
from gitops.files.tree import join
from gitops.model.edits import KeyPath, dig, dotted
from gitops.model.errors import InputError, Place
from gitops.model.slots import Cause, ReadOnly
from gitops.model.taints import as_text
from gitops.sources import sops
from gitops.sources.helm.assignments import literal
from gitops.sources.helm.hidden.stand_ins import hidden_layer
from gitops.sources.helm.stack import ValuesStack
from gitops.sources.helm.values import Hidden, Layer, walk, whole_list
from gitops.sources.helm.variants import Variant
from gitops.sources.helmfile import variants
from gitops.sources.helmfile.printed import PrintedValues
from gitops.sources.helmfile.spec import ReleaseSpec
from gitops.sources.helmfile.templates.documents import (
    PRINTED_BY_TEMPLATE,
    editable_documents,
)
from gitops.sources.helmfile.templates.unknowns import WAY_OUT, guessed, is_unknown, unknown_paths
from gitops.sources.locations import Location
from gitops.sources.provenance.resources import Resource

_SET = ReadOnly(
    Cause.ASSIGNED,
    "The list is made by `set`, which overrides all values. Move it to the release's values.",
)
_REFERENCE = re.compile(r"ref\+\w+://")


class HelmfileValues:
    """Puts one release's values on a stack, in the order in which helmfile hands them to Helm."""

    def __init__(self, spec: ReleaseSpec, folder: Location, stack: ValuesStack) -> None:
        self._spec, self._folder, self._stack = spec, folder, stack
        self._unknown: list[tuple[int, KeyPath, Place]] = []
        """Each value that git does not tell, after the index of its layer."""

    def gather(self) -> None:
        spec, printed = self._spec, self._spec.get("helmfile", "printed")
        # `helmfile build` has moved these among the values already.
        templated = [] if printed else spec.each("valuesTemplate")
        for at in (*templated, *spec.each("values"), *spec.each("secrets")):
            with spec.blaming(*at):
                if at[0] != "secrets":
                    self._stack.elsewhere(variants.left_out_before(spec, self._folder, at))
                if isinstance(spec.get(*at), dict):
                    with self._stack.varying(variants.of_environment(spec, self._folder, at)):
                        self._inline(at)
                else:
                    self._file(at)
        # Helm applies --set, then --set-string, then --set-file.
        templated = [] if printed else spec.each("setTemplate")
        assignments = (*templated, *spec.each("set"), *spec.each("setString"))
        for at in sorted(assignments, key=lambda at: _is_file(spec, at)):
            self._assign(at)
        self._refuse_unknown_scheduling()

    def _inline(self, at: KeyPath) -> None:
        values, origin = self._spec.mapping(*at), self._spec.setter(*at)
        if not (at[0] == "valuesTemplate" or self._spec.is_printed(at)):
            self._stack.inline(self._spec, at)
        else:
            self._printed(Layer(origin.document, origin.path, values, b"", origin.read_only))

    def _file(self, at: KeyPath) -> None:
        spec, stack, place = self._spec, self._stack, self._spec.place(*at)
        name = spec.text("valuesPathPrefix") + spec.text(*at)
        unknown, secret = is_unknown(name), at[0] == "secrets"
        optional = unknown or secret or spec.text("missingFileHandler") not in ("", "Error")
        found = _values_file(self._folder, as_text(guessed(name)), optional=optional)
        own = None if secret else variants.of_environment(spec, self._folder, at)
        listed = None if secret else variants.of_helmfile(spec, self._folder, at)
        if own and not found:
            own = replace(own, file=join(self._folder.path, name))
        with stack.varying(own):
            if found and found.endswith(".gotmpl") and b"{{" in self._folder.below(found).read():
                self._template(self._folder.below(found), listed)
            else:
                with stack.varying(listed):
                    if found:
                        stack.reference(self._folder, found)
        if unknown:
            stack.layers.append(hidden_layer(Hidden(f"the file that {place} names"), place))
        elif secret and not found:
            stack.layers.append(hidden_layer(Hidden(join(self._folder.path, name), ()), place))

    def _template(self, file: Location, listed: Variant | None) -> None:
        printed = self._spec.environment.printed(file, None, **self._spec.template_data())
        written = next((one for one in editable_documents(file) if one.value), None)
        read_only = file.read_only if written else PRINTED_BY_TEMPLATE
        self._printed(Layer(written or printed, (), printed.value, b"", read_only), listed)

    def _printed(self, layer: Layer, listed: Variant | None = None) -> None:
        stack = self._stack
        printed = PrintedValues(layer, self._spec.environment, self._folder.tree)
        with stack.varying(printed.variant() or listed):
            stack.layers += printed.layers()
        within_lists = (at for at, one in walk(layer.values) if whole_list(at) and is_unknown(one))
        self._unknown += [
            (len(stack.layers) - 1, path, layer.document.place(layer.where(path)))
            for path in (*unknown_paths(layer.values), *within_lists)
        ]

    def _assign(self, at: KeyPath) -> None:
        spec, stack, place = self._spec, self._stack, self._spec.place(*at)
        obj = spec.with_body(spec.body | {str(at[0]): [*map(guessed, spec.sequence(at[0]))]})
        unknown = is_unknown(spec.get(*at))
        if not isinstance(spec.get(*at), dict) or is_unknown(spec.get(*at, "name")):
            stack.layers.append(hidden_layer(Hidden(f"what {place} sets"), place))
        elif text := _assigned(obj, at, self._folder):
            name, typed = obj.required(*at, "name"), at[0] != "setString" and not _is_file(obj, at)
            stack.assign(name, text, spec.setter(*at), _SET, typed=typed)
            if unknown:
                path = tuple(re.split(r"(?<!\\)\.", name.partition("[")[0]))
                self._unknown.append((len(stack.layers) - 1, path, place))
                stack.layers[-1] = replace(stack.layers[-1], hidden=Hidden(place.file, (path,)))

    def _refuse_unknown_scheduling(self) -> None:
        """Unless a later layer sets it. helmfile fetches a `ref+` value from a store."""
        layers = self._stack.layers
        references = (
            (index, path, layer.document.place(layer.where(path)))
            for index, layer in enumerate(layers)
            for path, value in walk(layer.values)
            if not isinstance(value, dict) and _REFERENCE.search(str(value))
        )
        for index, path, place in (*self._unknown, *references):
            whole = whole_list(path) or path
            later = (one for one in layers[index + 1 :] if one.decides(whole))
            replaced = any(not isinstance(dig(one.values, whole), dict) for one in later)
            if sops.decides_scheduling(dotted(path)) and not replaced:
                message = f"{dotted(path)} decides scheduling, and git does not tell its value."
                raise InputError(f"{message} {WAY_OUT}", place)


def _values_file(folder: Location, name: str, *, optional: bool) -> str | None:
    """A glob must find exactly one."""
    if "://" in name or not has_magic(name):
        return name if "://" in name or not optional or folder.below(name).kind else None
    try:
        first, *others = find(folder.tree, join(folder.path, name), ("",))
    except InputError as error:
        if error.place or not optional:
            raise
        return None
    if others:
        raise InputError(f"{name} must match one values file. List the files by name.")
    return posixpath.relpath(*(f"/{folder.tree.in_repository(p)}" for p in (first, folder.path)))


def _is_file(obj: Resource, at: KeyPath) -> bool:
    return bool(obj.get(*at, "file")) and not obj.text(*at, "value")


def _assigned(obj: Resource, at: KeyPath, folder: Location) -> str:
    """What follows `=` in the flag. helmfile passes none for an empty value."""
    if _is_file(obj, at):
        return literal(folder.below(obj.text(*at, "file")).read().decode(errors="replace"))
    if value := obj.text(*at, "value"):
        return _escaped(value)
    pieces = [_escaped(as_text(value)) for value in obj.sequence(*at, "values")]
    return f"{{{','.join(pieces)}}}" if pieces else ""


def _escaped(text: str) -> str:
    return re.sub(r"[{},]", r"\\\g<0>", text)
