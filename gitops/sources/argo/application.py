"""Sorts the sources of an Argo CD Application into charts, kustomizations and plain folders."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from gitops.config.settings import ClusterConfig
from gitops.files.tree import Kind, Tree
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError
from gitops.sources import sops
from gitops.sources.argo.release import ApplicationRelease, is_chart, located, sources_of
from gitops.sources.context import Surroundings
from gitops.sources.helm.values import walk
from gitops.sources.kustomize import fields
from gitops.sources.kustomize.copy import Overlay
from gitops.sources.kustomize.folder import Folder, Recipe
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Bundle, Contents, Handle
from gitops.sources.provenance.resources import Item, items_in

_SKIP = b"+argocd:skip-file-rendering"
_NAMESPACE = ("spec", "destination", "namespace")


def deployed_by(
    handle: Handle, around: Surroundings, tree: Tree
) -> Iterator[Bundle | ApplicationRelease]:
    item = handle.first
    listed = [at for at in sources_of(item) if item.get(*at, "path") or not item.get(*at, "ref")]
    for number, at in enumerate(listed, 1):
        key = f"{handle.key}{f' (source {number})' if len(listed) > 1 else ''}"
        if item.get(*at, "plugin") is not None:
            raise InputError(
                f"{item} is rendered by a plugin, and poolsync runs none. Commit what it "
                "renders, and list that under manifests.",
                item.place(*at, "plugin"),
            )
        if is_chart(item, at):
            yield ApplicationRelease(key, handle, at, around)
            continue
        folder = located(around, tree, item, at)
        _refuse_overrides(folder, item)
        if folder.below("Chart.yaml").kind and not item.get(*at, "directory"):
            yield ApplicationRelease(key, handle, at, around)
        elif fields.file_in(folder) and not item.get(*at, "directory"):
            yield _Kustomized(key, handle, at, around)
        else:
            yield _Directory(key, handle, at, around)


def is_for(item: Item, config: ClusterConfig) -> bool:
    """Whether an Application deploys to this cluster, of the several that one Argo CD may serve."""
    names = [item.text("spec", "destination", key) for key in ("name", "server")]
    if config.destinations:
        return any(fnmatchcase(name, glob) for name in names for glob in config.destinations)
    return names[0] not in config.siblings


class _Kustomized(Folder):
    def __init__(self, key: str, handle: Handle, at: KeyPath, around: Surroundings) -> None:
        super().__init__(key, handle.first.place(*at), around, handle)
        self._handle, self._at = handle, at

    def recipe(self, tree: Tree, inputs: set[str]) -> Recipe:
        item, at = self._handle.item(tree, inputs), (*self._at, "kustomize")
        settings = fields.picked(item.mapping(*at), "namespace", "namePrefix", "nameSuffix")
        folder = located(self.around, tree, item, self._at)
        return Recipe(folder, Overlay(item, at, settings), item.text(*_NAMESPACE))


class _Directory(Bundle):
    def __init__(self, key: str, handle: Handle, at: KeyPath, around: Surroundings) -> None:
        super().__init__(key, handle.first.place(*at), handle)
        self._handle, self._at, self._around = handle, at, around

    def load(self, tree: Tree, inputs: set[str]) -> Contents:
        item, at = self._handle.item(tree, inputs), (*self._at, "directory")
        folder = located(self._around, tree, item, self._at)
        include, exclude = item.text(*at, "include") or "*", item.text(*at, "exclude")
        items: list[Item] = []
        for name in _names(folder, recurse=item.get(*at, "recurse") is True):
            if not _matches(name, include) or _matches(name, exclude):
                continue
            if name.endswith(".jsonnet"):
                raise InputError(
                    f"{folder}/{name} is Jsonnet, which poolsync does not run. Commit what it "
                    "renders, and list that under manifests."
                )
            self.deployed |= (file := folder.below(name)).inputs
            if _SKIP not in file.read(inputs):
                items += items_in(file.documents(inputs), file.obstacle, file.inputs)
        return Contents(items, item.text(*_NAMESPACE))


def _names(folder: Location, *, recurse: bool) -> Iterator[str]:
    def skip(name: str) -> bool:
        if name.rpartition("/")[2].startswith("."):
            return True
        wanted = name.endswith((".yaml", ".yml", ".json", ".jsonnet"))
        return not (wanted or (recurse and folder.tree.kind(name) is Kind.FOLDER))

    start = "" if folder.path == "." else f"{folder.path}/"
    return (name.removeprefix(start) for name in folder.tree.walk(folder.path, skip))


def _matches(name: str, glob: str) -> bool:
    if choice := re.search(r"\{([^{}]*)\}", glob):
        before, after = glob[: choice.start()], glob[choice.end() :]
        return any(_matches(name, f"{before}{one}{after}") for one in choice[1].split(","))
    return fnmatchcase(name, glob)


def _refuse_overrides(folder: Location, item: Item) -> None:
    """These files mostly hold image tags, which change nothing here."""
    for name in (".argocd-source.yaml", f".argocd-source-{item.name}.yaml"):
        for document in file.documents(set()) if (file := folder.below(name)).kind else ():
            for path, value in walk(document.value):
                text = f"{path[-1] if path else ''} {value if isinstance(value, str) else ''}"
                if sops.decides_scheduling(text) or "valueFiles" in path:
                    raise InputError(
                        "this overrides what decides scheduling, and poolsync does not read the "
                        "file. Move the setting into the Application.",
                        document.place(path),
                    )
