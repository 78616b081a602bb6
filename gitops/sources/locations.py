"""Files in this repository, in a mirror or in another repository, behind one way to read them."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from glob import has_magic

from gitops.files.globs import find, meant, missing
from gitops.files.tree import FileKind, Tree, join
from gitops.model.errors import InputError
from gitops.model.secrets import scrubbed
from gitops.model.slots import Cause, ReadOnly
from gitops.model.urls import identity, require_host
from gitops.render.download import download
from gitops.render.mirrors import Mirrors
from gitops.render.renderer import Renderer
from gitops.repo.errors import GitError
from gitops.repo.fetched import fetched
from gitops.repo.git import Git
from gitops.repo.repository import Repository, remote_urls
from gitops.repo.submodules import Submodules
from gitops.sources.memo import Once
from gitops.sources.module_registry import ModuleRegistries
from gitops.terraform.addresses import ModuleAddress
from gitops.yamledit.documents import Document, parse


@dataclass(frozen=True, slots=True)
class Location:
    """A file or a folder in some repository, which need not be the fleet's own."""

    tree: Tree
    path: str = "."
    root: str = "."
    """The top of its repository."""
    label: str = ""
    """Names its repository, unless the tree is the fleet's own."""
    read_only: ReadOnly | None = None

    @classmethod
    def own(cls, tree: Tree, path: str | None = None) -> "Location":
        return cls(tree, tree.top if path is None else path, tree.top)

    def __str__(self) -> str:
        return f"{self.label}/{self.path}".removesuffix("/.") if self.label else self.path

    @property
    def parent(self) -> "Location":
        return replace(self, path=posixpath.dirname(self.path) or ".")

    @property
    def top(self) -> "Location":
        return replace(self, path=self.root)

    @property
    def kind(self) -> FileKind | None:
        return self.tree.kind(self.path)

    @property
    def files(self) -> frozenset[str]:
        """Its name, if an edit of the fleet's own repository could change it."""
        return frozenset() if self.label else frozenset([self.path])

    @property
    def absent(self) -> bool:
        """Whether it is a submodule of the fleet's own that is missing, and reported as that."""
        return not (self.label or self.read_only) and self.tree.lacks(self.path)

    def below(self, name: str) -> "Location":
        return replace(self, path=self.tree.resolve(join(self.path, name.replace("\\", "/"))))

    def existing(self) -> "Location":
        if self.kind is None:
            hint = meant(self.tree, self.path) or "Correct the path."
            raise InputError(f"{self} does not exist. {hint}")
        return self

    def find(self, glob: str, suffixes: tuple[str, ...]) -> list[str]:
        """The files that a path or a glob names from this folder. To name none is an error."""
        if not has_magic(glob):
            self.below(glob).existing()
        return find(self.tree, join(self.path, glob), suffixes)

    def as_folder(self) -> "Location":
        if self.existing().kind is not FileKind.FOLDER:
            raise InputError(f"{self} is a file. Name its folder.")
        return self

    def relative(self, path: str) -> str:
        """The name of something below it, from here."""
        return path.removeprefix(join(self.path, ""))

    def names(self) -> list[str]:
        """What a folder holds, without the hidden files."""
        return [name for name in self.tree.children(self.path) if not name.startswith(".")]

    def children(self) -> Iterator["Location"]:
        return (child for _, child in self.named_children())

    def named_children(self) -> Iterator[tuple[str, "Location"]]:
        """Its folders and YAML or JSON files."""
        for name in self.names():
            wanted = name.endswith((".yaml", ".yml", ".json"))
            try:
                child = self.below(name)
            except InputError:
                if wanted or "." not in name:
                    raise
                continue
            if wanted or child.kind is FileKind.FOLDER:
                yield name, child

    def read(self) -> bytes:
        try:
            return self.tree.read(self.path)
        except InputError:
            self.existing()
            raise

    def documents(self) -> tuple[Document, ...]:
        return parse(self.read(), str(self))


