"""Tells which files are ways into a fleet's workloads, by their names and a glance at the text."""

import contextlib
import posixpath
import re
from collections.abc import Iterable
from enum import StrEnum
from typing import Final

from gitops.files.globs import YAML_SUFFIXES, find
from gitops.files.tree import FileKind, Tree, join
from gitops.model.errors import InputError

FILE_NAMES: Final = ("kustomization.yaml", "kustomization.yml", "Kustomization")

_SUFFIXES = (*YAML_SUFFIXES, "helmfile.yaml.gotmpl", "helmfile.yml.gotmpl")
_HELMFILE = re.compile(r"(^|/)helmfile(\.d/[^/]+|[^/]*)\.ya?ml(\.gotmpl)?$")
_KINDS = re.compile(rb"""kind(?<!\wkind)["']?[ \t]*:[ \t]*["']?(\w+)""")


class EntryKind(StrEnum):
    KUSTOMIZATION = "kustomization"
    COMPONENT = "kustomize component"
    FLUX = "Flux"
    ARGO = "Argo CD"
    HELMFILE = "helmfile"
    MANIFEST = "manifest"


def entry_kind(name: str, data: bytes) -> EntryKind | None:
    """Parses nothing, so it suits a scan of a whole repository."""
    kinds = {kind.decode() for kind in _KINDS.findall(data)} if b"kind" in data else set()
    if posixpath.basename(name) in FILE_NAMES and b"kustomize.toolkit.fluxcd.io/v" not in _head(
        data
    ):
        return EntryKind.COMPONENT if "Component" in kinds else EntryKind.KUSTOMIZATION
    if _is_helmfile(name, data):
        return EntryKind.HELMFILE
    if b"fluxcd." in data and kinds & {"HelmRelease", "Kustomization", "ResourceSet"}:
        return EntryKind.FLUX
    if b"argoproj.io/" in data and kinds & {"Application", "ApplicationSet"}:
        return EntryKind.ARGO
    return EntryKind.MANIFEST if kinds and b"apiVersion" in data else None


def _is_helmfile(name: str, data: bytes) -> bool:
    listing = re.search(rb"(?m)^(releases|helmfiles):", data)
    if not listing or re.search(rb"(?m)^kind:|^apiVersion:", data):
        return False
    return bool(_HELMFILE.search(name) or re.search(rb"(?m)^[-\s]+chart:|^helmfiles:", data))


def entry_kinds(tree: Tree, files: Iterable[str]) -> dict[str, EntryKind | None]:
    """Without the kustomize components, which deploy nothing by themselves."""
    kinds: dict[str, EntryKind | None] = dict.fromkeys(files)
    for file in kinds:
        with contextlib.suppress(InputError):  # Its source reports it.
            kinds[file] = entry_kind(file, tree.read(file))
    return {file: kind for file, kind in kinds.items() if kind is not EntryKind.COMPONENT}


def entry_files(tree: Tree, pattern: str) -> list[str]:
    """The files that a path under `manifests` names. A kustomization stands for its folder."""
    kustomizations: list[str] = []

    def prune(folder: str) -> bool:
        files = (join(folder, name) for name in FILE_NAMES)
        found = [f for f in files if tree.kind(f) is FileKind.FILE and _builds(tree, f)]
        kustomizations.extend(map(tree.resolve, found[:1]))
        return bool(found) or tree.kind(join(folder, "Chart.yaml")) is not None

    pattern = pattern.replace("\\", "/")
    if tree.kind(pattern) is FileKind.FOLDER and prune(pattern) and kustomizations:
        return kustomizations
    try:
        files = find(tree, pattern, _SUFFIXES, prune)
    except InputError as error:
        if error.place or not kustomizations:
            raise
        files = []
    # A glob that ends in a folder's name, or in *.yaml, enters the folder without asking.
    kustomizations += [f for f in files if posixpath.basename(f) in FILE_NAMES and _builds(tree, f)]
    built = tuple(join(posixpath.dirname(file), "") for file in kustomizations)
    return [*(file for file in files if not file.startswith(built)), *kustomizations]


def _builds(tree: Tree, file: str) -> bool:
    return entry_kind(file, tree.read(file)) in (EntryKind.KUSTOMIZATION, EntryKind.COMPONENT)


def _head(data: bytes) -> bytes:
    """The `apiVersion` of its own objects, and not that of a patch within them."""
    return b" ".join(re.findall(rb"(?m)^(?:\xef\xbb\xbf)?apiVersion:.*", data))
