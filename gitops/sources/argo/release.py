"""A Helm source of an Application: value files, then inline values, then parameters."""

import contextlib
import re
from collections.abc import Collection, Iterable
from dataclasses import replace

from gitops.files.tree import Tree
from gitops.model.edits import KeyPath, placed
from gitops.model.errors import InputError
from gitops.model.findings import Finding, unjudged
from gitops.model.slots import Cause, PodField, ReadOnly, Slot
from gitops.model.taints import as_text
from gitops.model.workloads import Ref
from gitops.render.chart import Chart
from gitops.render.helm import Target
from gitops.sources.argo.sets import ApplicationSet
from gitops.sources.argo.source import NAMESPACE, ApplicationSource, Replaced
from gitops.sources.argo.templates import left_open, normalized
from gitops.sources.argo.value_files import NamedFile, add_value_files
from gitops.sources.helm.assignments import literal
from gitops.sources.helm.candidates import SWITCHES
from gitops.sources.helm.declared import DeclaredRelease
from gitops.sources.helm.source import Installation
from gitops.sources.helm.stack import ValuesStack
from gitops.sources.helm.values import Layer, walk
from gitops.sources.helm.variants import named_at, patched_in
from gitops.sources.layout import list_at
from gitops.sources.provenance.builds import ResourceRef
from gitops.sources.provenance.placeholders import deciding
from gitops.sources.sops import STAND_IN
from gitops.sources.source import Reading
from gitops.yamledit.documents import parse_text

_PARAMETER = ReadOnly(
    Cause.ASSIGNED,
    "The list is set by parameters, which override all values. Move it to valuesObject.",
)
_SUPPLY = "Give it one under applicationSets in poolsync.yaml, even if that is empty."
_ANNOTATION = re.compile(r"\{\{\s*metadata\.annotations\.[^{}]*\}\}")
_OF_CLUSTER = re.compile(r"\{\{\s*metadata\.[^{}]*\}\}")


class ApplicationRelease(DeclaredRelease):
    """One source of an Application that is a Helm chart."""

    def __init__(
        self, key: str, ref: ResourceRef, source: ApplicationSource, replaced: Replaced
    ) -> None:
        super().__init__(key, ref.original.place(*source.at), source.context, ref)
        self._ref, self._at, self._replaced = ref, source.at, replaced
        self._set = ref.build if isinstance(ref.build, ApplicationSet) else None
        self.pulled = source.folder is None

    def read(self, tree: Tree) -> Reading:
        reading = super().read(tree)
        return replace(
            reading,
            workloads=tuple(one for one in reading.workloads if self._deploys(one.ref)),
            lists=self._deployed(reading.lists),
            unjudged=(*reading.unjudged, *self._unfilled()),
        )

    def slots(self, tree: Tree, wanted: Collection[Ref], field: PodField) -> tuple[Slot, ...]:
        return self._deployed(super().slots(tree, wanted, field))

    def installation(self, tree: Tree) -> Installation:
        source = ApplicationSource.of(self.context, tree, self._ref.resolve(tree), self._at)
        obj, helm = source.obj, (*self._at, "helm")
        stack = ValuesStack(self.context, tree)
        try:
            chart = self.context.chart(tree, source.folder or source.remote)
        except InputError:
            # An edit of a value file that it shares could not be proved for it, so they are named.
            for at in obj.each(*helm, "valueFiles"):
                with contextlib.suppress(InputError):
                    for file in NamedFile.at(source, at, Chart({}, "")).matches():
                        file.read(source)
            raise
        add_value_files(source, chart, stack, self._set.patch if self._set else "")
        stack.layers[:0] = _own_defaults(source, stack.layers)
        if self._set:
            stack.elsewhere(self._set.other_values)
        else:
            stack.elsewhere(patched_in(tree, obj, "valueFiles"))
        _add_inline(source, stack)
        _add_parameters(source, chart, stack)
        made = stack.installation(self._target(source), chart)
        return replace(made, validate=False) if obj.get(*helm, "skipSchemaValidation") else made

    def _target(self, source: ApplicationSource) -> Target:
        obj, helm = source.obj, (*self._at, "helm")
        namespace = obj.text(*helm, "namespace") or obj.text(*NAMESPACE)
        # A namespace that the cluster's entry leaves open is called what its parameter is.
        namespace = _OF_CLUSTER.sub(lambda tag: normalized(tag[0].rpartition(".")[2]), namespace)
        name = obj.text(*helm, "releaseName") or obj.required("metadata", "name")
        target = self.context.target(name, namespace, obj.text(*helm, "kubeVersion"))
        served = tuple(map(str, obj.sequence(*helm, "apiVersions")))
        return replace(target, api_versions=served or target.api_versions)

    def _deploys(self, ref: Ref) -> bool:
        return (ref.kind, ref.namespace, ref.name) not in self._replaced()

    def _deployed(self, slots: Iterable[Slot]) -> tuple[Slot, ...]:
        return tuple(replace(s, reaches=frozenset(filter(self._deploys, s.reaches))) for s in slots)

    def _unfilled(self) -> list[Finding]:
        """A name that the config's parameters leave open is not the name of a missing file."""
        obj, helm = self._ref.original, (*self._at, "helm")
        if not (self._set and self._set.supplied and obj.get(*helm, "ignoreMissingValueFiles")):
            return []
        files = obj.each(*helm, "valueFiles") if list_at(obj.get(*helm), "valueFiles") else ()
        return [
            unjudged(
                f"{tag} has no value, so the value files that it names were not read. {_SUPPLY}",
                self.context.config.place,
            )
            for at in files
            for tag in left_open(as_text(obj.setter(*at).value), obj.text(*at))
        ]


