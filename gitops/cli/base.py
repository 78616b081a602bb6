"""`--base`: judges a change, and not the whole fleet."""

from typing import TYPE_CHECKING

from gitops.cli.live_options import LivePlanFlags
from gitops.model.errors import InputError
from gitops.model.plan import Plan
from gitops.report.terminal import TerminalPage

if TYPE_CHECKING:
    from gitops.planner.compare.comparison import Comparison


def compared(
    planning: LivePlanFlags, ref: str | None, prune: bool = False
) -> tuple[Plan, "Comparison | None"]:
    """The plan, and how it differs from that of the merge base with `ref`, if one is given."""
    if planning.live and ref is not None:
        raise InputError("--base judges a change in git, and --live the cluster. Choose one.")
    tree = planning.tree()
    if ref is None:
        return planning.plan(tree, prune=prune), None
    from gitops.planner.compare.base import Base
    from gitops.repo.repository import Repository

    repository = Repository.containing(tree.folder)
    commit = repository.merge_base(ref)  # First, so that a wrong ref costs no render.
    base = Base(ref, commit, repository.tree(commit, tree.prefix))
    return base.against(tree, planning.plan(tree, prune=prune), planning.plan)


def show_change(
    page: TerminalPage, planning: LivePlanFlags, plan: Plan, comparison: "Comparison", **how: bool
) -> None:
    from gitops.report.change_text import change_text

    committed = _is_committed(planning, plan)
    change_text(page, plan, comparison, planning.repeated, committed=committed, **how)


def _is_committed(planning: LivePlanFlags, plan: Plan) -> bool:
    """Whether `sync --commit`, which plans from HEAD, would come to these edits."""
    if not plan.edits:
        return True
    from gitops.cli.commit import uncommitted_inputs
    from gitops.repo.repository import Repository

    return not uncommitted_inputs(Repository.containing(planning.tree().folder), plan)
