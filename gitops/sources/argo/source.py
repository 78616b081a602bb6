"""One source of an Application, as the repo server sees it: its files, its tool, its variables."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, Final

from gitops.files.tree import FileKind, Tree
from gitops.model.edits import KeyPath, placed
from gitops.model.errors import InputError, suggest
from gitops.model.wording import listed
from gitops.render.pull import ChartRef
from gitops.repo.fetched import prefixed
from gitops.repo.versions import TagRange, is_range
from gitops.sources.argo.overrides import origins_of, patched
from gitops.sources.argo.templates import UNFILLED
from gitops.sources.context import SourceContext, refuse_placeholder
from gitops.sources.kustomize import fields
from gitops.sources.locations import Location
from gitops.sources.provenance.resources import Identity, Origin, Resource, why_read_only

Replaced = Callable[[], Collection[Identity]]
"""Gives the objects that the Application's later sources make."""

NAMESPACE: Final = ("spec", "destination", "namespace")
_GIVE_URL = "Give it one under applicationSets in poolsync.yaml."
_DRY_SOURCE = ("spec", "sourceHydrator", "drySource")
_TOOLS = ("helm", "kustomize", "directory", "plugin")
_VARIABLE = re.compile(r"\$(?:\$|\{(\w+)\}|([A-Za-z_]\w*|\d))")
_COMMIT = "a" * 40
"""The commit is not known before it is made, so no file can be named after it."""


def sources_of(obj: Resource) -> list[KeyPath]:
    if obj.mapping(*_DRY_SOURCE):
        return [_DRY_SOURCE]
    if several := obj.each("spec", "sources"):
        return several
    if not obj.mapping("spec", "source"):
        raise InputError(f"{obj} has no spec.source or spec.sources. Add one.", obj.place("spec"))
    return [("spec", "source")]


def only_lends_files(obj: Resource, at: KeyPath) -> bool:
    deploys = obj.get(*at, "path") or obj.get(*at, "chart") or _in_registry(obj, at)
    return bool(obj.get(*at, "ref")) and not deploys


@dataclass(frozen=True, slots=True)
class ApplicationSource:
    """An item of `spec.sources`, or `spec.source`, at one tree."""

    context: SourceContext
    tree: Tree
    obj: Resource
    """The Application, with what the folder's `.argocd-source.yaml` files override."""
    at: KeyPath
    folder: Location | None
    """None for a chart that is pulled."""

    @classmethod
    def of(
        cls, context: SourceContext, tree: Tree, obj: Resource, at: KeyPath
    ) -> "ApplicationSource":
        _refuse_plugin(obj, at)
        obj = obj if at == _DRY_SOURCE else _without_idle_blocks(obj, at)
        if (folder := _folder(context, tree, obj, at)) is not None:
            # The last is for an Application outside Argo CD's own namespace.
            for suffix in ("", f"-{obj.name}", f"-{obj.namespace}_{obj.name}"):
                obj = _overridden(obj, at, folder.below(f".argocd-source{suffix}.yaml"))
            _refuse_plugin(obj, at)
        return cls(context, tree, obj, at, folder)

    @property
    def tool(self) -> str:
        """The block that it has, or else the one that its files call for."""
        blocks = [tool for tool in _TOOLS if self.obj.get(*self.at, tool) is not None]
        if len(blocks) > 1:
            message = f"{self.obj} has {listed(blocks)}, and Argo CD takes only one. Keep that."
            raise InputError(message, self.obj.place(*self.at, blocks[1]))
        if blocks or self.folder is None:
            return blocks[0] if blocks else "helm"
        if fields.file_in(self.folder):
            return "kustomize"
        return "helm" if self.folder.below("Chart.yaml").kind else "directory"

    @property
    def remote(self) -> ChartRef:
        url = self.obj.required(*self.at, "repoURL")
        version = self.obj.text(*self.at, "targetRevision")
        if not _in_registry(self.obj, self.at):
            # Argo CD writes a Helm registry without its scheme.
            repository = url if "://" in url else f"oci://{url}"
            return ChartRef(repository, self.obj.text(*self.at, "chart"), version or None)
        if not version or is_range(version):
            newest = TagRange(version) if version else None
            return replace(ChartRef.of_reference(url, version or None), choose=newest)
        return ChartRef.tagged(url, version)

    def referred(self, name: str) -> KeyPath | None:
        """The source that a path such as `$values/a.yaml` starts from."""
        alias = name.partition("/")[0]
        refs = {f"${self.obj.text(*at, 'ref')}": at for at in sources_of(self.obj)}
        refs.pop("$", None)
        if alias in refs or not re.fullmatch(r"\$(?!ARGOCD_APP_)[-\w]+", alias):
            return refs.get(alias)
        # Argo CD takes it for a variable that is not set, and starts at the repository's root.
        if self.folder and self.folder.top.below(self.expanded(name).lstrip("/")).kind:
            return None
        hint = suggest(alias, refs) if refs else f"Add a source with `ref: {alias[1:]}`."
        raise InputError(f"no source is called {alias[1:]}. {hint}")

    def repository(self, at: KeyPath) -> Location:
        return _repository(self.context, self.tree, self.obj, at)

    def expanded(self, text: str) -> str:
        """With the build environment filled in. Any other `${VAR}` may be another tool's."""
        known = {name: self.obj.text(*at) for name, at in self._variables.items()}
        known["ARGOCD_APP_PROJECT_NAME"] = self.obj.text("spec", "project") or "default"
        revision = _COMMIT if self.folder else self.obj.text(*self.at, "targetRevision")
        for suffix, length in (("", None), ("_SHORT", 7), ("_SHORT_8", 8)):
            known[f"ARGOCD_APP_REVISION{suffix}"] = revision[:length]

        def value(found: re.Match[str]) -> str:
            braced, bare = found.groups()
            return known.get(braced, found[0]) if braced else known.get(bare, "") if bare else "$"

        return _VARIABLE.sub(value, text)

    def fields_in(self, text: str) -> list[KeyPath]:
        """The fields of the Application that the variables in `text` stand for."""
        names = (braced or bare for braced, bare in _VARIABLE.findall(text))
        return [self._variables[name] for name in names if name in self._variables]

    @property
    def _variables(self) -> dict[str, KeyPath]:
        return {
            "ARGOCD_APP_NAME": ("metadata", "name"),
            "ARGOCD_APP_NAMESPACE": NAMESPACE,
            "ARGOCD_APP_PROJECT_NAME": ("spec", "project"),
            "ARGOCD_APP_SOURCE_PATH": (*self.at, "path"),
            "ARGOCD_APP_SOURCE_REPO_URL": (*self.at, "repoURL"),
            "ARGOCD_APP_SOURCE_TARGET_REVISION": (*self.at, "targetRevision"),
        }


