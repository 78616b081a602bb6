"""`hook install`, and `hook run`, which the installed hook calls."""

import os
import posixpath
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from gitops.cli.arguments import FleetFlags, PlanFlags, spread
from gitops.cli.checkouts import require_read, started_in, submodules, under_review
from gitops.cli.exits import OK, exit_code
from gitops.cli.terminal import page_on
from gitops.files.root import has_fleet
from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.model.plan import Plan
from gitops.planner.compare.base import Base
from gitops.planner.pools import pools_are_piped
from gitops.repo import hook as pre_push
from gitops.repo.repository import Repository
from gitops.report.change_text import change_text, passed_text
from gitops.report.terminal import BAD
from gitops.report.text import check_text

_PIPED = (
    'poolsync.yaml takes pools from standard input ("-"), and a hook has none to give, so every '
    "push is refused. Commit the pools as a file, or remove the pre-push hook."
)

hook = typer.Typer(no_args_is_help=True, help="Guard pushes with a git hook.")


def install(where: FleetFlags) -> int:
    """Install a pre-push hook that refuses commits which bring new errors."""
    if where.cluster:
        raise InputError("the hook checks every cluster. Drop --cluster.")
    tree = where.tree()
    path, written = pre_push.install(Repository.containing(tree.folder), tree.prefix)
    with page_on() as page:
        page.line(f"Installed {path}" if written else f"{path} is installed already.")
        if not has_fleet(tree):
            page.paragraph("There is no poolsync.yaml or pools/ here yet, so every push passes.")
        elif pools_are_piped(tree):
            page.paragraph(_PIPED, BAD)
    return OK


def run(
    planning: PlanFlags,
    remote: Annotated[str, typer.Argument(help="As git gives it.")] = "origin",
    _url: Annotated[str, typer.Argument(metavar="url", help="As git gives it.")] = "",
    fleet: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="A fleet's folder, from the repository's root."),
    ] = None,
) -> int:
    """Check the commits that git names on standard input. For a pre-push hook."""
    here = planning.tree()
    repository, mirror = under_review(planning, here), started_in(planning, here)
    remote, lines = pre_push.from_pre_commit(os.environ) or (remote, _given_by_git())
    prefixes = [posixpath.normpath(f"/{folder}").strip("/") for folder in fleet or [here.prefix]]
    pushes = list(pre_push.pushes(repository, remote, lines))
    pushes = [push for push in pushes if push.commit != push.base]
    if mirror:
        return max((_check_mirror(planning, repository, p, mirror) for p in pushes), default=OK)
    codes = [_check(planning, repository, push, prefix) for push in pushes for prefix in prefixes]
    return max(codes, default=OK)


def _given_by_git() -> list[str]:
    if sys.stdin.isatty():
        raise InputError("`hook run` takes its input from `git push`. Use `poolsync check`.")
    return os.fsdecode(sys.stdin.buffer.read()).split("\n")


def _check(planning: PlanFlags, repository: Repository, push: pre_push.Push, prefix: str) -> int:
    head = repository.revision(push.commit, submodules(planning))
    tree = Tree(head, prefix)
    if pools_are_piped(tree):
        raise InputError(_PIPED)
    # A hook sees every branch, and with a shared core.hooksPath every repository.
    # Where nothing is found, nothing is new, and the base need not be planned.
    plan = planning.plan(tree) if has_fleet(tree) else None
    if not plan or not (plan.findings or plan.accepted or plan.off):
        return OK
    base = Base(push.base[:10], push.base, Tree(head.at(push.base), prefix)) if push.base else None
    folder = os.path.relpath(repository.git.folder / prefix, os.environ.get("GIT_PREFIX") or ".")
    there = replace(planning, directory=None if folder == "." else Path(folder))
    return _verdict(there, push, tree, plan, base)


def _check_mirror(
    planning: PlanFlags, repository: Repository, push: pre_push.Push, url: str
) -> int:
    """The push is to a repository that the fleet reads, and the fleet is taken as it is."""
    tree, head = planning.tree(), repository.revision(push.commit)
    plan = planning.plan_with(tree, {url: head})
    require_read([url], plan)
    base = Base(push.base[:10], push.base, tree, {url: head.at(push.base)}) if push.base else None
    return _verdict(planning, push, tree, plan, base)


def _verdict(
    planning: PlanFlags, push: pre_push.Push, tree: Tree, plan: Plan, base: Base | None
) -> int:
    """Silent unless it has something new to say, or could not check everything."""
    plan, comparison = base.against(tree, plan, planning.plan_with) if base else (plan, None)
    counting = comparison.new if comparison else plan.findings
    code = exit_code(plan, failed=any(finding.is_error for finding in counting))
    if not counting:
        with page_on(sys.stderr) as page:
            passed_text(page, plan, comparison)
        return code
    with page_on(sys.stderr) as page:
        if comparison:
            change_text(page, plan, comparison, planning.repeated)
        else:
            check_text(page, plan, planning.repeated)
        if code != OK:
            refusal = f"poolsync refuses the push to {push.branch}."
            page.paragraph(f"{refusal} `git push --no-verify` skips this check.", BAD)
    return code


for command in (install, run):
    hook.command(short_help=command.__doc__)(spread(command))
