"""Finds the checkouts that a change is in: the fleet's, or those that `--mirror` names."""

from collections.abc import Collection
from pathlib import Path

from gitops.cli.arguments import PlanFlags
from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.model.plan import Plan
from gitops.model.secrets import scrubbed
from gitops.model.wording import listed
from gitops.planner.compare.base import Base
from gitops.repo.fetched import Access, fetched_now
from gitops.repo.git import configured_timeout
from gitops.repo.repository import Repository
from gitops.repo.submodules import Submodules


def started_in(planning: PlanFlags, tree: Tree) -> str | None:
    """The URL of the mirror that the command was started in."""
    here = next((one for one in (Path.cwd(), *Path.cwd().parents) if (one / ".git").exists()), None)
    mirrors = planning.mirrors().items() if here != tree.store.root else ()
    return next((url for url, path in mirrors if path.resolve() == here), None)


def under_review(planning: PlanFlags, tree: Tree) -> Repository:
    return Repository.containing(Path.cwd() if started_in(planning, tree) else tree.folder)


def base_of(planning: PlanFlags, tree: Tree, ref: str) -> Base:
    """Started in a mirror, `ref` is that repository's. Otherwise it is of all that know it."""
    if url := started_in(planning, tree):
        repository = under_review(planning, tree)
        commit = repository.merge_base(ref)
        return Base(ref, commit, tree, {url: repository.revision(commit)})
    checkouts = {
        url: Repository.containing(path)
        for url, path in planning.mirrors().items()
        if (path / ".git").exists() and path.resolve() != tree.store.root
    }
    mirrors = {url: r.revision(r.merge_base(ref)) for url, r in checkouts.items() if r.find(ref)}
    repository = Repository.containing(tree.folder)
    if mirrors and not repository.find(ref):
        return Base(ref, next(iter(mirrors.values())).commit, tree, mirrors)
    commit = repository.merge_base(ref)
    return Base(ref, commit, repository.tree(commit, tree.prefix, submodules(planning)), mirrors)


def submodules(planning: PlanFlags) -> Submodules:
    """For a commit that pins what the checkout lacks, as the base of a shallow one does."""
    render = planning.render_options()
    cache, access = render.cache / "git", Access(timeout=min(render.timeout, configured_timeout()))
    return Submodules(
        lambda url, commit: fetched_now(url, commit, cache, cache, access).git, render.chart_hosts
    )


def require_read(urls: Collection[str], plan: Plan) -> None:
    """A change to a repository that the fleet does not read would always pass."""
    if urls and plan.unused_mirrors.issuperset(urls):
        read = listed(one.url for one in plan.pool_repositories) or "no other repository"
        raise InputError(
            f"the fleet reads nothing from {listed(map(scrubbed, urls))}, so a change there cannot "
            f"be judged. It takes pools from {read}. Correct the URL of --mirror, or drop it."
        )
