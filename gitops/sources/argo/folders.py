"""The sources of an Application that are folders: a kustomization, or plain manifests."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeVar

from gitops.files.tree import FileKind, Tree
from gitops.model.errors import InputError
from gitops.sources.argo import globs
from gitops.sources.argo.source import NAMESPACE, ApplicationSource, Replaced
from gitops.sources.helm.variants import named_at
from gitops.sources.kustomize import fields
from gitops.sources.kustomize.build import BuildSpec
from gitops.sources.kustomize.copy import Overlay
from gitops.sources.kustomize.folder import FolderBuild
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Build, Contents, ResourceRef
from gitops.sources.provenance.resources import Identity, Resource, resources_in

C = TypeVar("C", bound=Contents)

_SKIP = b"+argocd:skip-file-rendering"
_SUFFIXES = (".yaml", ".yml", ".json", ".jsonnet")
_OF_A_MANIFEST = (b"apiVersion:", b"kind:", b"metadata:")
_FOR_A_PLUGIN = re.compile(r"^helmfile|^jsonnetfile|^cdk8s\.|\.(cue|k|nix|pkl|dhall|star|gotmpl)$")
_IMAGE = re.compile(r"(?:([^=]+)=)?([^@]+?)(?::([^:/@]+))?(?:@(.+))?")
_NO_PROGRAMS = "Commit what it renders, and list that under manifests."


class Kustomized(FolderBuild):
    """A source that kustomize builds, after Argo CD has written its options into the folder."""

    def __init__(
        self, key: str, ref: ResourceRef, source: ApplicationSource, replaced: Replaced
    ) -> None:
        options, config = (*source.at, "kustomize"), source.context.config
        config = replace(
            config,
            kube_version=source.obj.text(*options, "kubeVersion") or config.kube_version,
            api_versions=tuple(map(str, source.obj.sequence(*options, "apiVersions")))
            or config.api_versions,
        )
        context = replace(source.context, config=config)
        super().__init__(key, ref.original.place(*source.at), context, ref)
        self._ref, self._at, self._replaced = ref, source.at, replaced

    def spec(self, tree: Tree) -> BuildSpec:
        source = ApplicationSource.of(self.context, tree, self._ref.resolve(tree), self._at)
        obj, folder = source.obj, _folder_of(source)
        if not (file := fields.file_in(folder)):
            message = (
                f"{folder} holds no kustomization.yaml. Add one, or remove the kustomize block."
            )
            raise InputError(message, obj.place(*self._at, "kustomize"))
        overlay = Overlay(obj, (*self._at, "kustomize"), _settings(source, fields.read(file)))
        variant = named_at(obj, (*self._at, "path"))
        return BuildSpec(folder, overlay, obj.text(*NAMESPACE), variant=variant)

    def built(self, tree: Tree, rendered: dict[int, str]) -> Contents:
        return _applied(super().built(tree, rendered), self._replaced)


class Directory(Build):
    """A source whose files are deployed as they are."""

    def __init__(
        self, key: str, ref: ResourceRef, source: ApplicationSource, replaced: Replaced
    ) -> None:
        super().__init__(key, ref.original.place(*source.at), ref)
        self._ref, self._at, self._context = ref, source.at, source.context
        self._replaced = replaced

    def load(self, tree: Tree) -> Contents:
        source = ApplicationSource.of(self._context, tree, self._ref.resolve(tree), self._at)
        obj, at, folder = source.obj, (*self._at, "directory"), _folder_of(source)
        include, exclude = obj.text(*at, "include") or "*", obj.text(*at, "exclude")
        names = list(globs.walk(folder, recurse=obj.get(*at, "recurse") is True, skip_absent=True))
        objects: list[Resource] = []
        for name in names:
            fits = name.endswith(_SUFFIXES) or obj.get(*at, "disableExtensionFilter") is True
            if fits and globs.matches(name, include) and not globs.matches(name, exclude):
                with tree.recording(self.deployed):
                    objects += _manifests(folder.below(name))
        # A plugin may claim a folder by its files, without a word in the Application.
        if not objects and not obj.get(*at):
            for name in filter(_FOR_A_PLUGIN.search, names):
                message = f"{folder} holds no manifest, so a plugin must render {name}."
                raise InputError(f"{message} poolsync runs none. {_NO_PROGRAMS}")
        return _applied(Contents(objects, obj.text(*NAMESPACE)), self._replaced)


def identity_of(obj: Resource, namespace: str) -> Identity:
    return obj.kind, obj.namespace or namespace, obj.name


def _applied(contents: C, replaced: Replaced) -> C:
    """Without what Argo CD skips, or takes from a later file or source."""
    last = {(o.group, identity_of(o, contents.namespace)): o for o in contents.objects}

    def stays(obj: Resource) -> bool:
        identity = identity_of(obj, contents.namespace)
        if obj.get("metadata", "annotations", "argocd.argoproj.io/hook") == "Skip":
            return False
        if obj.name and last[obj.group, identity] is not obj:
            return False
        # To ask may render a chart out of turn, which only a pod or a list is worth.
        matters = re.search("containers|olerations|repoURL", str(obj.get("spec")))
        return not (obj.name and matters and identity in replaced())

    return replace(contents, objects=[*filter(stays, contents.objects)])


def _folder_of(source: ApplicationSource) -> Location:
    if source.folder is None:
        message = f"a chart takes no {source.tool} block. Remove it."
        raise InputError(message, source.obj.place(*source.at, source.tool))
    return source.folder


def _manifests(file: Location) -> Iterator[Resource]:
    if file.kind is not FileKind.FILE or _SKIP in (data := file.read()):
        return
    if file.path.endswith(".jsonnet"):
        raise InputError(f"{file} is Jsonnet, which poolsync does not run. {_NO_PROGRAMS}")
    try:
        yield from resources_in(file.documents(), file.read_only, file.files)
    except InputError:
        # Argo CD passes over other YAML, however broken it is.
        if file.path.endswith(".json") or all(word in data for word in _OF_A_MANIFEST):
            raise


def _settings(source: ApplicationSource, root: Resource) -> dict[str, Any]:
    """What `kustomize edit` writes. An image or a count replaces the folder's own of that name."""
    obj, at = source.obj, (*source.at, "kustomize")
    given = {key: obj.text(*at, key) for key in ("namespace", "namePrefix", "nameSuffix")}
    settings: dict[str, Any] = {key: text for key, text in given.items() if text}
    images = [_image(source.expanded(obj.text(*one))) for one in obj.each(*at, "images")]
    counts = [
        {"name": obj.required(*one, "name"), "count": int(count) if count.isdecimal() else count}
        for one in obj.each(*at, "replicas")
        for count in [obj.required(*one, "count")]
    ]
    for key, items in (("images", images), ("replicas", counts)):
        named = {item["name"] for item in items}
        kept = [root.get(*one) for one in root.each(key) if root.get(*one, "name") not in named]
        settings |= {key: [*kept, *items]} if items else {}
    if labels := obj.mapping(*at, "commonLabels"):
        selectors = obj.get(*at, "labelWithoutSelector") is not True
        label = {
            "pairs": {key: source.expanded(obj.text(*at, "commonLabels", key)) for key in labels},
            "includeSelectors": selectors,
            "includeTemplates": obj.get(*at, "labelIncludeTemplates") is True,
        }
        settings["labels"] = [*root.sequence("labels"), label]
    return settings


def _image(text: str) -> dict[str, Any]:
    """`[name=]image[:tag][@digest]`."""
    if not (found := _IMAGE.fullmatch(text)):
        raise InputError(f'"{text}" is not an image. Write it like name=image:tag.')
    old, new, tag, digest = found.groups()
    item = {"name": old or new, "newName": old and new, "newTag": tag, "digest": digest}
    return {key: value for key, value in item.items() if value and value != "*"}