def _own_defaults(source: ApplicationSource, files: list[Layer]) -> list[Layer]:
    """Where each Application has a chart folder of its own, the chart's values differ too."""
    if not source.folder or not (variant := named_at(source.obj, (*source.at, "path"))):
        return []
    stack, file = ValuesStack(source.context, source.tree), source.folder.below("values.yaml")
    writable = (layer for layer in files if not layer.read_only)
    with stack.varying(variant):
        if file.kind and not any(variant.allows(w.document.file, w.variant) for w in writable):
            stack.file(file)
    # Helm finds the file in the chart.
    return [replace(layer, text=b"") for layer in stack.layers]


def _add_inline(source: ApplicationSource, stack: ValuesStack) -> None:
    """The two are not merged: with valuesObject, Argo CD ignores the string."""
    obj, helm = source.obj, (*source.at, "helm")
    text = obj.get(*helm, "values") if obj.get(*helm, "valuesObject") is None else None
    if isinstance(text, str):
        try:
            text = _with_stand_ins(text)
            stack.held(obj.with_body(placed(obj.body, (*helm, "values"), text)), (*helm, "values"))
        except InputError as error:
            if tag := _OF_CLUSTER.search(text):
                raise InputError(f"{tag[0]} has no value. {_SUPPLY}", error.place) from None
            raise
    elif text:
        message = "values must be a string. Write `values: |`, or use valuesObject."
        raise InputError(message, obj.place(*helm, "values"))
    else:
        stack.inline(obj, (*helm, "valuesObject"))


def _with_stand_ins(text: str) -> str:
    """A cluster's annotations mostly hold its roles and its region, which nobody should copy.

    One stays open only where it may decide scheduling, switch something, or bring more keys.
    """
    tags = [*dict.fromkeys(_ANNOTATION.findall(text))]
    marks = {tag: f"<annotation-{number}>" for number, tag in enumerate(tags)}
    marked = _ANNOTATION.sub(lambda tag: marks[tag[0]], text)
    needed = re.findall(r"(?m)^\s*<annotation-\d+>", marked)
    with contextlib.suppress(InputError):  # What is no YAML now is none with stand-ins either.
        values = parse_text(marked, "")[0].value if tags else {}
        needed += deciding(values)
        needed += (v for path, v in walk(values) if path and path[-1] in SWITCHES)
    return _ANNOTATION.sub(lambda tag: tag[0] if marks[tag[0]] in str(needed) else STAND_IN, text)


def _add_parameters(source: ApplicationSource, chart: Chart, stack: ValuesStack) -> None:
    """Helm applies every --set, then every --set-string, then every --set-file."""
    obj, helm = source.obj, (*source.at, "helm")

    def assign(at: KeyPath, text: str, *, typed: bool) -> None:
        stack.assign(obj.required(*at, "name"), text, obj.setter(*at), _PARAMETER, typed=typed)

    forced = {at: obj.get(*at, "forceString") is True for at in obj.each(*helm, "parameters")}
    for at in sorted(forced, key=forced.__getitem__):
        assign(at, source.expanded(obj.text(*at, "value")), typed=not forced[at])
    for at in obj.each(*helm, "fileParameters"):
        with obj.blaming(*at, "path"):
            data = NamedFile.at(source, (*at, "path"), chart).read(source)
        assign(at, literal(data.decode(errors="replace")), typed=False)
