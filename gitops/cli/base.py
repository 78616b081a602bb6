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
    from gitops.cli.checkouts import base_of, require_read

    base = base_of(planning, tree, ref)  # First, so that a wrong ref costs no render.
    plan = planning.plan(tree, prune=prune)
    require_read(base.mirrors, plan)
    return base.against(tree, plan, planning.plan_with)


def show_change(
    page: TerminalPage, planning: LivePlanFlags, plan: Plan, comparison: "Comparison", **how: bool
) -> None:
    from gitops.report.change_text import change_text

    committed = _is_committed(planning, plan)
    change_text(page, plan, comparison, planning.repeated, committed=committed, **how)


def _is_committed(planning: LivePlanFlags, plan: Plan) -> bool:
    """Whether `sync --commit`, which plans from HEAD, would come to these edits."""
    if any(one.modified for one in plan.pool_repositories):
        return False
    if not plan.edits:
        return True
    from gitops.cli.commit import uncommitted_inputs
    from gitops.repo.repository import Repository

    return not uncommitted_inputs(Repository.containing(planning.tree().folder), plan)
