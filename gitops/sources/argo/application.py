"""Sorts the sources of an Argo CD Application into charts, kustomizations and plain folders."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from gitops.files.tree import FileKind, Tree
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError
from gitops.sources import sops
from gitops.sources.argo.release import ApplicationRelease, is_chart, located, sources_of
from gitops.sources.context import SourceContext
from gitops.sources.helm.values import walk
from gitops.sources.kustomize import fields
from gitops.sources.kustomize.build import BuildSpec
from gitops.sources.kustomize.copy import Overlay
from gitops.sources.kustomize.folder import FolderBuild
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Build, Contents, ResourceRef
from gitops.sources.provenance.resources import Resource, resources_in

_SKIP = b"+argocd:skip-file-rendering"
_NAMESPACE = ("spec", "destination", "namespace")


def deployed_by(
    ref: ResourceRef, context: SourceContext, tree: Tree
) -> Iterator[Build | ApplicationRelease]:
    obj = ref.original
    listed = [at for at in sources_of(obj) if obj.get(*at, "path") or not obj.get(*at, "ref")]
    for number, at in enumerate(listed, 1):
        key = f"{ref.key}{f' (source {number})' if len(listed) > 1 else ''}"
        if obj.get(*at, "plugin") is not None:
            raise InputError(
                f"{obj} is rendered by a plugin, and poolsync runs none. Commit what it "
                "renders, and list that under manifests.",
                obj.place(*at, "plugin"),
            )
        if is_chart(obj, at):
            yield ApplicationRelease(key, ref, at, context)
            continue
        folder = located(context, tree, obj, at)
        _refuse_overrides(folder, obj)
        if folder.below("Chart.yaml").kind and not obj.get(*at, "directory"):
            yield ApplicationRelease(key, ref, at, context)
        elif fields.file_in(folder) and not obj.get(*at, "directory"):
            yield _Kustomized(key, ref, at, context)
        else:
            yield _Directory(key, ref, at, context)


class _Kustomized(FolderBuild):
    def __init__(self, key: str, ref: ResourceRef, at: KeyPath, context: SourceContext) -> None:
        super().__init__(key, ref.original.place(*at), context, ref)
        self._ref, self._at = ref, at

    def spec(self, tree: Tree) -> BuildSpec:
        obj, at = self._ref.resolve(tree), (*self._at, "kustomize")
        settings = fields.picked(obj.mapping(*at), "namespace", "namePrefix", "nameSuffix")
        folder = located(self.context, tree, obj, self._at)
        return BuildSpec(folder, Overlay(obj, at, settings), obj.text(*_NAMESPACE))


class _Directory(Build):
    def __init__(self, key: str, ref: ResourceRef, at: KeyPath, context: SourceContext) -> None:
        super().__init__(key, ref.original.place(*at), ref)
        self._ref, self._at, self._context = ref, at, context

    def load(self, tree: Tree) -> Contents:
        obj, at = self._ref.resolve(tree), (*self._at, "directory")
        folder = located(self._context, tree, obj, self._at)
        include, exclude = obj.text(*at, "include") or "*", obj.text(*at, "exclude")
        objects: list[Resource] = []
        for name in _names(folder, recurse=obj.get(*at, "recurse") is True):
            if not _matches(name, include) or _matches(name, exclude):
                continue
            if name.endswith(".jsonnet"):
                raise InputError(
                    f"{folder}/{name} is Jsonnet, which poolsync does not run. Commit what it "
                    "renders, and list that under manifests."
                )
            with tree.recording(self.deployed):
                if _SKIP not in (file := folder.below(name)).read():
                    objects += resources_in(file.documents(), file.read_only, file.files)
        return Contents(objects, obj.text(*_NAMESPACE))


def _names(folder: Location, *, recurse: bool) -> Iterator[str]:
    def skip(name: str) -> bool:
        if name.rpartition("/")[2].startswith("."):
            return True
        wanted = name.endswith((".yaml", ".yml", ".json", ".jsonnet"))
        return not (wanted or (recurse and folder.tree.kind(name) is FileKind.FOLDER))

    return map(folder.relative, folder.tree.walk(folder.path, skip))


def _matches(name: str, glob: str) -> bool:
    if choice := re.search(r"\{([^{}]*)\}", glob):
        before, after = glob[: choice.start()], glob[choice.end() :]
        return any(_matches(name, f"{before}{one}{after}") for one in choice[1].split(","))
    return fnmatchcase(name, glob)


def _refuse_overrides(folder: Location, obj: Resource) -> None:
    """These files mostly hold image tags, which change nothing here."""
    for name in (".argocd-source.yaml", f".argocd-source-{obj.name}.yaml"):
        for document in file.documents() if (file := folder.below(name)).kind else ():
            for path, value in walk(document.value):
                text = f"{path[-1] if path else ''} {value if isinstance(value, str) else ''}"
                if sops.decides_scheduling(text) or "valueFiles" in path:
                    raise InputError(
                        "this overrides what decides scheduling, and poolsync does not read the "
                        "file. Move the setting into the Application.",
                        document.place(path),
                    )
