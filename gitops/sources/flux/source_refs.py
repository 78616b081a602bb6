"""Resolves a reference to one of Flux's sources: a repository, a registry or an artifact."""

import posixpath
import re
from dataclasses import dataclass
from typing import Final

from gitops.files.tree import Tree
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError
from gitops.render.pull import Remote
from gitops.sources.context import Surroundings
from gitops.sources.locations import Location
from gitops.sources.provenance.builds import Bundle, Directory
from gitops.sources.provenance.resources import Identity, Item

BOOTSTRAP: Final = ("GitRepository", "flux-system")
"""Flux's installers make this one for the fleet's own repository, often outside git."""


def referred(item: Item, at: KeyPath, kind: str = "") -> Identity:
    namespace = item.text(*at, "namespace") or item.namespace
    return item.text(*at, "kind") or kind, namespace, item.text(*at, "name")


@dataclass(frozen=True, slots=True)
class Origins:
    around: Surroundings
    directory: Directory
    near: Bundle
    tree: Tree
    inputs: set[str]

    def find(self, identity: Identity) -> Item | None:
        handle = self.directory.find(identity, self.near)
        return handle.item(self.tree, self.inputs) if handle else None

    def source(self, item: Item, at: KeyPath) -> Item:
        item.required(*at, "name")
        kind, namespace, name = identity = referred(item, at)
        if (found := self.find(identity)) is None:
            raise InputError(
                f"{item} needs {kind} {namespace}/{name}, which is in none of the manifests. List "
                f"its file under manifests, or name a local copy under mirrors as {kind}/{name}.",
                item.place(*at),
            )
        return found

    def copy(self, item: Item, at: KeyPath) -> Location | None:
        """The mirror of a source by its kind and name, which serves even if git lacks it."""
        kind, _, name = referred(item, at)
        return self.around.repositories.mirror(self.tree, f"{kind}/{name}", "", self.around.mirrors)

    def path(self, item: Item, at: KeyPath, path: str, depth: int = 0) -> Location:
        """A path within the source that `item` refers to at `at`."""
        path = posixpath.normpath(f"/{path}").lstrip("/") or "."
        kind, _, name = identity = referred(item, at)
        if copy := self.copy(item, at):
            return copy.below(path)
        if (kind, name) == BOOTSTRAP and not self.find(identity):
            return Location.own(self.tree).below(path)
        source = self.source(item, at)
        if depth > 8:
            raise InputError(f"{source} is made from itself.", source.place())
        try:
            if kind == "GitRepository":
                return self._in_git(source, path, depth)
            if source.kind == "ArtifactGenerator":
                return self._in_artifact(source, name, path, depth)
            url, mirrors = source.text("spec", "url"), self.around.mirrors
            if url and (copy := self.around.repositories.mirror(self.tree, url, "", mirrors)):
                return copy.below(path)
        except InputError as error:
            raise error.at(source.place("spec", "url")) from None
        raise InputError(
            f"poolsync reads no files from {source}. Name a local copy under mirrors as "
            f"{kind}/{name}, or . if it is built from this repository.",
            item.place(*at),
        )

    def chart(self, item: Item, at: KeyPath) -> Location | Remote:
        """The chart that the spec of a HelmChart, at `at`, names."""
        name, reference = item.required(*at, "chart"), (*at, "sourceRef")
        if item.text(*reference, "kind") != "HelmRepository":
            return self.path(item, reference, name)
        version = item.text(*at, "version") or None
        kind, _, repository = referred(item, reference)
        if self.around.mirrors.chart(
            self.tree, local := Remote(f"{kind}/{repository}", name, version)
        ):
            return local
        return Remote(self.source(item, reference).required("spec", "url"), name, version)

    def _in_git(self, source: Item, path: str, depth: int) -> Location:
        for at in source.each("spec", "include"):
            name = source.text(*at, "repository", "name")
            if (rest := _below(path, source.text(*at, "toPath") or name)) is not None:
                body = {"ref": {"kind": "GitRepository", "name": name}, **source.body}
                inner = posixpath.join(source.text(*at, "fromPath"), rest)
                return self.path(source.with_body(body), ("ref",), inner, depth + 1)
        refs = {key: source.text("spec", "ref", key) for key in ("commit", "name", "semver")}
        tag, branch = source.text("spec", "ref", "tag"), source.text("spec", "ref", "branch")
        ref = next(filter(None, refs.values()), "") or (tag and f"refs/tags/{tag}") or branch
        return self.around.git(self.tree, source.required("spec", "url"), ref).below(path)

    def _in_artifact(self, generator: Item, name: str, path: str, depth: int) -> Location:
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
            rest = _below(path, target)
            if rest is None and _below(target, path) is not None:
                rest = posixpath.relpath(f"/{path}", f"/{target}")
                if len(generator.each(*artifact, "copy")) > 1 or _below(target, path) == "":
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


def _below(path: str, folder: str) -> str | None:
    rest = posixpath.relpath(f"/{path}", f"/{folder.lstrip('/')}")
    return None if rest.partition("/")[0] == ".." else rest