def _refuse_plugin(obj: Resource, at: KeyPath) -> None:
    if obj.get(*at, "plugin") is not None:
        raise InputError(
            "this source is rendered by a plugin, and poolsync runs none. Commit what it renders, "
            "and list that under manifests.",
            obj.place(*at, "plugin"),
        )


def _in_registry(obj: Resource, at: KeyPath) -> bool:
    return obj.text(*at, "repoURL").startswith("oci://")


def _repository(context: SourceContext, tree: Tree, obj: Resource, at: KeyPath) -> Location:
    with obj.blaming(*at, "repoURL"):
        url = obj.required(*at, "repoURL")
        if not context.mirrors.path(url) and (tag := re.search(UNFILLED, url)):
            raise InputError(f"{tag[0]} names the repository, and has no value. {_GIVE_URL}")
        ref = prefixed(obj.text(*at, "tagPrefix"), obj.text(*at, "targetRevision"))
        return context.git(tree, url, ref)


def _folder(context: SourceContext, tree: Tree, obj: Resource, at: KeyPath) -> Location | None:
    path = obj.text(*at, "path").strip("/")
    if _in_registry(obj, at):
        url, blocks = obj.text(*at, "repoURL"), (obj.get(*at, tool) for tool in _TOOLS[1:3])
        copy = context.mirror(tree, url)
        files = copy and copy.kind is FileKind.FOLDER and not copy.below("Chart.yaml").kind
        if not files and path in ("", ".") and not any(blocks):
            return None
        if not copy:
            message = (
                f"{url} holds files, and poolsync pulls only charts. Name a copy under mirrors."
            )
            raise InputError(message, obj.place(*at, "repoURL"))
    elif obj.get(*at, "chart"):
        return None
    top = _repository(context, tree, obj, at)
    with obj.blaming(*at, "path"):
        refuse_placeholder(path)
        return top.below(path).as_folder()


def _without_idle_blocks(obj: Resource, at: KeyPath) -> Resource:
    """Argo CD drops a block that says nothing, such as `directory: {recurse: false}`."""

    def speaks(key: str, value: Any) -> bool:
        if key == "jsonnet" and isinstance(value, dict):
            return any(value.values())
        return bool(value) or (key == "valuesObject" and value is not None)

    body = obj.body
    for tool in _TOOLS[:3]:
        if not any(speaks(*field) for field in obj.mapping(*at, tool).items()):
            body = placed(body, (*at, tool), None)
    return obj.with_body(body)


def _overridden(obj: Resource, at: KeyPath, file: Location) -> Resource:
    if file.kind is not FileKind.FILE:
        return obj
    document, *_ = documents = file.documents()
    if not isinstance(document.value, dict | None):
        raise InputError("this must be a mapping, as an Application's source is.", document.place())
    # Only the tools' options can be overridden, and a null removes none of them.
    patch = {
        tool: {key: value for key, value in block.items() if value is not None}
        for tool in _TOOLS
        if isinstance(block := document.get((tool,)), dict)
    }
    read_only = why_read_only(documents, file.read_only)
    origins = origins_of(patch, lambda path: Origin(document, path, read_only=read_only), at)
    body = placed(obj.body, at, patched(obj.mapping(*at), patch))
    return replace(obj, body=body, origins=(*obj.origins, *origins), files=obj.files | file.files)
