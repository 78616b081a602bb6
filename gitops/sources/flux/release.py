"""A Flux HelmRelease: its chart, its values in Flux's order, and its post-renderers."""

import hashlib
import posixpath
from dataclasses import replace

from gitops.files.tree import Tree
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError
from gitops.model.slots import Cause, ReadOnly
from gitops.render.chart import Chart
from gitops.render.pull import ChartRef
from gitops.sources import sops
from gitops.sources.context import SourceContext
from gitops.sources.flux.source_refs import SourceResolver, referred
from gitops.sources.helm.assignments import literal
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.helm.source import Installation, PostRenderer
from gitops.sources.helm.stack import STAND_IN, ValuesStack, secret_text
from gitops.sources.kustomize.build import post_rendered
from gitops.sources.provenance.builds import ResourceIndex, ResourceRef
from gitops.sources.provenance.resources import Resource, as_json

_VALUES = ("spec", "values")
_RENDERERS = ("spec", "postRenderers")
_LONGEST_NAME = 53


class HelmRelease(DeclaredRelease):
    """One Flux HelmRelease."""

    def __init__(self, ref: ResourceRef, context: SourceContext, index: ResourceIndex) -> None:
        super().__init__(ref.key, ref.original.place(), context, ref)
        self._ref, self._index = ref, index
        source = ref.original.text("spec", "chart", "spec", "sourceRef", "kind")
        self.pulled = source != "GitRepository"

    def installation(self, tree: Tree) -> Installation:
        obj = self._ref.resolve(tree)
        resolver = SourceResolver(self.context, self._index, self._ref.build, tree)
        stack = ValuesStack(self.context, tree)
        # The references are taken as they were, because an edit changes a generated name's hash.
        original, references = self._ref.original, obj.each("spec", "valuesFrom")
        # Their files are named first, so that they are known even if the chart is not to be had.
        for at in references:
            resolver.find(referred(original, at))
        chart = self._chart(obj, resolver, stack)
        for at in (at for at in references if not obj.get(*at, "targetPath")):
            _values_from(original, at, resolver, stack)
        stack.inline(obj, _VALUES)
        # A value with a target path overrides the inline ones too.
        for at in (at for at in references if obj.get(*at, "targetPath")):
            _values_from(original, at, resolver, stack)

        namespace = obj.text("spec", "targetNamespace")
        prefix = f"{namespace}-" if namespace else ""
        name = obj.text("spec", "releaseName") or prefix + obj.required("metadata", "name")
        target = self.context.target(_shortened(name), namespace or obj.namespace)
        files = tuple(tree.edits.get(file) for file in sorted(obj.files))
        patched = PostRenderer(
            (as_json(obj.get(*_RENDERERS)), files),
            lambda text: post_rendered(self.context, tree, text, obj, _RENDERERS),
            idle=not obj.sequence(*_RENDERERS),
        )
        return replace(stack.installation(target, chart), post_render=patched)

    def _chart(self, obj: Resource, resolver: SourceResolver, stack: ValuesStack) -> Chart:
        reference, spec = ("spec", "chartRef"), ("spec", "chart", "spec")
        kind = obj.text(*reference, "kind")
        with obj.blaming(*(reference if kind else (*spec, "chart"))):
            if not obj.get(*reference):
                return self._of_spec(obj, spec, resolver, stack)
            if kind == "HelmChart":
                return self._of_spec(resolver.source(obj, reference), ("spec",), resolver, stack)
            if kind == "OCIRepository" and not resolver.copy(obj, reference):
                remote = _in_registry(resolver.source(obj, reference))
                return self.context.chart(resolver.tree, remote)
            return self.context.chart(resolver.tree, resolver.path(obj, reference, "."))

    def _of_spec(
        self, obj: Resource, at: KeyPath, resolver: SourceResolver, stack: ValuesStack
    ) -> Chart:
        where = resolver.chart(obj, at)
        chart = self.context.chart(resolver.tree, where)
        names = [obj.text(*at, "valuesFile"), *map(str, obj.sequence(*at, "valuesFiles"))]
        optional = obj.get(*at, "ignoreMissingValuesFiles") is True
        for name in filter(None, names):
            if isinstance(where, ChartRef) or chart.archive:
                if (name := posixpath.normpath(name)) not in chart.files and not optional:
                    raise InputError(f"chart {where} holds no {name}. Correct valuesFiles.")
                stack.packaged(chart, name)
            elif (file := resolver.path(obj, (*at, "sourceRef"), name)).kind or not optional:
                stack.file(file)
        if not stack.layers:
            return chart
        # These files take the place of the chart's own values.
        return Chart({**chart.files, "values.yaml": b""}, chart.origin, inputs=chart.inputs)


def _in_registry(source: Resource) -> ChartRef:
    url = source.required("spec", "url").rstrip("/")
    if digest := source.text("spec", "ref", "digest"):
        return ChartRef.of_reference(f"{url}@{digest}")
    version = source.text("spec", "ref", "semver") or source.text("spec", "ref", "tag")
    return ChartRef.of_reference(url, None if version in ("", "latest") else version)


def _values_from(
    release: Resource, at: KeyPath, resolver: SourceResolver, stack: ValuesStack
) -> None:
    name, kind = release.required(*at, "name"), release.required(*at, "kind")
    key, path = release.text(*at, "valuesKey") or "values.yaml", release.text(*at, "targetPath")
    holder = resolver.find(referred(release, at))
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


def _at_path(release: Resource, at: KeyPath, text: str | None, stack: ValuesStack) -> None:
    path, origin = release.text(*at, "targetPath"), release.setter(*at)
    holder = f"{release.text(*at, 'kind')} {release.text(*at, 'name')}"
    if text is None and sops.decides_scheduling(path):
        raise InputError(
            f"{path} decides scheduling, and comes from {holder}, which poolsync cannot read. "
            "Move that value to the release's values.",
            origin.place,
        )
    text = STAND_IN if text is None else text
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    if exact := release.get(*at, "literal") is True:
        text = literal(text)
    elif quoted:
        text = text.strip("'\"")
    why = f"The list is set by the targetPath of {holder}. Move it to the release's values."
    typed, secret = not (quoted or exact), release.text(*at, "kind") == "Secret"
    stack.assign(path, text, origin, ReadOnly(Cause.ASSIGNED, why), typed=typed, secret=secret)


def _shortened(name: str) -> str:
    if len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
