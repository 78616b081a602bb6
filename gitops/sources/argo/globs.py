"""Argo CD matches names with four libraries, whose wildcards differ."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from glob import has_magic

from gitops.files.tree import FileKind, join
from gitops.model.errors import InputError
from gitops.sources.locations import Location


def matches(name: str, glob: str) -> bool:
    """For `include` and `exclude`: a star crosses folders, and `{a,b}` is a choice."""
    return any(fnmatchcase(name, one) for one in _choices(glob))


def value_files(names: Iterable[str], glob: str) -> list[str]:
    """Only `**` crosses folders, and a folder's files come before those of its subfolders."""
    globs = [one.split("/") for one in _choices(glob)]
    found = (name for name in names if any(_steps_match(name.split("/"), one) for one in globs))
    return sorted(found, key=lambda name: (name.split("/")[:-1], name))


def folders(top: Location, glob: str) -> Iterator[str]:
    """For the git generator: a star stays in its folder, and hidden folders and links are left."""
    step, slash, rest = glob.partition("/")
    for name in top.tree.children(top.path):
        if _step_matches(name, step) and not name.startswith(".") and is_folder(top, name):
            below = folders(top.below(name), rest) if slash else [""]
            yield from (f"{name}{slash}{one}" for one in below)


def files(top: Location, glob: str) -> list[str]:
    """For the git generator, as git matches: a star crosses folders, and a folder is its files."""
    found = candidates(top, glob)
    return [name for name in found if fnmatchcase(name, glob) or name.startswith(f"{glob}/")]


def candidates(top: Location, glob: str) -> Iterator[str]:
    """The files below the part of a glob that has no wildcard, by their names from `top`."""
    steps = glob.split("/")
    fixed = next((n for n, one in enumerate(steps) if has_magic(one) or "{" in one), len(steps))
    start = top.below(name := "/".join(steps[:fixed]))
    if start.kind is FileKind.FOLDER:
        yield from (join(name, one) for one in walk(start, recurse=True))
    elif start.kind:
        yield name


def walk(folder: Location, *, recurse: bool, skip_absent: bool = False) -> Iterator[str]:
    """All but its folders, hidden names too. No link to a folder is entered."""
    for name in folder.tree.children(folder.path):
        if not is_folder(folder, name):
            yield name
        elif recurse and not (skip_absent and folder.below(name).absent):
            below = walk(folder.below(name), recurse=True, skip_absent=skip_absent)
            yield from (f"{name}/{one}" for one in below)


def is_folder(parent: Location, name: str) -> bool:
    """And not a link to one."""
    try:
        child = parent.below(name)
    except InputError:
        return False  # A link that leads outside is reported when it is read.
    return child.kind is FileKind.FOLDER and child.path == join(parent.path, name)


def _choices(glob: str) -> Iterator[str]:
    if choice := re.search(r"\{([^{}]*)\}", glob):
        for one in choice[1].split(","):
            yield from _choices(f"{glob[: choice.start()]}{one}{glob[choice.end() :]}")
    else:
        yield glob


def _step_matches(name: str, glob: str) -> bool:
    return fnmatchcase(name, glob.replace("[^", "[!"))


def _steps_match(names: Sequence[str], globs: Sequence[str]) -> bool:
    if not names or not globs:
        return not names and not any(glob != "**" for glob in globs)
    if globs[0] == "**":
        return _steps_match(names, globs[1:]) or _steps_match(names[1:], globs)
    return _step_matches(names[0], globs[0]) and _steps_match(names[1:], globs[1:])
