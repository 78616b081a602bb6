"""Finds the files that a path, a folder or a glob in the config names."""

import posixpath
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from glob import has_magic

from gitops.files.tree import FileKind, Tree, join
from gitops.model.errors import InputError, Place, did_you_mean

YAML_SUFFIXES = (".yaml", ".yml", ".json")


def find(
    tree: Tree,
    pattern: str,
    suffixes: tuple[str, ...] = YAML_SUFFIXES,
    prune: Callable[[str], bool] = lambda _: False,
    links: tuple[str, ...] = (),
) -> list[str]:
    """The resolved names of the files, each once. To name none is an error.

    A file that the pattern names outright is taken whatever it is called. Folders and wildcards
    give the files with these suffixes, and pass over hidden names and folders that `prune` picks.
    A link whose name ends in one of `links` is named by where it stands, and not where it leads.
    """

    def resolved(name: str) -> str:
        folder, base = posixpath.split(name)
        return join(tree.resolve(folder or "."), base) if _ends(name, links) else tree.resolve(name)

    pattern = pattern.replace("\\", "/")
    if tree.kind(pattern) is FileKind.FILE:
        return [resolved(pattern)]

    def skip(name: str) -> bool:
        if posixpath.basename(name).startswith("."):
            return True
        return prune(name) if _is_folder(tree, name, suffixes) else not _ends(name, suffixes)

    literal = tree.kind(pattern) is FileKind.FOLDER or not has_magic(pattern)
    matches = [pattern] if literal else _expand(tree, ".", pattern.split("/"), skip)
    files: list[str] = []
    for match in matches:
        if (kind := tree.kind(match)) is FileKind.FOLDER:
            files += tree.walk(match, skip)
        elif kind is not None:
            files.append(match)
    if not files:
        raise InputError(_why_nothing(tree, pattern, suffixes, literal))
    if broken := next((file for file in files if tree.kind(file) is None), None):
        raise InputError("this link leads to no file. Mend it, or remove it.", Place(broken))
    return list(dict.fromkeys(map(resolved, files)))


def missing(tree: Tree, name: str) -> str:
    """Says that a path does not exist, and which one was probably meant."""
    hint = meant(tree, name) or "Paths are relative to the folder of poolsync.yaml."
    return f"{name} does not exist. {hint}"


def meant(tree: Tree, name: str) -> str | None:
    """Suggests the nearest name in the same folder, if any is near."""
    folder, base = posixpath.split(name.rstrip("/"))
    there = tree.children(folder or ".") if tree.kind(folder or ".") is FileKind.FOLDER else ()
    return did_you_mean(base, there)


def _ends(name: str, suffixes: tuple[str, ...]) -> bool:
    return name.lower().endswith(suffixes)


def _is_folder(tree: Tree, name: str, suffixes: tuple[str, ...]) -> bool:
    try:
        return tree.kind(name) is FileKind.FOLDER
    except InputError:
        # A README that links outside is nobody's input. A link without a suffix may be a folder.
        if posixpath.splitext(name)[1] and not _ends(name, suffixes):
            return False
        raise


def _expand(tree: Tree, at: str, steps: list[str], skip: Callable[[str], bool]) -> Iterator[str]:
    if not steps:
        yield at
        return
    step, *rest = steps
    if not has_magic(step):
        yield from _expand(tree, join(at, step) if step else at, rest, skip)
    elif tree.kind(at) is FileKind.FOLDER and step == "**":
        folders = {at}
        for file in tree.walk(at, skip):
            while len(file := posixpath.dirname(file)) > len(at.removeprefix(".")):
                folders.add(file)
        for folder in sorted(folders):
            yield from _expand(tree, folder, rest, skip)
    elif tree.kind(at) is FileKind.FOLDER:
        for child in tree.children(at):
            if fnmatchcase(child, step) and not skip(join(at, child)):
                yield from _expand(tree, join(at, child), rest, skip)


def _why_nothing(tree: Tree, pattern: str, suffixes: tuple[str, ...], literal: bool) -> str:
    if not literal:
        return f"{pattern} matches no file. Correct the glob, or remove it."
    if tree.kind(pattern) is None:
        return missing(tree, pattern)
    return (
        f"{pattern} holds no file that ends in {', '.join(suffixes)}. Add one, or remove the path."
    )
