"""Finds the files to start from that a path under `manifests` names."""

import contextlib
import posixpath
from collections.abc import Iterable

from gitops.files.globs import YAML_SUFFIXES, find
from gitops.files.tree import FileKind, Tree, join
from gitops.model.errors import InputError
from gitops.sources.kinds import KUSTOMIZATION_FILES, SourceKind, kind_of_file

_SUFFIXES = (*YAML_SUFFIXES, ".yaml.gotmpl", ".yml.gotmpl")


def kinds_of(tree: Tree, files: Iterable[str]) -> dict[str, SourceKind]:
    """Without the kustomize components, which deploy nothing by themselves."""
    kinds = dict.fromkeys(files, SourceKind.MANIFEST)
    for file in kinds:
        with contextlib.suppress(InputError):  # Its source reports it.
            kinds[file] = kind_of_file(file, tree.read(file)) or SourceKind.MANIFEST
    return {file: kind for file, kind in kinds.items() if kind is not SourceKind.COMPONENT}


def entry_files(tree: Tree, pattern: str) -> list[str]:
    """The files that a path under `manifests` names. A kustomization stands for its folder."""
    kustomizations: list[str] = []
    absent: list[str] = []

    def prune(folder: str) -> bool:
        if tree.lacks(folder):
            absent.append(folder)
            return True
        files = (join(folder, name) for name in KUSTOMIZATION_FILES)
        found = [f for f in files if tree.kind(f) is FileKind.FILE and _builds(tree, f)]
        kustomizations.extend(map(tree.resolve, found[:1]))
        return bool(found) or tree.kind(join(folder, "Chart.yaml")) is not None

    pattern = pattern.replace("\\", "/")
    if tree.kind(pattern) is FileKind.FOLDER and prune(pattern) and kustomizations:
        return kustomizations
    try:
        files = find(tree, pattern, _SUFFIXES, prune)
    except InputError as error:
        if error.place or not (kustomizations or absent):
            raise
        files = []
    files = [file for file in files if file == pattern or not _is_other_template(tree, file)]
    # A glob that ends in a folder's name, or in *.yaml, enters the folder without asking.
    kustomizations += [f for f in files if _builds(tree, f)]
    built = tuple(join(posixpath.dirname(file), "") for file in kustomizations)
    return [*(file for file in files if not file.startswith(built)), *kustomizations]


def _is_other_template(tree: Tree, file: str) -> bool:
    """A template of values is its release's to report, and a helmfile's own is an entry point."""
    if not file.endswith(".gotmpl"):
        return False
    return kind_of_file(file, tree.read(file)) is not SourceKind.HELMFILE


def _builds(tree: Tree, file: str) -> bool:
    if posixpath.basename(file) not in KUSTOMIZATION_FILES:
        return False
    return kind_of_file(file, tree.read(file)) in (SourceKind.KUSTOMIZATION, SourceKind.COMPONENT)
