"""Resolves a reference to one of Flux's sources: a repository, a registry or an artifact."""

import posixpath
import re
from dataclasses import dataclass
from functools import partial
from typing import Final

from gitops.files.tree import Tree
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError
from gitops.model.secrets import scrubbed
from gitops.render.pull import ChartRef
from gitops.repo.versions import is_range
from gitops.sources.context import SourceContext
from gitops.sources.flux.artifact import Artifact, within
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Build, ResourceIndex
from gitops.sources.provenance.resources import Identity, Resource

BOOTSTRAP: Final = ("GitRepository", "flux-system")
"""Flux's installers make this one for the fleet's own repository, often outside git."""
THIS_REPOSITORY: Final = ("metadata", "annotations", "poolsync.dev/this-repository")
"""Set on the source of a FluxInstance that syncs these very files."""


def referred(obj: Resource, at: KeyPath) -> Identity:
    namespace = obj.text(*at, "namespace") or obj.namespace
    return obj.text(*at, "kind"), namespace, obj.text(*at, "name")


def follows_a_branch(source: Resource) -> bool:
    field, ref = _git_ref(source)
    return field == "branch" or ref.startswith("refs/heads/")


def _git_ref(source: Resource) -> tuple[str, str]:
    """The field of a GitRepository's `ref` that wins, and its value."""
    for field in ("commit", "name", "tag", "semver", "branch"):
        if ref := source.text("spec", "ref", field):
            return field, f"refs/tags/{ref}" if field == "tag" else ref
    return "branch", "master"


@dataclass(frozen=True, slots=True)
class SourceResolver:
    """A resolver of the `sourceRef`s and other references in the objects of one build."""

    context: SourceContext
    index: ResourceIndex
    near: Build
    tree: Tree
    marked: bool = False
    """Whether objects are found with markers in place of their guessed values."""

    def find(self, identity: Identity) -> Resource | None:
        ref = self.index.find(identity, self.near)
        found = ref.resolve(self.tree) if ref else None
        return found.marked if found and self.marked else found

    def source(self, obj: Resource, at: KeyPath) -> Resource:
        obj.required(*at, "name")
        kind, namespace, name = identity = referred(obj, at)
        if (found := self.find(identity)) is None:
            raise InputError(
                f"{obj} needs {kind} {namespace}/{name}, which is in none of the manifests. List "
                f"its file under manifests, or name a local copy under mirrors as {kind}/{name}.",
                obj.place(*at),
            )
        return found

    def copy(self, obj: Resource, at: KeyPath) -> Location | None:
        """The mirror of a source by its kind and name, which serves even if git lacks it."""
        kind, _, name = referred(obj, at)
        return self.context.mirror(self.tree, f"{kind}/{name}")

    def path(self, obj: Resource, at: KeyPath, path: str, depth: int = 0) -> Location:
        """A path within the source that `obj` refers to at `at`."""
        path = posixpath.normpath(f"/{path}").lstrip("/") or "."
        kind, _, name = identity = referred(obj, at)
        top = self.copy(obj, at)
        if not self.index.find(identity, self.near) and (top or (kind, name) == BOOTSTRAP):
            return Artifact(top or Location.own(self.tree)).at(path)
        source = self.source(obj, at)
        if depth > 8:
            raise InputError(f"{source} is made from itself.", source.place())
        with source.blaming("spec", "url"):
            if not top and source.get(*THIS_REPOSITORY) is True:
                top = Location.own(self.tree)
            if not top and source.kind == "ArtifactGenerator":
                return self._in_artifact(source, name, path, depth)
            if not top and kind == "GitRepository":
                top = self._in_git(source)
            url = source.text("spec", "url")
            if top := top or (self.context.mirror(self.tree, url) if url else None):
                return self._artifact(source, top, depth).at(path)
        # Each tenant may have a source of this name, so the URL is the better key.
        key = scrubbed(url) if url and "${" not in url else f"{kind}/{name}"
        raise InputError(
            f"poolsync reads no files from {source}. Name a local copy under mirrors as "
            f"{key}, or . if it is built from this repository.",
            source.place(),
        )

    def chart(self, obj: Resource, at: KeyPath) -> Location | ChartRef:
        """The chart that the spec of a HelmChart, at `at`, names."""
        name, reference = obj.required(*at, "chart"), (*at, "sourceRef")
        if obj.text(*reference, "kind") != "HelmRepository":
            return self.path(obj, reference, name)
        version = obj.text(*at, "version") or None
        kind, _, repository = referred(obj, reference)
        local = ChartRef(f"{kind}/{repository}", name, version)
        if self.context.mirrors.chart(self.tree, local):
            return local
        return ChartRef(self.source(obj, reference).required("spec", "url"), name, version)

    def _artifact(self, source: Resource, top: Location, depth: int) -> Artifact:
        includes = {}
        for at in source.each("spec", "include"):
            name, start = source.required(*at, "repository", "name"), source.text(*at, "fromPath")
            naming = source.with_body({**source.body, "ref": {"kind": source.kind, "name": name}})
            included = partial(self.path, naming, ("ref",), start, depth + 1)
            includes[source.text(*at, "toPath") or name] = included
        folders = map(str, source.sequence("spec", "sparseCheckout"))
        sparse = tuple(folder.removeprefix("./") for folder in folders)
        return Artifact(top, source.text("spec", "ignore"), sparse, includes)

    def _in_git(self, source: Resource) -> Location:
        url, (field, ref) = source.required("spec", "url"), _git_ref(source)
        # A mirror is named by the ref as it is written.
        if field == "semver" and not self.context.mirrors.path(url, ref):
            ref = ref if is_range(ref) else f"={ref}"
        return self.context.git(self.tree, url, ref)

    def _in_artifact(self, generator: Resource, name: str, path: str, depth: int) -> Location:
        """An artifact is made of copies. The last that brings the path says where it is from."""
        aliases = {generator.text(*at, "alias"): at for at in generator.each("spec", "sources")}
        artifacts = generator.each("spec", "artifacts")
        artifact = next(at for at in artifacts if generator.text(*at, "name") == name)
        found = []
        for at in generator.each(*artifact, "copy"):
            alias, _, origin = generator.text(*at, "from").removeprefix("@").partition("/")
            target = generator.text(*at, "to").partition("/")[2]
            folder, *glob = re.split(r"[^/]*[*?\[{]", origin, maxsplit=1)
            if not glob and (not target or target.endswith("/")):
                target = posixpath.join(target, posixpath.basename(folder.rstrip("/")))
            rest = within(path, target)
            if rest is None and within(target, path) is not None:
                rest = posixpath.relpath(f"/{path}", f"/{target}")
                if len(generator.each(*artifact, "copy")) > 1 or within(target, path) == "":
                    continue
                rest = ""
            if rest is not None and alias in aliases:
                inner = posixpath.join(folder, rest)
                found.append(self.path(generator, aliases[alias], inner, depth + 1))
        present = [where for where in found if where.kind]
        if len(present) == 1:
            return present[0]
        raise InputError(
            f"{path} in artifact {name} is not the copy of one folder, so poolsync cannot follow "
            f"it. Name a local copy under mirrors as ExternalArtifact/{name}.",
            generator.place(*artifact),
        )
