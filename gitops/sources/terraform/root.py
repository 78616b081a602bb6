"""A root module as a build: the objects that an apply of it would deploy."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from gitops.files.tree import Tree
from gitops.model.errors import InputError, Place
from gitops.model.findings import unreadable
from gitops.sources.context import SourceContext
from gitops.sources.provenance.builds import Build, Contents
from gitops.sources.terraform.lifecycle import as_applied
from gitops.sources.terraform.objects import ReaderResult, TerraformObject, findings_among
from gitops.sources.terraform.readers import WORTH_PARSING, reader_of
from gitops.sources.terraform.remote import remote_folder
from gitops.terraform import VARIABLE_SUFFIXES
from gitops.terraform.files import ModuleFiles
from gitops.terraform.listing import listed_files, named_files
from gitops.terraform.modules import Module
from gitops.terraform.roots import root_modules
from gitops.terraform.walk import EvaluatedInstance, blamed, resource_instances


def roots_among(tree: Tree, code: Sequence[str], context: SourceContext) -> dict[str, "RootModule"]:
    """Each by its first file. A module that another one calls is none."""
    config = context.config
    listed = listed_files(tree, (one.path for one in (*config.pools, *config.manifests)))
    variables = {file: named for file, named in listed.items() if file.endswith(VARIABLE_SUFFIXES)}
    folders: dict[str, list[str]] = {}
    for file in code:
        folders.setdefault(posixpath.dirname(file) or ".", []).append(file)
    among = partial(root_modules, ModuleFiles(tree, {}), named=(), worth_parsing=WORTH_PARSING)
    roots, errors, _ = among(list(code))
    # An error's place does not tell its folder, since a link may have led there.
    broken = (folder for folder, own in folders.items() if errors and among(own)[1])
    kept = {*(root.folder for root in roots), *broken}

    def variables_of(folder: str) -> dict[str, bool]:
        """Without those that lie nearer to other code."""

        def home(file: str) -> str | None:
            above = (f for f in homes if f == "." or file.startswith(f"{f}/"))
            return max(above, key=len, default=None)

        return {file: named for file, named in variables.items() if home(file) in (folder, None)}

    homes = {posixpath.dirname(file) or "." for file in listed.keys() - variables.keys()}
    return {
        files[0]: RootModule(folder, files, variables_of(folder), context)
        for folder, files in folders.items()
        if folder in kept
    }


class RootModule(Build):
    """The listed files of one root module, with all the modules that they call."""

    def __init__(
        self, folder: str, code: list[str], variables: dict[str, bool], context: SourceContext
    ) -> None:
        """`variables` are the .tfvars files, each with whether the config names it outright."""
        super().__init__(posixpath.join(folder, "*.tf").removeprefix("./"), Place(code[0]))
        self._code, self._variable_files, self._context = code, variables, context
        self._variables = dict(context.config.variables)
        self.follows_remote_modules = True

    @property
    def called(self) -> set[str]:
        """The code of the other folders that it has read."""
        own = posixpath.dirname(self._code[0])
        return {file for file in self.deployed if posixpath.dirname(file) != own}

    def load(self, tree: Tree) -> Contents:
        files = ModuleFiles(tree, {}, conceals=True, workspace=self._context.config.workspace)
        with tree.recording() as read:
            found = [one for root in self._roots(files) for one in self._deployed(root)]
        # What its own links lead to may be another root, which this one does not deploy.
        self.deployed |= (read - {*map(files.target, self._code)}) | {*self._code}
        # An object depends on all the code, but only on those other files that it has read.
        code = frozenset(read - files.data_files)
        objects = [
            replace(as_applied(one), files=code | one.instance.read)
            for one in found
            if isinstance(one, TerraformObject)
        ]
        return Contents(objects, findings=tuple(findings_among(found)))

    def _roots(self, files: ModuleFiles) -> list[Module]:
        named = [file for file, outright in self._variable_files.items() if outright]
        paths = [*self._code, *self._variable_files]
        roots, errors, _ = root_modules(files, paths, named, WORTH_PARSING)
        if errors:
            raise errors[0]
        # As with TF_VAR_name, they outrank a default and give way to a .tfvars file.
        given = {k.removeprefix("var."): partial(str, v) for k, v in self._variables.items()}
        for root in roots:
            root.inputs = {**given, **root.inputs}
            if self.follows_remote_modules:
                root.remote = partial(remote_folder, self._context)
            # What a switch leaves out is no manifest of its own, though its folder is listed.
            for block in (b for b in root.blocks if b.type == "resource" and b.labels):
                if reader_of(root, block):
                    self.deployed |= named_files(files.tree, root.folder, block.text)
        return roots

    def _deployed(self, root: Module) -> Iterator[ReaderResult]:
        for found in resource_instances(root, lambda *where: bool(reader_of(*where))):
            if isinstance(found, InputError):
                yield from unreadable(found)
            else:
                yield from (one for instance in found for one in self._read(instance))

    def _read(self, instance: EvaluatedInstance) -> list[ReaderResult]:
        reader = reader_of(instance.module, instance.block)
        try:
            return list(reader(instance, self._variables)) if reader else []
        except (InputError, RecursionError) as error:
            return [*unreadable(blamed(error, instance.block.place))]
