"""A Helm source of an Application: value files, then inline values, then parameters."""

import contextlib
import posixpath
import re
from dataclasses import replace

from gitops.files.globs import find
from gitops.files.tree import Kind, Tree, join
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError, suggest
from gitops.render.chart import Chart
from gitops.render.pull import Remote
from gitops.sources.context import Surroundings, refuse_placeholder
from gitops.sources.helm.assignments import literal
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.helm.source import Installation
from gitops.sources.helm.stack import Stack
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Handle
from gitops.sources.provenance.resources import Item

_PARAMETER = "The list is set by parameters, which override all values. Move it to valuesObject."
_ENCRYPTED = re.compile(r"^secrets(\+[-\w]+)?://(.*\?)?")
"""How the helm-secrets plugin names a SOPS file."""


def sources_of(item: Item) -> list[KeyPath]:
    if listed := item.each("spec", "sources"):
        return listed
    if not item.mapping("spec", "source"):
        raise InputError(f"{item} has no spec.source or spec.sources. Add one.", item.place("spec"))
    return [("spec", "source")]


def is_chart(item: Item, at: KeyPath) -> bool:
    return bool(item.get(*at, "chart")) or item.text(*at, "repoURL").startswith("oci://")


def located(around: Surroundings, tree: Tree, item: Item, at: KeyPath) -> Location:
    top = _repository(around, tree, item, at)
    try:
        refuse_placeholder(path := item.text(*at, "path"))
        if (folder := top.below(path.lstrip("/")).existing()).kind is not Kind.FOLDER:
            raise InputError(f"{folder} is a file. Name its folder.")
    except InputError as error:
        raise error.at(item.place(*at, "path")) from None
    return folder


def _repository(around: Surroundings, tree: Tree, item: Item, at: KeyPath) -> Location:
    try:
        return around.git(tree, item.required(*at, "repoURL"), item.text(*at, "targetRevision"))
    except InputError as error:
        raise error.at(item.place(*at, "repoURL")) from None


class ApplicationRelease(DeclaredRelease):
    def __init__(self, key: str, handle: Handle, at: KeyPath, around: Surroundings) -> None:
        super().__init__(key, handle.first.place(*at), around, handle)
        self._handle, self._at = handle, at
        self.pulled = is_chart(handle.first, at)

    def installation(self, tree: Tree, inputs: set[str]) -> Installation:
        item, at, helm = self._handle.item(tree, inputs), self._at, (*self._at, "helm")
        folder = None if is_chart(item, at) else located(self.around, tree, item, at)
        stack = Stack(self.around, tree, inputs)
        try:
            chart = self.around.chart(tree, folder or _remote(item, at), inputs)
        except InputError:
            # An edit of a value file that it shares could not be proved for it, so they are named.
            for path in item.each(*helm, "valueFiles"):
                with contextlib.suppress(InputError):
                    self._value_file(tree, item, item.text(*path), folder or Chart({}, ""), stack)
            raise
        for path in item.each(*helm, "valueFiles"):
            try:
                self._value_file(tree, item, item.required(*path), folder or chart, stack)
            except InputError as error:
                raise error.at(item.place(*path)) from None
        # The two are not merged: with valuesObject, Argo CD ignores the string.
        if item.get(*helm, "valuesObject") is None and isinstance(item.get(*helm, "values"), str):
            stack.held(item, (*helm, "values"))
        elif item.get(*helm, "valuesObject") is None and item.get(*helm, "values"):
            message = "values must be a string. Write `values: |`, or use valuesObject."
            raise InputError(message, item.place(*helm, "values"))
        else:
            stack.inline(item, (*helm, "valuesObject"))
        self._parameters(item, folder or chart, stack, inputs)

        namespace = item.text(*helm, "namespace") or item.text("spec", "destination", "namespace")
        name = item.text(*helm, "releaseName") or item.required("metadata", "name")
        target = self.around.target(
            name, namespace, item.text(*helm, "kubeVersion"), item.sequence(*helm, "apiVersions")
        )
        made = stack.installation(target, chart)
        return replace(made, validate=False) if item.get(*helm, "skipSchemaValidation") else made

    def _value_file(
        self, tree: Tree, item: Item, name: str, beside: Location | Chart, stack: Stack
    ) -> None:
        name = _ENCRYPTED.sub("", _with_environment(name, item))
        optional = item.get(*self._at, "helm", "ignoreMissingValueFiles") is True
        refuse_placeholder(name)
        if name.startswith(("https://", "http://")):
            return stack.reference(Location(tree), name)
        if name.startswith("$"):
            alias, _, name = name[1:].partition("/")
            refs = {item.text(*at, "ref"): at for at in sources_of(item) if item.get(*at, "ref")}
            if alias not in refs:
                hint = suggest(alias, refs) if refs else f"Add a source with `ref: {alias}`."
                raise InputError(f"no source is called {alias}. {hint}")
            beside = _repository(self.around, tree, item, refs[alias])
        if isinstance(beside, Chart):
            if (name := posixpath.normpath(name)) not in beside.files and not optional:
                raise InputError(
                    f"chart {beside.name} holds no {name}. A file of this repository is named as "
                    "$values/PATH, beside a source with `ref: values`."
                )
            return stack.packaged(beside, name)
        for file in _matching(beside.top if name.startswith("/") else beside, name.lstrip("/")):
            if file.kind or not optional:
                stack.file(file)
        return None

    def _parameters(
        self, item: Item, beside: Location | Chart, stack: Stack, inputs: set[str]
    ) -> None:
        """Helm applies every --set, then every --set-string, then every --set-file."""
        helm = (*self._at, "helm")
        forced = {at: item.get(*at, "forceString") is True for at in item.each(*helm, "parameters")}
        for at in sorted(forced, key=forced.__getitem__):
            text, name = (
                _with_environment(item.text(*at, "value"), item),
                item.required(*at, "name"),
            )
            stack.assign(name, text, item.setter(*at), _PARAMETER, typed=not forced[at])
        for at in item.each(*helm, "fileParameters"):
            path = item.required(*at, "path")
            if path.startswith("$") or isinstance(beside, Chart):
                data = beside.files.get(path, b"") if isinstance(beside, Chart) else b""
            else:
                data = beside.below(path).read(inputs)
            text = literal(data.decode(errors="replace"))
            stack.assign(
                item.required(*at, "name"), text, item.setter(*at), _PARAMETER, typed=False
            )


def _remote(item: Item, at: KeyPath) -> Remote:
    url, version = item.required(*at, "repoURL"), item.text(*at, "targetRevision") or None
    if not (name := item.text(*at, "chart")):
        return Remote.of_reference(url, version)
    # Argo CD writes a registry without its scheme.
    return Remote(url if "://" in url else f"oci://{url}", name, version)


def _matching(folder: Location, name: str) -> list[Location]:
    if not re.search(r"[*?\[]", name):
        return [folder.below(name)]
    try:
        return [replace(folder, path=path) for path in find(folder.tree, join(folder.path, name))]
    except InputError:
        return [folder.below(name)]


def _with_environment(text: str, item: Item) -> str:
    known = {"NAME": item.name, "NAMESPACE": item.text("spec", "destination", "namespace")}
    return re.sub(r"\$\{?ARGOCD_APP_(NAMESPACE|NAME)\b\}?", lambda found: known[found[1]], text)
