"""Finds Terraform's files, and the files that they name, without parsing any."""

import contextlib
import posixpath
import re
from collections.abc import Collection, Iterable
from functools import partial
from typing import Final

from gitops.files.exclusions import left_out_by
from gitops.files.globs import find
from gitops.files.tree import FileKind, Tree, join
from gitops.model.errors import InputError
from gitops.terraform import CODE_SUFFIXES, SUFFIXES, VARIABLE_SUFFIXES

_OWNING_FILES: Final = ("Chart.yaml", "kustomization.yaml", "kustomization.yml", "Kustomization")
_READS: Final = re.compile(r'\b(?:template)?file\(\s*"(?:\$\{path\.\w+\}/)?([^"$\n]+)"')


def listed_files(
    tree: Tree, patterns: Iterable[str], errors: list[InputError] | None = None
) -> dict[str, bool]:
    """Each with whether a pattern names it outright. A pattern after `!` leaves files out.

    `errors` gains the files that stopped a search. To find none is no error here.
    """
    patterns, found = list(patterns), dict[str, bool]()
    left_out = left_out_by(tree, patterns, SUFFIXES, CODE_SUFFIXES)

    def prune(pattern: str, folder: str) -> bool:
        if tree.resolve(folder) in left_out:
            return True
        # What lies below a chart or a kustomization is that one's own, and may be absent.
        owners = (join(posixpath.dirname(folder), name) for name in _OWNING_FILES)
        return not pattern.endswith(SUFFIXES) and any(map(tree.kind, owners))

    for pattern in (pattern for pattern in patterns if not pattern.startswith("!")):
        try:
            named = find(tree, pattern, SUFFIXES, partial(prune, pattern), CODE_SUFFIXES)
            files = [file for file in named if file.endswith(SUFFIXES)]
            outright = tree.kind(pattern) is FileKind.FILE
            found |= {file: outright or found.get(file, False) for file in files}
        except InputError as error:
            if error.place and errors is not None:
                errors.append(error)
    kept = [file for file in found if not is_among(tree, file, left_out)]
    return {file: found[file] for file in without_link_targets(tree, kept)}


def is_among(tree: Tree, file: str, left_out: Collection[str]) -> bool:
    """A link goes with the shared code that it leads to, but not with another root module."""
    target = tree.resolve(file)
    return file in left_out or (target in left_out and not _has_variables_beside(tree, target))


def without_link_targets(tree: Tree, files: list[str]) -> list[str]:
    """A link is code of its own folder. A folder that only holds what links lead to is no root."""
    code = [file for file in files if file.endswith(CODE_SUFFIXES)]
    targets = {target for file in code if (target := tree.resolve(file)) != file}
    roots = {posixpath.dirname(f) for f in files if f.endswith(SUFFIXES) and f not in targets}
    roots |= {posixpath.dirname(f) for f in targets & {*files} if _has_variables_beside(tree, f)}
    return [file for file in files if file not in targets or posixpath.dirname(file) in roots]


def _has_variables_beside(tree: Tree, file: str) -> bool:
    names = tree.children(posixpath.dirname(file) or ".")
    return any(name.endswith(VARIABLE_SUFFIXES) for name in names)


def named_files(tree: Tree, folder: str, code: str) -> set[str]:
    """Those that `file` and `templatefile` are given by a plain path, in code of this folder."""
    files = set()
    for path in _READS.findall(code):
        with contextlib.suppress(InputError):
            files.add(tree.resolve(join(folder, path)))
    return files
