"""Brings the repositories that hold pools, and the checkouts of `--mirror`, into a plan's tree.

Each is mounted under its address, so its files are named as in `example.com/infra/eks/main.tf`.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from glob import has_magic
from pathlib import Path

from gitops.config.settings import ClusterConfig, ListedPath, ListedRepository
from gitops.files.globs import meant, missing
from gitops.files.mounts import Mounted
from gitops.files.tree import Disk, FileKind, FileStore, Tree, join
from gitops.model.errors import InputError, Place, blaming
from gitops.model.findings import Finding, unjudged
from gitops.model.plan import PoolRepository
from gitops.model.secrets import scrubbed
from gitops.model.urls import identity, require_host
from gitops.planner.checkout import as_checked_out
from gitops.planner.options import Options
from gitops.render.mirrors import Mirrors
from gitops.repo.errors import GitError
from gitops.repo.fetched import Access, fetched_now
from gitops.repo.git import Git, configured_timeout
from gitops.repo.revision import Revision
from gitops.repo.submodules import Submodules


class Mounting:
    """The tree and the clusters of a plan, with all that comes from other repositories."""

    def __init__(
        self, tree: Tree, clusters: tuple[ClusterConfig, ...], options: Options, scratch: Path
    ) -> None:
        self._own, self._options, self._scratch = tree, options, scratch
        self._stores: dict[str, FileStore] = {}
        self._given = {url: self._mount_mirror(url, at) for url, at in options.mirrors.items()}
        self._opened: dict[tuple[str, str, str | None], PoolRepository] = {}
        clusters = tuple(map(self._with_given_mirrors, clusters))
        found = [[self._open(one, c) for one in c.pool_repositories] for c in clusters]
        tops = {tree.in_repository(name): store for name, store in self._stores.items()}
        self._mounted = Mounted(tree.store, tops)
        self.tree = tree.over(self._mounted)
        self.tree.absent, self.mounts = tree.absent, tuple(self._stores)
        self.holding_pools = tuple(dict.fromkeys(one for those in found for one in those))
        self.clusters = tuple(
            replace(
                c,
                foreign_pools=tuple(self._paths(c, those)),
                foreign_folders=tuple(one.folder for one in those),
            )
            for c, those in zip(clusters, found, strict=True)
        )

    def unused(self) -> dict[str, Finding]:
        """By URL. A misspelt one would have the remote judged in place of the checkout."""
        idle = self._mounted.mounts - self._mounted.used
        found = {}
        for url, name in self._given.items():
            if self._own.in_repository(name) in idle:
                message = (
                    f"Nothing was read from the mirror of {scrubbed(url)}, since nothing here "
                    "refers to that URL. Correct it, or drop this --mirror."
                )
                found[url] = unjudged(message, Place(name))
        return found

    def _mount(self, url: str, ref: str, store: FileStore) -> str:
        """The ref is in the name only where it must be, so that a new ref renames no finding."""
        name = _plain(identity(url))
        while name in self._stores or self._own.kind(name):
            name += f"@{_plain(ref)}"
        self._stores[name] = store
        return name

    def _mount_mirror(self, url: str, at: Path | FileStore) -> str:
        if not isinstance(at, FileStore):
            if (at := Path(at).resolve()).is_file():
                return join(self._mount(url, "mirror", Disk(at.parent)), at.name)
            if not at.is_dir():
                message = f"the mirror of {scrubbed(url)}: {at} does not exist. Name its checkout."
                raise InputError(message)
            at = Disk(at)
        if at.root and at.root == self._own.store.root:
            return self._own.top
        return self._mount(url, "mirror", as_checked_out(Tree(at)).store)

    def _with_given_mirrors(self, cluster: ClusterConfig) -> ClusterConfig:
        given = set(map(identity, self._given))
        kept = (one for one in cluster.mirrors if identity(one[0].rpartition("@")[0]) not in given)
        return replace(cluster, mirrors=(*kept, *self._given.items()))

    def _open(self, listed: ListedRepository, cluster: ClusterConfig) -> PoolRepository:
        url, ref = listed.url, listed.ref
        copy = Mirrors(cluster.mirrors).path(url, ref.removeprefix("refs/tags/"))
        if (key := (identity(url), ref, copy)) not in self._opened:
            with blaming(listed.place):
                self._opened[key] = self._copied(listed, copy) if copy else self._fetched(url, ref)
        return self._opened[key]

    def _copied(self, listed: ListedRepository, copy: str) -> PoolRepository:
        found = PoolRepository(scrubbed(listed.url), listed.ref, copy, mirror=copy)
        store = self._stores.get(copy)
        if store is None:
            if self._own.kind(copy) is not FileKind.FOLDER:
                is_file = self._own.kind(copy) or copy in self._given.values()
                why = "it is a file. Name a checkout." if is_file else missing(self._own, copy)
                raise InputError(f"the mirror of {found.url}: {why}")
            return replace(found, folder=self._own.resolve(copy))
        at = next(self._options.mirrors[url] for url in self._given if self._given[url] == copy)
        found = replace(found, mirror=str(store.root if isinstance(at, FileStore) else at))
        if isinstance(at, Revision):
            return replace(found, commit=at.commit)
        if not store.root or not (store.root / ".git").exists():
            return found
        git = Git(store.root)
        head = git.attempt("rev-parse", "--quiet", "--verify", "HEAD")
        # In CI, the fleet's clone often lies within this one.
        changed = (row[3:] for row in git.attempt("status", "--porcelain", "-z").fields)
        modified = any(not (store.root / path / ".git").exists() for path in changed)
        return replace(found, commit=head.text if head.ok else None, modified=modified)

    def _fetched(self, url: str, ref: str) -> PoolRepository:
        require_host(url, self._options.render.chart_hosts)
        revision = (self._options.fetch or self._fetch)(url, ref)
        return PoolRepository(scrubbed(url), ref, self._mount(url, ref, revision), revision.commit)

    def _fetch(self, url: str, ref: str) -> Revision:
        render = self._options.render

        def fetch(url: str, ref: str) -> Revision:
            access = Access(timeout=min(render.timeout, configured_timeout()))
            return fetched_now(url, ref, render.cache / "git", self._scratch / "git", access)

        submodules = Submodules(lambda url, commit: fetch(url, commit).git, render.chart_hosts, url)
        try:
            return fetch(url, ref).with_submodules(submodules)
        except GitError as error:
            raise InputError(
                f"the pools in {scrubbed(url)} at {ref} could not be fetched: "
                f"{error.cause.rstrip('.')}. Check the URL, the ref and your access, raise "
                "--timeout, or name a checkout with --mirror URL=PATH."
            ) from None

    def _paths(self, cluster: ClusterConfig, found: list[PoolRepository]) -> Iterator[ListedPath]:
        for listed, repository in zip(cluster.pool_repositories, found, strict=True):
            only_leaves_out = all(path.startswith("!") for path in listed.paths)
            for path in (".",) * only_leaves_out + listed.paths:
                sign = "!" * path.startswith("!")
                name = join(repository.folder, path.removeprefix(sign).lstrip("/"))
                with blaming(listed.place):
                    if not has_magic(path) and self.tree.kind(name) is None:
                        hint = meant(self.tree, name) or "Paths start at that repository's root."
                        raise InputError(f"{repository} has no {path.removeprefix(sign)}. {hint}")
                yield ListedPath(sign + name.removesuffix("/."), listed.place)


def _plain(text: str) -> str:
    """As a relative path that is no glob."""
    steps = re.sub(r"[^-\w.@/]", "_", text).split("/")
    return "/".join(step for step in steps if step not in ("", ".", "..", ".git")) or "_"
