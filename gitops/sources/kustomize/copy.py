"""Follows a kustomization through the tree, and writes a stage that refers to nothing outside."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from gitops.files.tree import FileKind, Tree
from gitops.model.edits import INSIDE, KeyPath
from gitops.model.errors import InputError, Place
from gitops.model.secrets import scrubbed
from gitops.sources.context import DOWNLOADED, SourceContext
from gitops.sources.helm.source import Installation
from gitops.sources.kustomize import fields
from gitops.sources.kustomize.charts import installation_of
from gitops.sources.kustomize.generators import generator
from gitops.sources.kustomize.remote import is_download, remote_base
from gitops.sources.kustomize.stage import Stage, StagedFile
from gitops.sources.locations import Location
from gitops.sources.provenance.resources import Resource, as_json, resources_in
from gitops.yamledit.documents import parse

_MOST_FILES = 20_000
_PATCHES = ("patchesStrategicMerge", "patches", "patchesJson6902")
_PATCHERS = ("PatchTransformer", "PatchJson6902Transformer")
_FILELESS = tuple(
    f"{name}Transformer"
    for name in (
        *("Annotations", "Hash", "ImageTag", "Label", "Namespace", "Prefix", "PrefixSuffix"),
        *("ReplicaCount", "SortOrder", "Suffix"),
    )
)


@dataclass(frozen=True, slots=True)
class Overlay:
    """What Flux or Argo CD writes into a kustomization before it is built."""

    owner: Resource
    at: KeyPath
    """Where the owner has `patches` and `components`."""
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Level:
    """One kustomization: the folder that its paths start from, and its folder on the stage."""

    folder: Location
    staged: str
    above: tuple[str, ...]


class Stager:
    """A copier of kustomizations, and of all that they name, onto a `Stage`."""

    def __init__(self, context: SourceContext, tree: Tree, rendered: Mapping[int, str]) -> None:
        """`rendered` gives the output of some charts, by their number, in place of Helm."""
        self.stage = Stage(context.renderer)
        self.charts: list[tuple[Place, Installation]] = []
        self._context, self._tree, self._rendered = context, tree, rendered

    def kustomization(
        self, folder: Location, obj: Resource, overlay: Overlay | None, above: tuple[str, ...] = ()
    ) -> str:
        """Stages everything in the order in which kustomize applies it."""
        if str(folder) in above:
            raise InputError(f"{folder} includes itself. Remove it from its own resources.")
        if len(self.stage.names) > _MOST_FILES:
            raise InputError(f"the build takes more than {_MOST_FILES:,} files. Split it.")
        level = _Level(folder, self.stage.folder(str(folder)), (*above, str(folder)))
        owners: list[tuple[Resource, KeyPath]] = [(obj, ())]
        owners += [(overlay.owner, overlay.at)] if overlay else []
        out = fields.picked(obj.body, *fields.PLAIN) | dict(overlay.settings if overlay else {})
        listed = (*obj.each("resources"), *obj.each("bases"))
        out["resources"] = [self._resource(level, obj, at) for at in listed]
        out["resources"] += [self._chart(level, obj, at) for at in obj.each("helmCharts")]
        for key in ("configMapGenerator", "secretGenerator"):
            out[key] = [self._generator(level, obj, at, key) for at in obj.each(key)]
        out["generators"] = [*self._plugins(level, obj, "generators")]
        out["components"] = [
            self._resource(level, owner, at)
            for owner, base in owners
            for at in owner.each(*base, "components")
            if not owner.get(*base, "ignoreMissingComponents") or folder.below(owner.text(*at)).kind
        ]
        for key in _PATCHES:
            if key == "patchesJson6902":
                self.stage.closing = not above
            stage = self._merge_patch if key == "patchesStrategicMerge" else self._patch
            out[key] = [stage(level, o, at) for o, base in owners for at in o.each(*base, key)]
        out["transformers"] = [*self._plugins(level, obj, "transformers")]
        out["replacements"] = self._replacements(level, obj)
        for key in ("configurations", "crds"):
            out[key] = [self._verbatim(level, obj, at) for at in obj.each(key)]
        if obj.get("openapi", "path"):
            out["openapi"] = {"path": self._verbatim(level, obj, ("openapi", "path"))}
        self.stage.entangled |= bool(obj.get("vars"))
        self.stage.files[f"{level.staged}/kustomization.yaml"] = StagedFile.of(out)
        return level.staged

    def output(self, text: str, name: str, owner: Resource, renderers: list[KeyPath]) -> str:
        """Stages what Helm printed, under the patches of Flux's post-renderers."""
        level = _Level(Location(self._tree), self.stage.folder(name), ())
        staged = self.stage.file(level.staged, name, self.stage.rendered(text, name, 0))
        patches = [
            {"path": self._inline_patch(level, owner, at)}
            if key == "patchesStrategicMerge"
            else self._patch(level, owner, at)
            for renderer in renderers
            for key in ("patches", "patchesStrategicMerge", "patchesJson6902")
            for at in owner.each(*renderer, "kustomize", key)
        ]
        images = [image for at in renderers for image in owner.sequence(*at, "kustomize", "images")]
        out = {"resources": [staged], "patches": patches, "images": images}
        self.stage.files[f"{level.staged}/kustomization.yaml"] = StagedFile.of(out)
        return level.staged

    def _locate(self, level: _Level, reference: str) -> Location:
        if base := remote_base(reference):
            return self._context.git(self._tree, base.url, base.ref).below(base.folder).existing()
        return level.folder.below(reference).existing()

    def _read(self, level: _Level, reference: str) -> tuple[bytes, Location]:
        if is_download(reference):
            data = self._context.download(self._tree, reference)
            folder, name = posixpath.split(scrubbed(reference))
            return data, Location(self._tree, name, label=folder, read_only=DOWNLOADED)
        file = self._locate(level, reference)
        return file.read(), file

    def _resource(self, level: _Level, obj: Resource, at: KeyPath) -> str:
        with obj.blaming(*at):
            reference = obj.required(*at)
            where = None if is_download(reference) else self._locate(level, reference)
            if where and where.kind is FileKind.FOLDER:
                return f"../{self._folder(level, where)}"
            data, file = self._read(level, reference)
            return self.stage.file(level.staged, str(file), self.stage.manifests(data, file))

    def _folder(self, level: _Level, folder: Location) -> str:
        if not (file := fields.file_in(folder)):
            raise InputError(f"{folder} holds no kustomization.yaml. Add one, or name its files.")
        return self.kustomization(folder, fields.read(file), None, level.above)

    def _chart(self, level: _Level, obj: Resource, at: KeyPath) -> str:
        number, name = len(self.charts), f"chart {obj.text(*at, 'name')}"
        with obj.blaming(*at):
            made = installation_of(self._context, self._tree, level.folder, obj, at)
            self.charts.append((obj.place(*at), made))
            if (text := self._rendered.get(number)) is None:
                text = made.render(self._context.renderer.helm)
        return self.stage.file(level.staged, name, self.stage.rendered(text, name, number))

    def _generator(self, level: _Level, obj: Resource, at: KeyPath, key: str) -> dict[str, Any]:
        def stage_file(reference: str) -> tuple[bytes, Location, str]:
            data, file = self._read(level, reference)
            return data, file, self.stage.file(level.staged, str(file), StagedFile(data))

        with obj.blaming(*at):
            return generator(self.stage, obj, at, stage_file, secret=key.lower().startswith("sec"))

    def _verbatim(self, level: _Level, obj: Resource, at: KeyPath) -> str:
        with obj.blaming(*at):
            data, file = self._read(level, obj.required(*at))
        return self.stage.file(level.staged, str(file), StagedFile(data))

    def _patch(self, level: _Level, obj: Resource, at: KeyPath) -> dict[str, Any]:
        with obj.blaming(*at):
            if isinstance(obj.get(*at), str):
                return {"path": self._merge_patch(level, obj, at)}
            patch = {key.casefold(): (*at, key) for key in obj.mapping(*at)}
            out = {key: obj.get(*patch[key]) for key in ("target", "options") if key in patch}
            inline = patch.get("patch") or patch.get("jsonop")
            if inline and obj.get(*inline):
                return out | {"path": self._inline_patch(level, obj, inline)}
            path = obj.required(*patch.get("path", (*at, "patch")))
            return out | {"path": self._patch_file(level, path)}

    def _merge_patch(self, level: _Level, obj: Resource, at: KeyPath) -> str:
        with obj.blaming(*at):
            inline = isinstance(obj.get(*at), dict)
            if inline or "\n" in (text := obj.required(*at)) or text.startswith("{"):
                return self._inline_patch(level, obj, at)
            return self._patch_file(level, text)

    def _patch_file(self, level: _Level, reference: str) -> str:
        data, file = self._read(level, reference)
        patch = self.stage.patch(data, str(file), file.read_only, file.files)
        return self.stage.file(level.staged, str(file), patch)

    def _inline_patch(self, level: _Level, obj: Resource, at: KeyPath) -> str:
        holder, name = obj.setter(*at), f"the patch at {obj.place(*at)}"
        text = obj.get(*at)
        if isinstance(text, str):
            holder = replace(holder, path=(*holder.path, INSIDE))
        data = text.encode(errors="replace") if isinstance(text, str) else as_json(text)
        patch = self.stage.patch(data, name, holder.read_only, obj.files, holder)
        return self.stage.file(level.staged, name, patch)

    def _replacements(self, level: _Level, obj: Resource) -> list[dict[str, Any]]:
        staged = []
        for at in obj.each("replacements"):
            self.stage.entangled = True
            entry = fields.known(obj, at, ("path", "source", "sourceValue", "targets"))
            if entry.get("path"):
                holder = Resource(entry, (obj.setter(*at),))
                entry["path"] = self._verbatim(level, holder, ("path",))
            staged.append(entry)
        return staged

    def _plugins(self, level: _Level, obj: Resource, key: str) -> Iterator[str]:
        for at in obj.each(key):
            with obj.blaming(*at):
                for config in self._configs(level, obj, at):
                    if (body := self._built_in(level, config)) is not None:
                        head = fields.picked(config.body, "apiVersion", "kind", "metadata")
                        name = str(config.place())
                        yield self.stage.file(level.staged, name, StagedFile.of(head | body))

    def _configs(self, level: _Level, obj: Resource, at: KeyPath) -> list[Resource]:
        if "\n" in (text := obj.required(*at)):
            holder = obj.setter(*at)
            inside = (replace(holder, path=(*holder.path, INSIDE)),)
            documents = parse(text.encode(errors="replace"), holder.document.file)
            return [replace(c, origins=inside) for c in resources_in(documents, None, obj.files)]
        if not is_download(text) and (folder := self._locate(level, text)).kind is FileKind.FOLDER:
            inner = Stager(self._context, self._tree, {})
            root = inner._folder(level, folder)
            return [config for config, _ in inner.stage.build(root, obj.place(*at))]
        data, file = self._read(level, text)
        return list(resources_in(parse(data, str(file)), file.read_only, file.files))

    def _built_in(self, level: _Level, config: Resource) -> dict[str, Any] | None:
        """The fields of a plugin's config, or None for one that cannot bear on a workload."""
        kind = config.kind if config.text("apiVersion") == "builtin" else None
        if kind in _FILELESS:
            return config.body
        if kind in _PATCHERS:
            return self._patch(level, config, ())
        if kind == "PatchStrategicMergeTransformer":
            listed = [*config.each("paths"), *([("patches",)] if config.get("patches") else [])]
            return {"paths": [self._merge_patch(level, config, at) for at in listed]}
        if kind == "ReplacementTransformer":
            return {"replacements": self._replacements(level, config)}
        if kind in ("ConfigMapGenerator", "SecretGenerator"):
            return self._generator(level, config, (), kind)
        if config.kind.lower() in ("ksops", "sopssecretgenerator"):
            return None
        raise InputError(
            f"{config.kind} is a plugin, and poolsync runs none. Commit what the kustomization "
            "builds, and list that under manifests in its place.",
            config.place(),
        )
