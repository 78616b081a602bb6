"""Finds the root modules among some listed files, and gives each the values of its .tfvars."""

import posixpath
import re
from collections.abc import Collection
from functools import partial
from typing import Any, Final

from gitops.files.encryption import is_encrypted
from gitops.model.errors import InputError
from gitops.model.grouping import grouped
from gitops.model.wording import listed
from gitops.terraform import CODE_SUFFIXES, VARIABLE_SUFFIXES
from gitops.terraform.files import ModuleFiles
from gitops.terraform.modules import Module, ModuleInputs
from gitops.terraform.values import unset

_AUTOMATIC: Final = re.compile(r"(?:(?:^|/)terraform|\.auto)\.tfvars(?:\.json)?$")


def root_modules(
    files: ModuleFiles, paths: list[str], named: Collection[str], worth_parsing: re.Pattern[str]
) -> tuple[list[Module], list[InputError], list[str]]:
    """The modules that no other calls, why some cannot be read, and the .tfvars that none takes.

    `named` are those of the paths that were named outright, and not by a folder or a glob.
    A folder is passed over unless `worth_parsing` matches in one of its listed files.
    """
    folders = grouped((_folder(f), f) for f in paths if not f.endswith(VARIABLE_SUFFIXES))
    homes = {file: _home(file, folders) for file in paths if file.endswith(VARIABLE_SUFFIXES)}
    roots, errors = [], []
    used: set[str] = set()
    for folder, own in folders.items():
        if not any(worth_parsing.search(files.text(file)) for file in own):
            used.update(file for file in homes if homes[file] == folder)
            continue
        try:
            root = _root(files, folder, own)
            theirs = [f for f in homes if homes[f] in (folder, None) and _fits(f, root)]
            root.inputs = _inputs(root, theirs, named)
        except InputError as error:
            used.update(homes)
            errors.append(error)
        else:
            used.update(theirs)
            roots.append(root)
    return _uncalled(roots), errors, [file for file in homes if file not in used]


def _uncalled(modules: list[Module]) -> list[Module]:
    """Of modules that only call each other one stays, so that its walk reports the circle."""
    callees = {
        module.folder: {
            folder
            for block in module.blocks
            if block.type == "module" and block.place.file in module.listed
            if (folder := module.local_folder(block))
        }
        for module in modules
    }
    called = set().union(*callees.values())
    roots, reached = set(), set()
    for start in sorted(callees, key=called.__contains__):
        if start not in reached:
            roots.add(start)
        ahead = [start]
        while ahead:
            if (folder := ahead.pop()) not in reached:
                reached.add(folder)
                ahead += callees.get(folder, ())
    return [module for module in modules if module.folder in roots]


def _folder(file: str) -> str:
    return posixpath.dirname(file) or "."


def _root(files: ModuleFiles, folder: str, own: list[str]) -> Module:
    """The rest of a folder gives values to the files of it that are listed, as far as it parses."""
    beside = []
    for file in files.code(folder) if own[0].endswith(CODE_SUFFIXES) else own:
        try:
            files.parsed(file)
            beside.append(file)
        except InputError:
            if file in own or "override" in file:
                raise
    root = Module(files, folder, sorted(beside, key=own.__contains__), {})
    root.listed = [*map(files.target, own)]
    return root


def _home(file: str, folders: Collection[str]) -> str | None:
    """The nearest folder of code at or above a variable file. Without one, it is for any."""
    folder = _folder(file)
    while folder not in folders and folder != _folder(folder):
        folder = _folder(folder)
    return folder if folder in folders else None


def _fits(file: str, root: Module) -> bool:
    code = "".join(map(root.files.text, root.code))
    return any(
        root.declared("variable", name) or f"var.{name}" in code
        for name in _assignments(root, file)
    )


def _inputs(root: Module, listed_files: list[str], named: Collection[str]) -> ModuleInputs:
    beside = root.files.ending_in(root.folder, VARIABLE_SUFFIXES)
    automatic = sorted(filter(_AUTOMATIC.search, beside), key=lambda file: ".auto." in file)
    chosen = [file for file in listed_files if file in named and file not in automatic]
    possible = [] if chosen else sorted({*listed_files, *beside} - {*automatic})

    def inputs_of(files: list[str]) -> ModuleInputs:
        return {name: get for file in files for name, get in _assignments(root, file).items()}

    if not possible:
        return inputs_of(automatic + chosen)
    # Git does not say which of these is passed to Terraform, so only what they agree on is known.
    worlds = [
        Module(root.files, root.folder, root.code, inputs_of([*automatic, f])) for f in possible
    ]

    def agreed(name: str) -> Any:
        first, *others = (world.root("var").member(name) for world in worlds)
        alike = all(first == other for other in others)
        return first if alike else unset(name, f"differs between {listed(possible, 3)}")

    return {name: partial(agreed, name) for world in worlds for name in world.inputs}


def _assignments(root: Module, file: str) -> ModuleInputs:
    """An encrypted file may set any variable."""
    if is_encrypted(root.files.text(file)):
        names = (b.labels[0] for b in root.blocks if b.type == "variable" and b.labels)
        problem = f"may be set in {file}, which is encrypted"
        return {name: partial(unset, name, problem, settable=False) for name in names}
    written = root.files.parsed(file).attributes
    return {name: partial(root.context.evaluate, written[name]) for name in written}
