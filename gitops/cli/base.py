"""`--base`: judges a change, and not the whole fleet."""

from gitops.cli.arguments import PlanFlags
from gitops.files.tree import Tree
from gitops.model.plan import Plan
from gitops.planner.base import Base
from gitops.planner.comparison import Comparison


def compared(
    planning: PlanFlags, tree: Tree, ref: str | None, prune: bool = False
) -> tuple[Plan, Comparison | None]:
    """The plan, and how it differs from that of the merge base with `ref`, if one is given."""
    if ref is None:
        return planning.plan(tree, prune=prune), None
    from gitops.repo.repository import Repository

    repository = Repository.containing(tree.folder)
    commit = repository.merge_base(ref)  # First, so that a wrong ref costs no render.
    base = Base(ref, commit, repository.tree(commit, tree.prefix))
    return base.against(tree, planning.plan(tree, prune=prune), planning.plan)


def is_committed(tree: Tree, plan: Plan) -> bool:
    """Whether `sync --commit`, which plans from HEAD, would come to these edits."""
    if not plan.edits:
        return True
    from gitops.cli.commit import uncommitted_inputs
    from gitops.repo.repository import Repository

    return not uncommitted_inputs(Repository.containing(tree.folder), plan)