class Repositories:
    """The repositories and files that URLs stand for. Each is fetched once, even if that fails."""

    def __init__(self, tree: Tree, renderer: Renderer) -> None:
        self._root = tree.store.root
        self._options = renderer.options
        self._scratch = renderer.helm.scratch
        self._once = Once()
        self._registries = ModuleRegistries(renderer.options)

    def git(self, tree: Tree, url: str, ref: str, mirrors: Mirrors) -> Location:
        if copy := self.mirror(tree, url, ref, mirrors):
            return copy
        if identity(url) in self._own:
            return Location.own(tree)
        other = self._once((url, ref), lambda: self._fetch(url, ref or "HEAD"))
        why = (
            f"The list is set in {identity(url)}, and poolsync writes only this repository. If "
            "that is this one, add it as a git remote."
        )
        return Location(other, label=identity(url), read_only=ReadOnly(Cause.FOREIGN, why))

    def may_be_own(self, url: str, *, surely: bool) -> bool:
        """Unless `surely`, its last name is enough, as for a fork, and so is having no remote."""
        names = {posixpath.basename(one) for one in self._own if not one.startswith(("/", "."))}
        alike = not names or posixpath.basename(identity(url)) in names
        return identity(url) in self._own or (alike and not surely)

    def mirror(self, tree: Tree, url: str, ref: str, mirrors: Mirrors) -> Location | None:
        if (path := mirrors.path(url, ref.removeprefix("refs/tags/"))) is None:
            return None
        if tree.kind(path) is None:
            raise InputError(f"the mirror of {scrubbed(url)}: {missing(tree, path)}")
        if (path := tree.resolve(path)) == tree.resolve(Location.own(tree).root):
            return Location.own(tree)
        why = f"The file is a copy from {identity(url)}, so an edit would change nothing."
        return Location(tree, path, path, read_only=ReadOnly(Cause.FOREIGN, why))

    def file(self, url: str) -> bytes:
        options = self._options
        cache = options.cache / "files" if options.remember else None
        return self._once(url, lambda: download(url, cache, options.chart_hosts, options.timeout))

    def module(self, address: ModuleAddress, version: str) -> ModuleAddress:
        """Where the code of a module in a registry is."""
        key = (address.registry, address.package, version)
        return self._once(key, lambda: self._registries.locate(address, version))

    def module_code(self, tree: Tree, url: str, ref: str, mirrors: Mirrors) -> Location:
        """Terraform deploys the tag or commit that a source names, even of this repository."""
        if ref in ("", "HEAD", "main", "master") or identity(url) not in self._own:
            return self.git(tree, url, ref, mirrors)
        if copy := self.mirror(tree, url, ref, mirrors):
            return copy
        pinned = self._once(("own", url, ref), lambda: self._own_at(url, ref))
        return Location(pinned, label=identity(url)) if pinned else Location.own(tree)

    def _own_at(self, url: str, ref: str) -> Tree | None:
        """None for a branch, for which the files at hand stand."""
        if self._root and (self._root / ".git").exists():
            checkout = Repository(Git(self._root), self._root)
            with suppress(GitError):
                if any(checkout.find(f"refs/{kind}/{ref}") for kind in ("heads", "remotes/origin")):
                    return None
                return checkout.tree(ref)
        try:
            return self._fetch(url, ref)
        except InputError:
            raise InputError(
                f"this repository has no {ref} here, and it could not be fetched. Run `git fetch "
                "--tags`, or name a local copy under mirrors."
            ) from None

    @cached_property
    def _own(self) -> set[str]:
        remotes = remote_urls(self._root) if self._root else ()
        return set(map(identity, (*self._options.own_urls, *remotes)))

    def _fetch(self, url: str, ref: str) -> Tree:
        require_host(url, hosts := self._options.chart_hosts)
        fetch = partial(fetched, cache=self._options.cache / "git", scratch=self._scratch / "git")
        submodules = Submodules(lambda url, commit: fetch(url, commit).git, hosts, url)
        try:
            return Tree(fetch(url, ref).with_submodules(submodules))
        except GitError as error:
            raise InputError(
                f"{scrubbed(url)} at {ref} could not be fetched: {error.message.rstrip('.')}. If "
                "it is this repository, add it as a git remote. Otherwise check the URL and the "
                "network, or name a local copy under mirrors."
            ) from None
