"""The files that Terraform's modules are made of."""

import posixpath
from collections.abc import Mapping

from gitops.files.encryption import without_ciphertext
from gitops.files.tree import FileKind, Tree, join
from gitops.model.errors import InputError, Place
from gitops.terraform import CODE_SUFFIXES
from gitops.terraform.syntax import Block, parse_file
from gitops.yamledit.text import decode


class ModuleFiles:
    """The Terraform files of a repository, each parsed once, and how they are to be evaluated."""

    def __init__(
        self,
        tree: Tree,
        texts: Mapping[str, str],
        *,
        conceals: bool = False,
        workspace: str | None = None,
    ) -> None:
        """If it `conceals`, a sensitive value is an unknown, so nothing can show or keep it."""
        self.tree = tree
        self.conceals = conceals
        self.workspace = workspace
        self.texts = dict(texts)
        self.data_files: set[str] = set()
        """Those that `file` and `templatefile` have read."""
        self.unavailable: dict[Place, str] = {}
        """Why a remote module could not be had, by the place of its call."""
        self._parsed: dict[str, Block] = {}
        self._packages: dict[str, tuple[Tree, str]] = {}

    def mount(self, name: str, tree: Tree, folder: str) -> str:
        """Shows a remote package below a name that the repository lacks, so no edit finds it."""
        self._packages[name] = tree, folder
        return name

    def package_of(self, name: str) -> str | None:
        return next((one for one in self._packages if f"{name}/".startswith(f"{one}/")), None)

    def located(self, name: str) -> tuple[Tree, str]:
        """The tree that holds a resolved name, and its name there."""
        if (package := self.package_of(name)) is None:
            return self.tree, name
        tree, top = self._packages[package]
        return tree, join(top, name.removeprefix(package).lstrip("/") or ".")

    def resolve(self, folder: str, path: str) -> str:
        """The one name of a path that starts in a folder. None leads out of a remote package."""
        name = join(folder, path)
        if (package := self.package_of(name.lstrip("/"))) is None:
            return self.tree.resolve(name)
        tree, inside = self.located(name.lstrip("/"))
        ends = (inside, self._packages[package][1])
        inside = posixpath.relpath(*(f"/{tree.in_repository(tree.resolve(end))}" for end in ends))
        if inside.partition("/")[0] == "..":
            raise InputError(f"{path} leads out of {package}. Correct it.")
        return posixpath.normpath(f"{package}/{inside}")

    def kind(self, name: str) -> FileKind | None:
        tree, name = self.located(name)
        tree.record([name])
        return tree.kind(name)

    def below(self, folder: str) -> list[str]:
        """The files at any depth, by their paths from the folder."""
        tree, folder = self.located(folder)
        return [posixpath.relpath(f"/{file}", f"/{folder}") for file in tree.walk(folder)]

    def text(self, file: str) -> str:
        tree, name = self.located(file)
        tree.record([tree.resolve(name)])
        if file not in self.texts:
            self.texts[file] = decode(without_ciphertext(tree.read(name)), file)
        return self.texts[file]

    def parsed(self, file: str) -> Block:
        if file not in self._parsed:
            self._parsed[file] = parse_file(self.text(file), self.target(file))
        return self._parsed[file]

    def target(self, file: str) -> str:
        """The file that holds its text, which is another if it is a link."""
        return file if self.package_of(file) else self.tree.resolve(file)

    def ending_in(self, folder: str, suffixes: tuple[str, ...]) -> list[str]:
        tree, name = self.located(folder)
        names = tree.children(name) if tree.kind(name) is FileKind.FOLDER else []
        return [join(folder, n) for n in names if n.endswith(suffixes) and not n.startswith(".")]

    def code(self, folder: str) -> list[str]:
        """As in OpenTofu, `x.tofu` stands in for `x.tf`."""
        files = self.ending_in(folder, CODE_SUFFIXES)
        replaced = {".tf".join(file.rsplit(".tofu", 1)) for file in files if ".tofu" in file}
        return [file for file in files if file not in replaced]
