"""`--base`: judges a change, and not the whole fleet."""

from dataclasses import replace

from gitops.cli.arguments import PlanFlags
from gitops.files.tree import Tree
from gitops.model.findings import Severity, in_order
from gitops.model.plan import Plan
from gitops.planner.base import Base
from gitops.planner.comparison import Comparison


def merge_base(tree: Tree, ref: str | None) -> Base | None:
    """Asked for before the plan is made, so that a wrong ref costs no render."""
    if ref is None:
        return None
    from gitops.repo.repository import Repository

    repository = Repository.containing(tree.folder)
    commit = repository.merge_base(ref)
    return Base(ref, commit, repository.tree(commit, tree.prefix))


def is_committed(tree: Tree, plan: Plan) -> bool:
    """Whether `sync --commit`, which plans from HEAD, would come to these edits."""
    if not plan.edits:
        return True
    from gitops.cli.commit import uncommitted_inputs
    from gitops.repo.repository import Repository

    return not uncommitted_inputs(Repository.containing(tree.folder), plan)


def compared(
    planning: PlanFlags, tree: Tree, plan: Plan, base: Base | None
) -> tuple[Plan, Comparison | None]:
    """The plan comes back with each `unreadable` that the change did not touch as a warning."""
    if base is None:
        return plan, None
    comparison = base.against(tree, plan, planning.plan)
    excused = {replace(f, severity=Severity.ERROR): f for f in comparison.old if not f.is_error}
    remaining = tuple(excused.get(finding, finding) for finding in plan.remaining)
    findings = in_order([*comparison.new, *comparison.old])
    return replace(plan, findings=findings, remaining=remaining), comparison
