"""A Flux HelmRelease: its chart, its values in Flux's order, and its post-renderers."""

import hashlib
import posixpath
from dataclasses import replace

from gitops.files.tree import Tree
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError
from gitops.render.chart import Chart
from gitops.render.pull import Remote
from gitops.sources import sops
from gitops.sources.context import Surroundings
from gitops.sources.flux.source_refs import Origins, referred
from gitops.sources.helm.assignments import literal
from gitops.sources.helm.declared import DeclaredRelease, Patched
from gitops.sources.helm.source import Installation
from gitops.sources.helm.stack import STAND_IN, Stack, secret_text
from gitops.sources.kustomize.build import post_rendered
from gitops.sources.provenance.builds import Directory, Handle
from gitops.sources.provenance.resources import Item, as_json

_VALUES = ("spec", "values")
_RENDERERS = ("spec", "postRenderers")
_LONGEST_NAME = 53


class HelmRelease(DeclaredRelease):
    def __init__(self, handle: Handle, around: Surroundings, directory: Directory) -> None:
        super().__init__(handle.key, handle.first.place(), around, handle)
        self._handle, self._directory = handle, directory
        source = handle.first.text("spec", "chart", "spec", "sourceRef", "kind")
        self.pulled = source != "GitRepository"

    def installation(self, tree: Tree, inputs: set[str]) -> Installation:
        item = self._handle.item(tree, inputs)
        origins = Origins(self.around, self._directory, self._handle.bundle, tree, inputs)
        stack = Stack(self.around, tree, inputs)
        # The references are taken as they were, because an edit changes a generated name's hash.
        first, references = self._handle.first, item.each("spec", "valuesFrom")
        # Their files are named first, so that they are known even if the chart is not to be had.
        for at in references:
            origins.find(referred(first, at))
        chart = self._chart(item, origins, stack)
        for at in (at for at in references if not item.get(*at, "targetPath")):
            _values_from(first, at, origins, stack)
        stack.inline(item, _VALUES)
        # A value with a target path overrides the inline ones too.
        for at in (at for at in references if item.get(*at, "targetPath")):
            _values_from(first, at, origins, stack)

        namespace = item.text("spec", "targetNamespace")
        name = item.text("spec", "releaseName") or "-".join(
            filter(None, (namespace, item.required("metadata", "name")))
        )
        target = self.around.target(_shortened(name), namespace or item.namespace)
        files = tuple(tree.edits.get(file) for file in sorted(item.inputs))
        patched = Patched(
            (as_json(item.get(*_RENDERERS)), files),
            lambda text: post_rendered(self.around, tree, text, item, _RENDERERS),
            idle=not item.sequence(*_RENDERERS),
        )
        return replace(stack.installation(target, chart), post_render=patched)

    def _chart(self, item: Item, origins: Origins, stack: Stack) -> Chart:
        reference, spec = ("spec", "chartRef"), ("spec", "chart", "spec")
        kind = item.text(*reference, "kind")
        try:
            if not item.get(*reference):
                return self._of_spec(item, spec, origins, stack)
            if kind == "HelmChart":
                return self._of_spec(origins.source(item, reference), ("spec",), origins, stack)
            if kind == "OCIRepository" and not origins.copy(item, reference):
                remote = _in_registry(origins.source(item, reference))
                return self.around.chart(origins.tree, remote, origins.inputs)
            return self.around.chart(
                origins.tree, origins.path(item, reference, "."), origins.inputs
            )
        except InputError as error:
            raise error.at(item.place(*(reference if kind else (*spec, "chart")))) from None

    def _of_spec(self, item: Item, at: KeyPath, origins: Origins, stack: Stack) -> Chart:
        where = origins.chart(item, at)
        chart = self.around.chart(origins.tree, where, origins.inputs)
        names = [item.text(*at, "valuesFile"), *map(str, item.sequence(*at, "valuesFiles"))]
        optional = item.get(*at, "ignoreMissingValuesFiles") is True
        for name in filter(None, names):
            if isinstance(where, Remote) or chart.archive:
                if (name := posixpath.normpath(name)) not in chart.files and not optional:
                    raise InputError(f"chart {where} holds no {name}. Correct valuesFiles.")
                stack.packaged(chart, name)
            elif (file := origins.path(item, (*at, "sourceRef"), name)).kind or not optional:
                stack.file(file)
        if not stack.layers:
            return chart
        # These files take the place of the chart's own values.
        return Chart({**chart.files, "values.yaml": b""}, chart.origin, inputs=chart.inputs)


def _in_registry(source: Item) -> Remote:
    url = source.required("spec", "url").rstrip("/")
    if digest := source.text("spec", "ref", "digest"):
        return Remote.of_reference(f"{url}@{digest}")
    version = source.text("spec", "ref", "semver") or source.text("spec", "ref", "tag")
    return Remote.of_reference(url, None if version in ("", "latest") else version)


def _values_from(release: Item, at: KeyPath, origins: Origins, stack: Stack) -> None:
    name, kind = release.required(*at, "name"), release.required(*at, "kind")
    key, path = release.text(*at, "valuesKey") or "values.yaml", release.text(*at, "targetPath")
    holder = origins.find(referred(release, at))
    found: tuple[KeyPath, str | None] | None = None
    if holder and holder.kind == "Secret":
        found = secret_text(holder, key)
    elif holder and holder.kind == "ConfigMap" and key in holder.mapping("data"):
        text = holder.text("data", key)
        found = ("data", key), None if text.startswith("ENC[") else text
    elif (holder and holder.kind != kind) or (kind == "Secret" and path and not holder):
        # An operator makes the Secret, or it holds one value whose place is known.
        found = (), None
    if found is None and release.get(*at, "optional") is True:
        return
    if found is None:
        cause = f"has no key {key}" if holder else "is in none of the manifests"
        raise InputError(
            f"{release} takes values from {kind} {name}, which {cause}. If it is made outside "
            "git, list a stand-in for it under manifests.",
            release.place(*at),
        )
    if path:
        _at_path(release, at, found[1], stack)
    elif holder and found[1] is not None:
        stack.held(holder, found[0], text=found[1] if kind == "Secret" else None)


def _at_path(release: Item, at: KeyPath, text: str | None, stack: Stack) -> None:
    path, part = release.text(*at, "targetPath"), release.setter(*at)
    origin = f"{release.text(*at, 'kind')} {release.text(*at, 'name')}"
    if text is None and sops.decides_scheduling(path):
        raise InputError(
            f"{path} decides scheduling, and comes from {origin}, which poolsync cannot read. "
            "Move that value to the release's values.",
            part.place,
        )
    text = STAND_IN if text is None else text
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    if exact := release.get(*at, "literal") is True:
        text = literal(text)
    elif quoted:
        text = text.strip("'\"")
    why = f"The list is set by the targetPath of {origin}. Move it to the release's values."
    stack.assign(
        path, text, part, why, typed=not (quoted or exact), secret=origin.startswith("Secret")
    )


def _shortened(name: str) -> str:
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
