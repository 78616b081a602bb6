"""Reads the pools of Terraform folders, with the variable files that go with them."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, Final

from gitops.files.encryption import is_encrypted
from gitops.inventory.builder import PoolBuilder
from gitops.inventory.field import Field
from gitops.inventory.formats.terraform.published import known_module, read_call
from gitops.inventory.formats.terraform.resources import (
    LAUNCH_TYPES,
    MANIFEST_TYPES,
    READERS,
    TerraformResource,
    read_resource,
)
from gitops.inventory.unsupported import POOL_TYPE, POOL_WORDS
from gitops.model.edits import KeyPath
from gitops.model.errors import InputError, Place
from gitops.model.unknown import Unknown
from gitops.model.wording import listed
from gitops.terraform import CODE_SUFFIXES, VARIABLE_SUFFIXES
from gitops.terraform.files import ModuleFiles
from gitops.terraform.modules import Instance, Module, ModuleInputs
from gitops.terraform.syntax import Block
from gitops.terraform.values import HclObject, member

_AUTOMATIC: Final = re.compile(r"(?:(?:^|/)terraform|\.auto)\.tfvars(?:\.json)?$")
_WORTH_PARSING: Final = re.compile(
    rf"\bmodule\b|{'|'.join((*READERS, *MANIFEST_TYPES))}|taint|(?:node|worker)_?(?:pool|group)"
)
_MAY_MAKE_POOLS: Final = re.compile(r"(?i)taint|(?:node|agent|worker)[_-]?(?:pool|group)")
_CONTEXT: Final = [(type,) for type in LAUNCH_TYPES]

Found = Iterator[PoolBuilder | Field | InputError]


def read(files: ModuleFiles, paths: list[str], named: Collection[str]) -> Found:
    """`named` are those of the paths that were named outright, and not by a folder or a glob."""
    folders: defaultdict[str, list[str]] = defaultdict(list)
    for file in paths:
        if not file.endswith(VARIABLE_SUFFIXES):
            folders[_folder(file)].append(file)
    variable_files = [file for file in paths if file.endswith(VARIABLE_SUFFIXES)]
    roots: list[Module] = []
    used: set[str] = set()
    for folder, own in folders.items():
        if not any(_WORTH_PARSING.search(files.text(file)) for file in own):
            used.update(file for file in variable_files if _home(file, folders) == folder)
            continue
        try:
            root = _root(files, folder, own)
            theirs = [
                f for f in variable_files if _home(f, folders) in (folder, None) and _fits(f, root)
            ]
            root.inputs = _inputs(root, theirs, named)
        except InputError as error:
            used.update(variable_files)
            yield error
        else:
            used.update(theirs)
            roots.append(root)
    called = {folder for root in roots for folder in _called_folders(root, folders[root.folder])}
    for root in roots:
        if root.folder not in called:
            yield from _module(root, folders[root.folder], ())
    for file in variable_files:
        if file not in used and (found := POOL_WORDS.search(text := files.text(file))):
            yield InputError(
                "these variables may describe pools, but only the module that takes them can say "
                "with which taints. List its folder under pools too.",
                Place(file, text.count("\n", 0, found.start()) + 1),
            )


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
    return Module(files, folder, sorted(beside, key=own.__contains__), {})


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
        inputs: dict[str, Callable[[], Any]] = {}
        for file in files:
            inputs |= _assignments(root, file)
        return inputs

    if not possible:
        return inputs_of(automatic + chosen)
    # Git does not say which of these is passed to Terraform, so only what they agree on is known.
    worlds = [
        Module(root.files, root.folder, root.code, inputs_of([*automatic, f])) for f in possible
    ]

    def agreed(name: str) -> Any:
        first, *others = (world.root("var").member(name) for world in worlds)
        if all(first == other for other in others):
            return first
        why = f"var.{name} differs between {listed(possible, 3)}"
        return Unknown(why, f"${{var.{name}}}")

    return {name: partial(agreed, name) for world in worlds for name in world.inputs}


def _assignments(root: Module, file: str) -> dict[str, Callable[[], Any]]:
    """An encrypted file may set any variable."""
    if is_encrypted(root.files.text(file)):
        names = (
            block.labels[0] for block in root.blocks if block.type == "variable" and block.labels
        )
        why = "var.{} may be set in {}, which is encrypted"
        return {n: partial(Unknown, why.format(n, file), f"${{var.{n}}}") for n in names}
    written = root.files.parsed(file).attributes
    return {name: partial(root.context.evaluate, written[name]) for name in written}


def _called_folders(module: Module, files: Collection[str]) -> Iterator[str]:
    calls = (b for b in module.blocks if b.type == "module" and b.place.file in files)
    return filter(None, map(module.local_folder, calls))


def _module(module: Module, only: Collection[str] | None, path: tuple[str, ...]) -> Found:
    """`only` limits it to the blocks of some files. `path` holds the calls that led here."""
    resources: list[TerraformResource] = []
    for block in module.blocks:
        if only is not None and block.place.file not in only and block.labels[:1] not in _CONTEXT:
            continue
        try:
            if block.type == "module" and block.labels:
                yield from _call(module, block, path)
            elif block.type == "resource" and len(block.labels) > 1 and _matters(block):
                resources += [_resource(one, path) for one in module.instances(block)]
        except (InputError, RecursionError) as error:
            yield _blamed(error, block.place)
    for resource in resources:
        try:
            yield from read_resource(resource, resources)
        except InputError as error:
            yield error


def _matters(resource: Block) -> bool:
    type = resource.labels[0]
    known = type in (*READERS, *LAUNCH_TYPES, *MANIFEST_TYPES)
    return known or bool(POOL_TYPE.search(type)) or "taint" in resource.text.lower()


def _call(module: Module, block: Block, path: tuple[str, ...]) -> Found:
    source, folder = module.source(block), module.local_folder(block)
    if not (
        folder
        or known_module(source)
        or source.startswith(".")
        or _MAY_MAKE_POOLS.search(block.text)
    ):
        return
    for instance in module.instances(block):
        if folder:
            name = (
                instance.key if instance.key and not instance.key.isdecimal() else block.labels[0]
            )
            yield from _module(module.called(instance, folder), None, (*path, name))
        else:
            yield from read_call(_resource(instance, path), source)


def _resource(instance: Instance, path: tuple[str, ...]) -> TerraformResource:
    block, key = instance.block, instance.key
    name = block.labels[-1]
    label = "-".join(filter(None, [*path[-1:], name if not path or name != "this" else "", key]))
    label = re.sub(r"[\s,]+", "-", label)
    values = _as_field(instance.values, block.place)
    return TerraformResource(block.labels[0], name, key, "/".join(path), values, label, block.text)


def _as_field(root: Any, place: Place) -> Field:
    def locate(path: KeyPath) -> Place:
        value, nearest = root, place
        for step in path:
            if isinstance(value, HclObject) and isinstance(step, str):
                nearest = value.places.get(step, nearest)
            value = member(value, step)
        return nearest

    return Field(root, locate)


def _blamed(error: InputError | RecursionError, place: Place) -> InputError:
    if isinstance(error, InputError):
        return error.at(place)
    return InputError(
        "this is nested too deeply. List the output of `terraform show -json` instead.", place
    )
