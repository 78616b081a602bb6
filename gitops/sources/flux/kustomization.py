"""The folder that a Flux Kustomization deploys, with its patches and variables."""

import re
from typing import Any

from gitops.files.tree import Tree
from gitops.model.edits import KeyPath
from gitops.model.slots import Cause, ReadOnly
from gitops.sources.context import SourceContext, refuse_placeholder
from gitops.sources.flux.source_refs import BOOTSTRAP, SourceResolver, referred
from gitops.sources.flux.variables import SUBSTITUTE_FROM, variables_of
from gitops.sources.helm.variants import named_at
from gitops.sources.kustomize import fields
from gitops.sources.kustomize.build import BuildSpec
from gitops.sources.kustomize.copy import Overlay
from gitops.sources.kustomize.folder import FolderBuild
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import ResourceIndex, ResourceRef
from gitops.sources.provenance.placeholders import substituted
from gitops.sources.provenance.resources import Resource

_SOURCE = ("spec", "sourceRef")
_SETTINGS = {"targetNamespace": "namespace", "namePrefix": "namePrefix", "nameSuffix": "nameSuffix"}
_NOT_APPLIED = (("reconcile", "disabled"), ("ssa", "Ignore"), ("ssa", "IfNotPresent"))
_HOLDS_A_LIST = re.compile(r"/spec(/values|/template(/spec)?)?|.*olerations.*")


def lacking(ref: ResourceRef, index: ResourceIndex) -> int:
    """How much it would miss if it were built now. Other Kustomizations may yet bring that."""
    obj = ref.original
    source = referred(obj, _SOURCE)
    listed = obj.get(*SUBSTITUTE_FROM)
    count = len(listed) if isinstance(listed, list) else 0
    variables = (referred(obj, (*SUBSTITUTE_FROM, n)) for n in range(count))
    no_source = source[::2] != BOOTSTRAP and not index.find(source, ref.build)
    return 1000 * no_source + sum(not index.find(one, ref.build) for one in variables)


class FluxKustomization(FolderBuild):
    """What one Flux Kustomization deploys."""

    def __init__(self, ref: ResourceRef, context: SourceContext, index: ResourceIndex) -> None:
        super().__init__(str(ref.original), ref.original.place(), context, ref)
        self._ref, self._index = ref, index

    @property
    def outdated(self) -> bool:
        return self._index.outdated

    def spec(self, tree: Tree) -> BuildSpec:
        obj = self._ref.resolve(tree)
        resolver = SourceResolver(self.context, self._index, self._ref.build, tree)
        with obj.blaming("spec", "path"):
            refuse_placeholder(obj.text("spec", "path"))
            folder = resolver.path(obj, _SOURCE, obj.text("spec", "path")).as_folder()
        settings: dict[str, Any] = {ours: obj.text("spec", key) for key, ours in _SETTINGS.items()}
        settings["images"] = obj.get("spec", "images") and _images(obj, folder)
        overlay = Overlay(obj, ("spec",), {key: value for key, value in settings.items() if value})
        variables = variables_of(obj, resolver) if obj.get("spec", "postBuild") else None

        def finish(built: Resource) -> Resource:
            return _as_applied(substituted(built, variables) if variables else built, obj)

        variant = named_at(obj, ("spec", "path"))
        return BuildSpec(folder, overlay, finish=finish, rewritten=True, variant=variant)


def _images(obj: Resource, folder: Location) -> list[dict[str, Any]]:
    """Its entries replace those of the same name in the folder's kustomization."""
    listed = [obj.mapping(*at) for at in obj.each("spec", "images")]
    if file := fields.file_in(folder):
        root = fields.read(file, strict=False)
        listed[:0] = (root.mapping(*at) for at in root.each("images"))
    return [*{str(entry.get("name")): entry for entry in listed}.values()]


def _as_applied(built: Resource, kustomization: Resource) -> Resource:
    """An object that Flux does not update is judged as it is written, and never edited."""
    if not (reason := _why_not_applied(built, kustomization)):
        return built
    why = ReadOnly(
        Cause.UNDEPLOYED,
        f"Flux would not apply an edit of {built}, because of {reason}. Remove that, or change "
        "the object both in git and in the cluster.",
    )
    return built.locked(why)


def _why_not_applied(built: Resource, kustomization: Resource) -> str | None:
    for name, value in _NOT_APPLIED:
        key = f"kustomize.toolkit.fluxcd.io/{name}"
        for field in ("labels", "annotations"):
            common = kustomization.text("spec", "commonMetadata", field, key)
            if (common or built.text("metadata", field, key)).lower() == value.lower():
                return f"its {key}: {value}"
    for at in kustomization.each("spec", "ignore"):
        paths = map(str, kustomization.sequence(*at, "paths"))
        if any(map(_HOLDS_A_LIST.fullmatch, paths)) and _may_select(kustomization, at, built):
            return f"the ignore rule at {kustomization.place(*at)}"
    return None


def _may_select(kustomization: Resource, rule: KeyPath, built: Resource) -> bool:
    named = dict(zip(("kind", "namespace", "name"), built.identity, strict=True))
    patterns = {key: kustomization.text(*rule, "target", key) or ".*" for key in named}
    try:
        return all(re.fullmatch(patterns[key], name) for key, name in named.items())
    except re.error:
        return True
