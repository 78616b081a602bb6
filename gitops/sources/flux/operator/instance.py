"""The source and the Kustomization that a FluxInstance makes for its `sync`."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gitops.files.tree import FileKind, Tree
from gitops.model.edits import placed
from gitops.model.errors import InputError, suggest
from gitops.model.slots import Cause, ReadOnly
from gitops.sources.context import SourceContext
from gitops.sources.flux.source_refs import THIS_REPOSITORY
from gitops.sources.kustomize import fields
from gitops.sources.kustomize.copy import Stager
from gitops.sources.layout import Layout, string_at
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Build, Contents, ResourceRef
from gitops.sources.provenance.resources import Origin, Resource, as_json
from gitops.yamledit.documents import Unwritten

_SYNC = ("spec", "sync")
_PATCHES = ("spec", "kustomize", "patches")
_REFS = {
    "GitRepository": ("ref", "name"),
    "OCIRepository": ("ref", "tag"),
    "Bucket": ("bucketName",),
}
_OF_SYNC = re.compile("Kustomization|Repository|Bucket")
_CHANGE_THE_BUILD = {
    *("patches", "components", "postBuild"),
    *("targetNamespace", "namePrefix", "nameSuffix", "suspend"),
}
_GENERATED = ReadOnly(
    Cause.TEMPLATED, "Flux Operator makes this object. Edit the patches of the FluxInstance."
)


class FluxInstance(Build):
    """The objects of one FluxInstance's sync. Flux's own controllers are not among them."""

    def __init__(self, ref: ResourceRef, context: SourceContext) -> None:
        super().__init__(str(ref.original), ref.original.place(*_SYNC), ref)
        self._ref, self._context = ref, context

    def load(self, tree: Tree) -> Contents:
        obj = self._ref.resolve(tree)
        origins = (Origin(Unwritten(self.place), read_only=_GENERATED),)
        bodies = self._patched(obj, _synced(obj), tree)
        made = [Resource(body, origins, obj.files) for body in bodies]
        root = next((one for one in made if one.kind == "Kustomization"), None)
        if not root or not (folder := self._own_folder(obj, root, tree)):
            return Contents(made)
        sources = [
            replace(one, body=placed(one.body, THIS_REPOSITORY, True))
            for one in made
            if one is not root
        ]
        plain = _CHANGE_THE_BUILD.isdisjoint(root.mapping("spec"))
        # To go through its Kustomization too would build all that the config lists once more.
        return Contents(sources if plain and self._is_listed(folder) else [*sources, root])

    def _patched(self, obj: Resource, bodies: list[Any], tree: Tree) -> list[Any]:
        def applies(at: Any) -> bool:
            kind = obj.text(*at, "target", "kind")
            whole = obj.get(*at, "target") and not kind
            return bool(whole or _OF_SYNC.search(kind or obj.text(*at, "patch")))

        # Most patches are for the controllers, and kustomize would miss those.
        if not (patches := [obj.get(*at) for at in obj.each(*_PATCHES) if applies(at)]):
            return bodies
        place = obj.place(*_PATCHES)
        owner = Resource({"kustomize": {"patches": patches}}, (Origin(Unwritten(place)),))
        stager = Stager(self._context, tree, {})
        text = b"\n---\n".join(map(as_json, bodies)).decode()
        staged = stager.output(text, f"the sync of {obj}", owner, [()])
        built = stager.stage.build(staged, place)
        return [one.body for one, _ in built]

    def _own_folder(self, obj: Resource, root: Resource, tree: Tree) -> Location | None:
        """An artifact has no git URL, so the source is known by its name and by the path."""
        url, path = obj.text(*_SYNC, "url"), posixpath.normpath(f"/{root.text('spec', 'path')}")
        own, copy = Location.own(tree), self._context.mirror(tree, url)
        if copy and copy != own:
            return None
        folder = own.below(path.lstrip("/") or ".")
        likely = self._context.repositories.may_be_own(url, surely=folder.path == own.path)
        return folder if (copy or likely) and folder.kind is FileKind.FOLDER else None

    def _is_listed(self, folder: Location) -> bool:
        """A listed folder stands for those below it, down to the first kustomization."""
        listed = {posixpath.normpath(one.path) for one in self._context.config.manifests}
        while folder.path not in listed:
            if folder == folder.parent or fields.file_in(folder := folder.parent):
                return False
        return True


def synced_path(body: dict[str, Any], layout: Layout) -> Iterator[str]:
    if (url := string_at(body, *_SYNC, "url")) and layout.is_own(url):
        yield f"/{string_at(body, *_SYNC, 'path') or '.'}"


def _synced(obj: Resource) -> list[Any]:
    if (kind := obj.required(*_SYNC, "kind")) not in _REFS:
        message = f'kind "{kind}" is not valid. {suggest(kind, _REFS)}'
        raise InputError(message, obj.place(*_SYNC, "kind"))
    namespace = obj.namespace or "flux-system"
    name = obj.text(*_SYNC, "name") or namespace
    source = placed({"url": obj.required(*_SYNC, "url")}, _REFS[kind], obj.text(*_SYNC, "ref"))
    root = {"path": obj.text(*_SYNC, "path"), "sourceRef": {"kind": kind, "name": name}}
    # A JSON patch may replace only what is there.
    return [
        {
            "apiVersion": f"{group}.toolkit.fluxcd.io/v1",
            "kind": made,
            "metadata": {"name": name, "namespace": namespace, "labels": {}, "annotations": {}},
            "spec": {"interval": "10m", **spec},
        }
        for group, made, spec in (
            ("source", kind, source | {"secretRef": {"name": ""}, "provider": "generic"}),
            ("kustomize", "Kustomization", root | {"prune": True}),
        )
    ]
